"""What makes a comparison fair, and what it keeps on disk."""

import subprocess
import sys
from pathlib import Path
from typing import ClassVar

import pytest

import lightcf
from lightcf.data import Dataset
from lightcf.study import estimate
from lightcf.study.tuning import space_of
from lightcf.study.verdict import verdict


def stored():
    return {path: path.stat().st_mtime_ns for path in Path("out/runs").glob("*.safetensors")}


def test_baselines_and_ablations_join_under_every_sampler(study):
    samplers = ["interaction", "user-batch"]
    results = study("lightgcl", samplers=samplers, baselines=True, settings={"batch_size": 100})
    cells = {(each.cell.label, each.cell.sampler): each for each in results.series}
    trained = {(model, sampler) for model in ("lightgcl", "lightgcl (no contrast)", "mf") for sampler in samplers}
    assert cells.keys() == trained | {("popularity", "none")}
    for label, has_contrast in (("lightgcl", True), ("lightgcl (no contrast)", False)):
        assert ("contrast" in cells[label, "user-batch"].runs[0].facts["history"][0]["loss"]) == has_contrast
    by_pair, by_user = (cells["mf", sampler].cell.diagnosis for sampler in samplers)
    assert by_pair.pairs_per_step == 100 == pytest.approx(by_user.pairs_per_step, rel=0.1)
    assert by_user.users_per_step < by_pair.users_per_step / 3
    assert set(by_pair.exposure) == {1}


def test_readings_equal_separate_fits_of_that_length(planted):
    (train, valid), test = planted[0].split(0.2, seed=1), planted[1]
    settings = {"dim": 8, "batch_size": 100}
    options = {"seeds": 1, "epochs": 2, "updates": 35, "max_epochs": 40, "patience": 3, "baselines": False}
    results = lightcf.compare(Dataset(train, valid, test), "lightgcn", settings=settings, out="out", **options)
    facts = results.series[0].runs[0].facts
    readings = facts["readings"]
    assert (readings["epochs"]["epoch"], readings["updates"]["steps"]) == (2, 35)
    assert (facts["status"], len(facts["history"])) == ("converged", readings["best"]["epoch"] + 3)
    assert readings["best"]["valid"]["ndcg@20"] == max(point["valid"]["ndcg@20"] for point in facts["curve"])
    for name in ("epochs", "best"):
        fitted = lightcf.fit(train, valid=valid, epochs=readings[name]["epoch"], progress=False, **settings)
        expected = fitted.evaluate(test)
        assert readings[name]["metrics"] == pytest.approx({key: expected[key] for key in readings[name]["metrics"]})


def test_other_test_data_changes_no_selection(study, planted):
    def choices(results):
        (series,) = results.series
        return series.cell.settings, [each["scores"] for each in series.trials], results.rows[0]["best_epoch"]

    options = {"trials": 3, "epochs": 2, "max_epochs": 12, "patience": 2}
    noise = lightcf.read(planted[1].matrix[::-1])
    one, other = study(**options), study(**options, test=noise, out="other")
    assert choices(one) == choices(other)
    assert one.rows[0]["epochs"] == other.rows[0]["epochs"]
    assert one.rows[0]["ndcg@20"] > 2 * other.rows[0]["ndcg@20"]


def test_a_real_difference_and_a_change_of_ranking_are_named(study):
    # Each model is starved under one of the samplers.
    models = {
        "a": {"model": "lightgcn", "batch_users": 1, "per_user": 1, "epoch_users": 1, "batch_size": 100},
        "b": {"model": "lightgcn", "batch_users": 8, "batch_size": 10_000},
    }
    results = study(models, samplers=["interaction", "user-batch"], seeds=4, epochs=2, settings={"lr": 0.02})
    assert [results.winner(sampler).cell.label for sampler in results.columns] == ["a", "b"]
    assert "a beats b under interaction, and loses to it under user-batch" in " ".join(verdict(results))


def test_a_diverged_run_is_a_result(study):
    results = study({"wild": {"model": "lightgcn", "lr": 1e30, "loss": "bpr"}, "tame": "lightgcn"}, seeds=2)
    assert [row["status"] == "diverged" for row in results.rows] == [True, True, False, False]
    assert "wild diverged under interaction in 2 of 2 runs" in Path("out/report.html").read_text(encoding="utf-8")
    assert len(Path("out/runs.csv").read_text().splitlines()) == 5


def test_finished_runs_are_reused_only_for_the_same_data_and_settings(study, planted, untimed):
    first, before = study(), stored()
    assert untimed(study(seeds=2))[:1] == untimed(first)
    assert before.items() < stored().items() and len(stored()) == 2
    for count, change in enumerate(({"settings": {"lr": 0.01}}, {"test": planted[1].split(0.5)[0]}, {"epochs": 2}), 3):
        assert len(study(**change).rows) == 1
        assert len(stored()) == count
    next(iter(before)).write_bytes(b"cut short")
    assert untimed(study()) == untimed(first)


def test_a_killed_study_carries_on(shop, untimed):
    options = {"out": "out", "seeds": 3, "epochs": 2, "baselines": False, "settings": {"dim": 8}}
    script = f"""
import logging, os, lightcf
class Killer(logging.Handler):
    def emit(self, record):
        if record.getMessage().startswith("2/3"):
            os._exit(9)
logging.basicConfig(level="INFO", handlers=[Killer()])
lightcf.compare("train.csv", "lightgcn", **{options})
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9
    before = stored()
    assert (len(before), estimate("train.csv", "lightgcn", **options)["runs"]) == (2, 1)
    resumed = lightcf.compare("train.csv", "lightgcn", **options)
    assert before.items() < stored().items()
    assert untimed(resumed) == untimed(lightcf.compare("train.csv", "lightgcn", **options | {"out": "fresh"}))


def test_an_outside_model_with_its_own_search_space(study):
    class Scaled(lightcf.Model):
        name: ClassVar[str] = "scaled"
        search_space: ClassVar[dict] = {"factor": (0.5, 2.0), "dim": [2, 4]}
        factor: float = 1

        def encode(self, net):
            return self.factor * net.table

    (series,) = study([Scaled(dim=6)], trials=2).series
    assert [list(each["settings"]) for each in series.trials] == [[], ["factor"]]
    assert (series.cell.label, series.cell.settings["dim"]) == ("scaled", 6)


def test_the_default_settings_lie_in_the_search_space(study):
    for cell in (each.cell for each in study(["lightgcn", "mf"], epochs=1).series):
        for name, values in space_of(cell).items():
            value = cell.settings[name]
            assert value in values if isinstance(values, list) else values[0] < value < values[1]


def test_tuning_prunes_and_resumes_exactly(planted):
    def tuned(trials, out):
        found = lightcf.tune(planted[0], trials=trials, out=out, epochs=5, patience=2, settings={"dim": 8})
        return found | {"trials": [each | {"seconds": 0} for each in found["trials"]]}

    tuned(4, "out")
    before, found = stored(), tuned(10, "out")
    assert before.items() < stored().items()
    assert found == tuned(10, "fresh")
    assert min(len(each["scores"]) for each in found["trials"] if each["status"] == "pruned") < 5
    assert found["validation"] == max(each["value"] for each in found["trials"])
    fitted = lightcf.fit(planted[0], progress=False, **found["settings"])
    assert found["settings"].items() <= fitted.about["settings"].items()


@pytest.mark.parametrize("verb", [lightcf.compare, lightcf.tune])
def test_a_catalogue_is_refused(planted, verb):
    data = lightcf.read(planted[0], items={"item": next(iter(planted[0].items)), "title": "Mug"})
    with pytest.raises(lightcf.LightcfError, match="takes no catalogue"):
        verb(data, "lightgcn", out="out")
