"""Backtests, against sets and loops on a small seeded log."""

import csv
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import lightcf
from lightcf import LightcfError
from lightcf.cli import run
from lightcf.evaluation.statistics import over_users

DAY, START, HORIZON = 86400, 1_700_000_000, 10
DISCOUNT = 1 / np.log2(np.arange(2, 22))


@pytest.fixture(scope="module")
def log():
    """100 days in which fashion moves through the catalogue, and users keep joining."""
    rng = np.random.default_rng(0)
    days = rng.uniform(0, 100, 4000)
    users, items = rng.integers(60 + days.astype(int)), (days + rng.exponential(15, len(days))).astype(int)
    table = pd.DataFrame({"user": users, "item": items}).astype(str)
    return table.assign(time=(START + days * DAY).astype(int))


def cut(log, back, repeats):
    """A window's start, its past, and what each returning user wanted."""
    start = log.time.max() + 1 - back * HORIZON * DAY
    past, during = log[log.time < start], log[log.time.between(start, start + HORIZON * DAY - 1)]
    had = past.groupby("user").item.agg(set)
    taken = during[during.user.isin(had.index)].groupby("user").item.agg(set)
    wanted = {user: items if repeats else items - had[user] for user, items in taken.items()}
    return start, past, {user: items for user, items in wanted.items() if items}


def judge(lists, wanted):
    hits = {user: np.array([item in wanted[user] for item in lists[user]]) for user in wanted}
    return np.array(
        [
            (hits[user].sum() / len(items), hits[user] @ DISCOUNT[: len(hits[user])] / DISCOUNT[: len(items)].sum())
            for user, items in wanted.items()
        ]
    )


def faded(log, back, repeats, name, days):
    start, past, wanted = cut(log, back, repeats)

    def counts(days):
        return (0.5 ** ((start - past.time) / DAY / days)).groupby([past.user, past.item]).sum()

    own, lists = counts(days), {}
    trend = counts(days if name == "trending" else HORIZON).clip(upper=1).groupby("item").sum()
    for user in wanted:
        scores = trend if name == "trending" else own[user].add(1e-3 * trend / trend.max(), fill_value=0)
        lists[user] = (scores if repeats else scores.drop(own[user].index)).nlargest(20).index
    return judge(lists, wanted).mean(0)


@pytest.mark.parametrize("repeats", [False, True])
def test_a_model_scores_as_if_it_were_fitted_on_each_past(log, repeats):
    result = lightcf.backtest(log, windows=2, horizon=HORIZON, repeats=repeats, models="ease")
    scores = []
    for back, row in zip((2, 1), (row for row in result.by_window if row["model"] == "ease"), strict=True):
        _, past, wanted = cut(log, back, repeats)
        model = lightcf.fit(lightcf.read(log).split(result.windows[-back].start, by="time")[0], "ease")
        assert len(model.data.events) == len(past)
        lists = {user: model.recommend(user, k=20, repeats=repeats)["item"].to_pylist() for user in wanted}
        listed, fans = [item for items in lists.values() for item in items], past.groupby("item").user.nunique()
        scores.append(judge(lists, wanted))
        assert row["users"] == len(wanted)
        assert [row["recall@20"], row["ndcg@20"]] == pytest.approx(scores[-1].mean(0))
        assert row["coverage@20"] == pytest.approx(len(set(listed)) / len(fans))
        assert row["novelty@20"] == pytest.approx(-np.log2(fans[listed] / past.user.nunique()).mean())
    rows = {row["model"]: row for row in result.summary}
    assert rows["ease"]["ndcg@20"] == pytest.approx(np.concatenate(scores)[:, 1].mean())
    assert rows["ease"]["ndcg@20_lead"] == pytest.approx(rows["ease"]["ndcg@20"] - rows["trending"]["ndcg@20"])
    assert ("buy-again" in rows) == repeats
    assert result.verdict.startswith("ease loses to the best simple rival, trending")


@pytest.mark.parametrize(
    ("name", "repeats", "choices"),
    [("trending", False, [0.625, 2.5, 5, 10, 20, 80]), ("buy-again", True, [10, 20, 40, 80, 160])],
)
def test_half_lives_are_chosen_on_the_window_before(log, name, repeats, choices):
    result = lightcf.backtest(log, windows=2, horizon="10d", repeats=repeats, models=[name])
    for back, row in zip((2, 1), (row for row in result.by_window if row["model"] == name), strict=True):
        days = max(choices, key=lambda days: faded(log, back + 1, repeats, name, days)[1])
        assert row["half_life_days"] == days
        assert [row["recall@20"], row["ndcg@20"]] == pytest.approx(faded(log, back, repeats, name, days), abs=1e-3)


@pytest.mark.parametrize("reading", [{}, {"min_count": 5}])
def test_later_events_change_nothing_in_a_window(log, reading):
    changed = log.assign(item=log.item.where(log.time < cut(log, 1, False)[0], log.item.to_numpy()[::-1]))
    first, second = (
        lightcf.backtest(lightcf.read(each, **reading), windows=2, horizon=HORIZON, models=["itemknn"]).trials
        for each in (log, changed)
    )
    for name in first:
        assert np.array_equal(first[name][0].scores, second[name][0].scores)
        assert first[name][1].half_life == second[name][1].half_life


def test_a_user_counts_once_in_an_interval():
    values = np.random.default_rng(0).normal(size=(400, 1))
    (once,) = over_users(np.arange(400), values, 0.05, 0)
    (thrice,) = over_users(np.arange(400).repeat(3), values.repeat(3, 0), 0.05, 0)
    assert once.margin == pytest.approx(1.96 * values.std() / 20, rel=0.1)
    assert thrice == pytest.approx(once)


def test_the_command_runs_every_contender_and_writes_a_report(log, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log.to_csv("a&b.csv", index=False)
    assert run(["backtest", "a&b.csv", "--windows", "1", "--out", "new/report"]) == 0
    assert capsys.readouterr().out.splitlines()[-1].startswith("default ")
    with (tmp_path / "new/report/summary.csv").open() as file:
        assert {row["model"] for row in csv.DictReader(file)} == {
            "default",
            "ease",
            "lightgcn",
            "best-sellers",
            "trending",
        }
    page = (tmp_path / "new/report/report.html").read_text()
    assert "Backtest on a&amp;b.csv" in page
    assert page.count('src="data:image/svg') == page.count("src=") == 3

    again = ["backtest", "a&b.csv", "--models", "trending", "--out", "new/report", "--json"]
    assert run(again) == 0
    assert json.loads(capsys.readouterr().out)["horizon"] == pytest.approx(log.time.max() - log.time.quantile(0.9))
    (tmp_path / "new/report/summary.csv").write_text("my own notes")
    assert run(again) == 2
    assert run([*again, "--overwrite"]) == 0


def test_only_the_report_needs_the_extra(log, tmp_path):
    log.to_csv(tmp_path / "log.csv", index=False)
    script = (
        "import sys; sys.modules['matplotlib'] = None; from lightcf.cli import run;"
        "command = ['backtest', 'log.csv', '--models', 'trending']; print(run(command), run([*command, '--out', 'x']))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.endswith("0 2\n")
    assert 'pip install ".[study]"' in done.stderr


def test_ease_is_skipped_past_its_limit(log):
    rare = pd.DataFrame({"user": [f"u{n // 10}" for n in range(20_001)], "item": [f"i{n}" for n in range(20_001)]})
    result = lightcf.backtest(
        pd.concat([log, rare.assign(time=START + rare.index)]), windows=1, horizon=HORIZON, models=["ease"]
    )
    assert "ease" not in result.trials
    assert result.notes[0].startswith("Skipped ease")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda log: log.drop(columns="time"), {}, "needs the time"),
        (lambda log: log.assign(time=START), {}, "needs the time"),
        (lambda log: log.head(30), {}, "too short or too thin"),
        (None, {"horizon": "40d"}, "nothing to learn from"),
        (None, {"horizon": "1s"}, "too short or too thin"),
        (None, {"horizon": "soon"}, "such as 14d"),
        (None, {"windows": 0}, "windows must be"),
        (None, {"models": ["lightcgn"]}, "lightgcn.*also takes default"),
        (None, {"models": [3]}, "takes names"),
        (None, {"models": ["buy_again"]}, "--repeats"),
        (None, {"out": __file__}, "needs a folder"),
    ],
)
def test_mistakes_are_named(log, change, options, message):
    with pytest.raises(LightcfError, match=message):
        lightcf.backtest(change(log) if change else log, **options)


def test_with_a_catalogue_a_new_item_can_be_a_hit(log):
    log = log.assign(item=(log.item.astype(int) // 6).astype(str))  # so few that new ones reach the lists
    numbers = range(50, -1, -1)  # some are never taken
    items = {"item": list(numbers), "brand": [f"b{number % 4}" for number in numbers]}
    plain, listed = (lightcf.backtest(log, items=each, windows=1, horizon=30, models="ease") for each in (None, items))
    past, later = lightcf.read(log, items=items).split(listed.windows[0].start, by="time")
    model, holdout = lightcf.fit(past, "ease"), listed.windows[0].holdout
    users = holdout.train.users.take(holdout.rows).to_pylist()
    had, taken = (part.to_pandas().groupby("user").item.agg(set) for part in (past, later))
    wanted = {user: taken[user] - had[user] for user in users}
    lists = {user: model.recommend(user, k=20)["item"].to_pylist() for user in users}
    assert any(wanted[user] & set(lists[user]) - set(past.compact().items) for user in users)
    assert listed.trials["ease"][0].scores == pytest.approx(judge(lists, wanted))
    for rival in ("best-sellers", "trending"):
        assert listed.trials[rival][0].scores == pytest.approx(plain.trials[rival][0].scores)
    assert all(row["coverage@20"] <= 1 and np.isfinite(row["novelty@20"]) for row in listed.summary)
