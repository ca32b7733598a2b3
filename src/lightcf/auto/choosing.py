"""Trying each candidate on validation data, and keeping the best one or their blend."""

import logging
import math
import time
from typing import Any

import numpy as np

from lightcf.auto.reranking import cross_fitted
from lightcf.data import Interactions
from lightcf.learning import Learned, Learner
from lightcf.machine import free_memory
from lightcf.models import Auto, Method
from lightcf.recommender.blend import Blend, Reranker
from lightcf.training.scaling import NOISE
from lightcf.training.settings import resolve
from lightcf.training.validation import CRITERION, Probe, carve

# A model and perhaps a preset, in the order of trying, each with the share of the budget by which its search ends.
CANDIDATES = {
    "popularity": math.inf,
    "itemknn": 0.08,
    "gfcf": 0.16,
    "lightgcn": 0.45,
    "itemknn paper": 0.5,  # its few neighbours make it unlike the others
    "ease": 0.55,
    "chebycf": 0.6,
    "mf": 0.65,
    "simgcl": 0.65,
}
BLEND_BY = 0.7  # the rest is for refitting
HELD_OUT, MOST_USERS = 0.1, 32_768
FEWEST_BLENDING_USERS = 100
EASE_ITEMS = 12_000
FILTER_WORK = 2e11  # users × pairs, which a filter's lists for everyone cost
NEIGHBOUR_WORK = 2e10  # pairs of items that share a user
CONTRAST_WORK = 500_000  # pairs, with a user or an item counting for ten
REFIT = 0.4  # of a trained member's epochs

log = logging.getLogger("lightcf")


def choose(learner: Learner, data: Interactions, settings: Auto, valid: Interactions | None) -> Learned:
    started, budget, learner.must_resume = time.monotonic(), settings.budget or math.inf, False
    train, held_out, judged = _carved(data, learner.seed) if valid is None else (data, valid, valid)
    probe = Probe.for_choosing(judged, train).sample(MOST_USERS, learner.seed)
    if not len(probe):
        only = learner.learn(data, *resolve("gfcf", None, {}), valid)
        return _described(
            learner.facts(settings), data, [only], None, "No pairs were fit for validation, so it is gfcf."
        )
    tried: dict[str, Learned] = {}
    scores: dict[str, dict[str, float]] = {}
    skipped = {}
    for name, share in CANDIDATES.items():
        learner.deadline = started + share * budget
        model, _, preset = name.partition(" ")
        method, training = resolve(model, preset or None, {})
        if obstacle := _obstacle(learner, method, train):
            skipped[name] = obstacle
            log.info("Skipping %s: %s.", name, obstacle)
            continue
        tried[name] = learner.learn(train, method, training, held_out)
        scores[name] = probe.score(tried[name].scorer)
        log.info("%s has %s %.4f on validation data.", name, CRITERION, scores[name][CRITERION])
    learner.deadline = math.inf
    ranked = sorted(tried, key=lambda name: -scores[name][CRITERION])
    names, reranker, best = ranked[:1], None, scores[ranked[0]][CRITERION]
    reason = f"Chose {ranked[0]}, whose {CRITERION} of {best:.4f} was the best on validation data."
    personal = [name for name in ranked if name != "popularity"]
    if len(personal) > 1 and len(probe) >= FEWEST_BLENDING_USERS and time.monotonic() < started + BLEND_BY * budget:
        draft = Blend(train, [tried[name].scorer for name in personal], None)
        shortlists = draft.shortlists(probe.rows)
        fitted, lists = cross_fitted(draft.features(shortlists), shortlists, probe, learner.seed)
        scores["blend"] = probe.means(lists)
        del draft, shortlists
        # The best alone was tuned and picked on these same pairs, which flatters it.
        if (blended := scores["blend"][CRITERION]) > best * (1 - NOISE):
            names, reranker = personal, fitted
            reason = (
                f"Chose a blend of {', '.join(names)}. On validation users that it was not fitted to, its "
                f"{CRITERION} is {blended:.4f}, against {best:.4f} for {ranked[0]}, the best alone."
            )
        else:
            reason += f" A blend had {blended:.4f}."
    log.info("%s", reason)
    tried = {name: tried[name] for name in names}
    # Each is dropped as it is refitted, since a member may be large.
    members = [
        tried.pop(name) if valid is not None else _refitted(learner, tried.pop(name), train, data) for name in names
    ]
    return _described(learner.facts(settings) | {"tried": scores, "skipped": skipped}, data, members, reranker, reason)


def renew(learner: Learner, learned: Learned, old: Interactions, new: Interactions, epochs: int) -> Learned:
    """The same choice on other data."""
    scorer, about = learned
    scorers, reranker = (scorer.members, scorer.reranker) if isinstance(scorer, Blend) else ([scorer], None)
    learner.must_resume = False
    members = [
        learner.renew(Learned(*member), old, new, epochs) for member in zip(scorers, about["members"], strict=True)
    ]
    return _described(about, new, members, reranker, about["reason"])


def _carved(data: Interactions, seed: int) -> tuple[Interactions, Interactions, Interactions]:
    """The pairs to train on, those that settle each candidate's settings, and those that judge and blend them.

    Users' latest pairs alone would teach a blend the drift of those weeks, at a great cost on any other question.
    """
    train, held_out = carve(data, HELD_OUT, seed)
    if data.times is None:
        return train, held_out, held_out
    train, earlier = train.split(HELD_OUT, seed=seed)
    return train, held_out, Interactions(data.users, data.items, held_out.matrix + earlier.matrix)


def _obstacle(learner: Learner, method: Method, data: Interactions) -> str:
    name = method.name
    if time.monotonic() > learner.deadline:
        return "no time was left"
    if learner.memory(data, method) > free_memory():
        return "it would not fit in memory"
    if name == "ease" and len(data.items) > EASE_ITEMS:
        return f"there are over {EASE_ITEMS:,} items"
    if name in ("gfcf", "chebycf") and len(data.users) * len(data) > FILTER_WORK:
        return "its lists would take too long on so much data"
    if name == "itemknn" and np.square(np.diff(data.matrix.indptr), dtype=float).sum() > NEIGHBOUR_WORK:
        return "the histories are too long"
    if name == "simgcl" and len(data) + 10 * (len(data.users) + len(data.items)) > CONTRAST_WORK:
        return "it is slow, and helps only on small data"
    return ""


def _refitted(learner: Learner, member: Learned, train: Interactions, data: Interactions) -> Learned:
    scorer, about = learner.renew(member, train, data, math.ceil(REFIT * member.about["epochs"]))
    return Learned(scorer, about | {name: member.about[name] + about[name] for name in ("epochs", "steps", "history")})


def _described(
    about: dict[str, Any], data: Interactions, members: list[Learned], reranker: Reranker | None, reason: str
) -> Learned:
    scorers, facts = (list(part) for part in zip(*members, strict=True))
    longest = max(facts, key=lambda each: each["steps"])
    about = about | {name: longest[name] for name in ("epochs", "steps", "history")}
    about |= {"reason": reason, "members": facts}
    return Learned(scorers[0] if reranker is None else Blend(data, scorers, reranker), about)
