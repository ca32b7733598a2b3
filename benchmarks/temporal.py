"""The time-aware default on logs with times: its speed beside LightGCN's, its updates, and what each signal adds."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from harness import duration, interleaved, print_machine, print_table, timed

import lightcf
from lightcf.data.horizons import DAY, last_time
from lightcf.evaluation.holdout import NDCG, Holdout
from lightcf.fitting.temporal import fitting
from lightcf.scorers.ranker import Ranker

fit, update = partial(lightcf.fit, progress=False), partial(lightcf.update, progress=False)
CALLS, DAYS = 500, 14
WITHOUT = {
    "nothing": lambda signals: signals,
    "the graph model": lambda signals: replace(signals, vectors=0 * signals.vectors),
    "EASE": lambda signals: replace(signals, ease_rows=0 * signals.ease_rows - 1),
    "transitions": lambda signals: replace(signals, near_items=0 * signals.near_items - 1),
    "trends": lambda signals: replace(
        signals,
        lift=0 * signals.lift + 1,
        item_features=np.tile(signals.feature("popularity")[:, None], 6),
        shares=0 * signals.shares,
    ),
}


def ndcg(model: lightcf.Recommender, future: lightcf.Interactions) -> float:
    """Of the users with a past, on the items that are new to them."""
    wanted = Holdout.for_validation(future, model.data, NDCG)
    return wanted.means(Ranker(model.data, model.scorer).rank(wanted.rows, 20).items)["ndcg@20"]


def speed(past: lightcf.Interactions, rounds: int, goal: str) -> list[str]:
    past = replace(past, goal=goal)
    fits = interleaved({name: partial(timed, fit, past, name) for name in (None, "lightgcn")}, rounds)
    ours, plain = (each.result for each in fits.values())
    users, clicks = past.users.text[:CALLS].to_pylist(), ours.data.items.text[:3].to_pylist()
    times = past.events.times
    before = fit(past.where(times <= last_time(times) - DAY))
    jobs = {
        "one": lambda: [ours.recommend(user) for user in users],
        "fresh": lambda: [ours.recommend(user, history=clicks) for user in users],
        "all": lambda: list(ours.recommend_all(k=20)),
        "vectors": lambda: list(plain.recommend_all(k=20)),
        "update": lambda: update(before, past.where(times > last_time(times) - DAY)),
    }
    took = {
        name: each.seconds for name, each in interleaved({n: partial(timed, j) for n, j in jobs.items()}, 3).items()
    }
    return [
        f"{duration(fits[None].seconds)} ({fits[None].seconds / fits['lightgcn'].seconds:.1f}×)",
        *(duration(took[name] / len(users)) for name in ("one", "fresh")),
        f"{duration(took['all'])} ({took['all'] / took['vectors']:.1f}×)",
        f"{duration(took['update'])} ({took['update'] / fits[None].seconds:.0%})",
    ]


def updates(past: lightcf.Interactions, future: lightcf.Interactions) -> list[str]:
    times = past.events.times
    start = last_time(times) - DAYS * DAY
    model = fit(past.where(times <= start))
    for day in start + DAY * np.arange(DAYS):
        model = update(model, past.where((times > day) & (times <= day + DAY)))
    return [f"{ndcg(each, future):.4f}" for each in (fit(past), model)]


def ablation(past: lightcf.Interactions, future: lightcf.Interactions) -> list[str]:
    make, scores = fitting.make_signals, []
    for change in WITHOUT.values():
        with patch.object(fitting, "make_signals", lambda *arguments, change=change: change(make(*arguments))):
            scores.append(f"{ndcg(fit(past), future):.4f}")
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+")
    parser.add_argument("--parts", nargs="+", default=["speed", "updates", "ablation"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--goal", default="upcoming", help="for the speed")
    arguments = parser.parse_args()
    print_machine("torch")
    splits = {Path(log).parent.name: lightcf.read(log).split(0.1, by="time") for log in arguments.logs}
    for name in (None, "lightgcn"):  # loads the kernels
        fit(lightcf.sample_shop(dated=True), name).recommend("c1")
    parts = {
        "speed": (
            ["Fit", "One list", "With fresh clicks", "All lists", "A day's update"],
            lambda past, _: speed(past, arguments.rounds, arguments.goal),
        ),
        "updates": (["Fresh fit", f"{DAYS} daily updates"], updates),
        "ablation": ([f"Without {name}" for name in WITHOUT], ablation),
    }
    for name in arguments.parts:
        header, measure = parts[name]
        print_table(name.capitalize(), ["Log", *header], [[log, *measure(*split)] for log, split in splits.items()])


if __name__ == "__main__":
    main()
