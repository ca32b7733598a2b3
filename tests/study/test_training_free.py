"""Studies of the models that choose their own settings."""

import json
from pathlib import Path

import pytest

import lightcf
from lightcf.data import Dataset
from lightcf.evaluation.statistics import differences
from lightcf.study import estimate, tables

MODELS = ["itemknn", "ease", "gfcf", "bspm", "chebycf"]


@pytest.fixture
def free(planted):
    def compare(models, **changes):
        options = {"out": "out", "test": planted[1], "seeds": 1, "baselines": False, "threads": 1}
        return lightcf.compare(planted[0], models, **options | changes)

    return compare


def settings(results):
    return {row["model"]: json.loads(row["settings"]) for row in results.rows}


def test_a_run_equals_a_fit_with_the_same_validation_data(planted):
    (train, valid), test = planted[0].split(0.2, seed=1), planted[1]
    results = lightcf.compare(Dataset(train, valid, test), MODELS, seeds=1, baselines=False, out="out")
    for row in results.rows:
        fitted = lightcf.fit(train, row["model"], valid=valid, progress=False)
        assert json.loads(row["settings"]) == fitted.about["settings"]
        assert row["ndcg@20"] == row["equal_epochs_ndcg@20"] == pytest.approx(fitted.evaluate(test)["ndcg@20"])
    assert "=None" not in Path("out/report.html").read_text(encoding="utf-8")


def test_other_test_data_changes_no_choice(free, planted):
    noise = lightcf.read(planted[1].matrix[::-1])
    assert settings(free(["ease", "gfcf"])) == settings(free(["ease", "gfcf"], test=noise))


def test_a_preset_holds_unless_there_are_trials(free):
    found = settings(free([*MODELS, "popularity"], preset="paper"))
    assert (found["ease"]["l2"], found["itemknn"]["neighbours"], found["bspm"]["rank"]) == (500, 20, 448)
    ease, bspm = free(["ease", "bspm"], preset="paper", trials=2, settings={"rank": 4}).series
    assert (ease.cell.open_choices, ease.trials) == (["l2"], [])
    assert bspm.cell.open_choices == ["low_pass", "degree_power", "time"]


def test_they_stand_under_every_sampler_beside_tuned_baselines(free):
    options = {"samplers": ["interaction", "user-batch"], "settings": {"dim": 8}, "epochs": 2, "trials": 2}
    results = free(["ease", "itemknn"], seeds=2, baselines=True, **options)
    assert [len(each.trials) for each in results.series] == [0, 0, 2, 2, 0]
    assert settings(results)["mf"]["dim"] == 8
    _, here, there = tables.grid(results, "best").rows[0]
    assert here.strip(" *") == there.strip(" *")
    for rivals in results.columns.values():
        scores = {each: dict(enumerate(run.per_user["best"] for run in each.runs)) for each in rivals.values()}
        assert all(results.tests["best"][pair].p_holm >= own.p_holm for pair, own in differences(scores, 0.05).items())


def test_auto_says_what_it_chose(free, planted):
    assert estimate(planted[0], ["auto", "popularity"], baselines=False, out="out")["untimed"] == ["auto"]
    auto, popularity = free(["auto", "popularity"], preset="paper", trials=2).rows
    assert auto["notes"].startswith("Chose ")
    assert auto["ndcg@20"] > 2 * popularity["ndcg@20"]
