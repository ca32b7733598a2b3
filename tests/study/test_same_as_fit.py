"""A study measures what `fit` delivers, and refuses what `fit` refuses."""

import numpy as np
import pytest

import lightcf
from lightcf import LightcfError
from lightcf.data import Dataset
from lightcf.study.tuning import space_of


def assert_same(series, train, test, model, **keywords):
    for seed, run in enumerate(series.runs):
        scores = run.facts["readings"]["best"]["metrics"]
        expected = lightcf.fit(train, model, seed=seed, progress=False, **keywords).evaluate(test)
        assert scores == pytest.approx({name: expected[name] for name in scores}, abs=1e-9)


@pytest.mark.parametrize("supplied", [False, True])
@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("lightgcn", {}),
        ("lightgcn", {"epochs": 3}),
        ("lightgcn", {"max_epochs": 4}),
        ("simgcl", {"max_epochs": 4}),
        ("simgcl", {"preset": "paper"}),
        ("ease", {}),
    ],
)
def test_a_run_scores_as_fit_with_its_seed(model, options, supplied, planted):
    train, valid = planted[0].split(0.2, seed=1) if supplied else (planted[0], None)
    settings = {} if model == "ease" else {"dim": 8}
    plan = {"seeds": 2, "baselines": False, "ablations": False, "settings": settings, "out": "out"}
    (series,) = lightcf.compare(Dataset(train, valid, planted[1]), model, **plan, **options).series
    assert_same(series, train, planted[1], model, valid=valid, **settings, **options)


def test_so_it_does_with_times_and_for_the_baselines(planted):
    users, items = planted[0].matrix.nonzero()
    data = lightcf.read(
        {"user": users, "item": items, "time": 1.7e9 + 3600 * np.random.default_rng(0).permutation(len(users))}
    )
    train, test = data.split(0.2, by="last")
    results = lightcf.compare(data, "lightgcn", seeds=1, max_epochs=6, settings={"dim": 8}, out="out")
    assert [each.cell.label for each in results.series] == ["lightgcn", "mf", "popularity"]
    for series, keywords in zip(results.series, [{"dim": 8, "max_epochs": 6}] * 2 + [{}], strict=True):
        assert_same(series, train, test, series.cell.label, **keywords)


def test_a_copy_of_lightgcns_encoder_scores_as_lightgcn(study):
    class Copy(lightcf.Model):
        def encode(self, net):
            return (net.table + net.graph @ net.table) / 2

    original, copy = study(["lightgcn", Copy], epochs=None).rows
    assert copy["best_epoch"] == original["best_epoch"]
    assert copy["ndcg@20"] == pytest.approx(original["ndcg@20"], abs=1e-4)


@pytest.mark.parametrize(
    "settings",
    [
        {"per_user": 5},
        {"uniformity": 1},
        {"negatives": 16, "loss": "bpr"},
        {"edge_mask": "exact"},
        {"lr_decay_steps": 5},
        {"steps_per_epoch": 4, "batch_size": 100},
        {"refit": 1},
        {"contrast": 0.1},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_a_setting_that_does_not_apply_is_refused(settings, study, planted):
    name = next(iter(settings))
    with pytest.raises(LightcfError, match=name):
        lightcf.fit(planted[0], epochs=3, **settings)
    with pytest.raises(LightcfError, match=name):
        study(settings=settings)
    with pytest.raises(LightcfError, match=name):
        study({"own": {"model": "lightgcn", **settings}})


def test_a_setting_that_applies_to_one_cell_or_trial_is_taken(study):
    results = study(samplers=["interaction", "user-batch"], settings={"per_user": 5}, epochs=1)
    assert [each.cell.settings.get("per_user") for each in results.series] == [None, 5]
    (series,) = study("lightgcl", settings={"edge_mask": "exact"}, epochs=1, trials=1, ablations=False).series
    assert series.cell.config.model.edge_mask == "exact"


def test_an_ablation_has_its_models_matched_batches(study):
    full, ablated = (
        each.cell for each in study("lightgcl", samplers=["user-batch"], settings={"batch_size": 100}).series
    )
    assert ablated.settings == full.settings | {"contrast": 0}


def test_a_subclass_is_tuned_over_its_parents_space(study):
    class Mine(lightcf.MF):
        pass

    parent, child = (space_of(each.cell) for each in study(["mf", Mine], epochs=1).series)
    assert child == parent
