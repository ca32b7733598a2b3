import signal
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import torch
from scipy.sparse import csr_array

import lightcf
from lightcf.losses import DirectAU
from lightcf.samplers import SAMPLERS
from lightcf.training.config import configure

SETTINGS = {"preset": "paper", "dim": 8, "lr": 0.05, "batch_size": 256, "sampler": "interaction"}
SEARCH = {"epochs": None, "patience": 3, "max_epochs": 60, "validation": 0.2}


def fit(data, model="lightgcn", **changes):
    return lightcf.fit(data, model, **SETTINGS | changes)


def phase(recommender, name):
    return [epoch for epoch in recommender.history if epoch["phase"] == name]


def same_vectors(first, second):
    return all(np.array_equal(getattr(first.scorer, side), getattr(second.scorer, side)) for side in ("users", "items"))


def assert_beats_popularity(recommender, planted):
    baseline = lightcf.fit(planted[0], "popularity").evaluate(planted[1], k=5)["recall@5"]
    assert recommender.evaluate(planted[1], k=5)["recall@5"] > max(0.5, 3 * baseline)


def test_the_defaults_learn_a_small_log(planted):
    recommender = lightcf.fit(planted[0], dim=8)
    assert_beats_popularity(recommender, planted)
    assert recommender.about["warnings"] == []


@pytest.mark.parametrize("loss", ["softmax", "bpr", "hinge", "bsl", "directau"])
def test_every_loss_learns(planted, path, loss):
    recommender = fit(
        planted[0],
        loss=DirectAU(uniformity=0.5) if loss == "directau" else loss,
        epochs=10,
        edge_dropout=0.2,
        device=path,
    )
    assert_beats_popularity(recommender, planted)


@pytest.mark.parametrize("sampler", SAMPLERS.built_in)
def test_every_sampler_learns(planted, sampler):
    sizes = {"batch_users": 32, "batch_size": None} if "batch" in sampler else {}
    assert_beats_popularity(fit(planted[0], sampler=sampler, epochs=10, **sizes), planted)


def test_a_fixed_length_is_exact_and_recorded(planted):
    recommender, steps = fit(planted[0], epochs=3), -(-len(planted[0]) // 256)
    assert (recommender.about["epochs"], recommender.about["steps"]) == (3, 3 * steps)
    assert [(epoch["epoch"], epoch["steps"]) for epoch in recommender.history] == [(n, n * steps) for n in (1, 2, 3)]
    for epoch in recommender.history:
        assert "validation" not in epoch
        assert epoch["loss"]["total"] == pytest.approx(epoch["loss"]["ranking"] + epoch["loss"]["penalty"])
        assert 0 < epoch["gradient_norm"] <= epoch["largest_gradient_norm"]
    first, _, last = (epoch["loss"]["ranking"] for epoch in recommender.history)
    assert last < first == pytest.approx(np.log(2), abs=0.05)


def test_the_search_stops_early_and_the_model_then_learns_from_every_pair(planted):
    recommender = fit(planted[0], **SEARCH)
    scores = [epoch["validation"]["ndcg@20"] for epoch in phase(recommender, "search")]
    best = int(np.argmax(scores)) + 1
    assert len(scores) == best + 3 < 60
    assert recommender.about["epochs"] == len(phase(recommender, "final")) == best
    assert same_vectors(recommender, fit(planted[0], epochs=best))


def test_the_search_has_a_limit(planted):
    assert len(phase(fit(planted[0], **SEARCH | {"max_epochs": 2}), "search")) == 2


def test_supplied_validation_pairs_steer_but_are_neither_learned_nor_recommended(planted):
    train, valid = planted
    recommender = fit(train, valid=valid, epochs=None, patience=3, max_epochs=60)
    alone = fit(train, epochs=recommender.about["epochs"])
    assert same_vectors(recommender, alone)
    best = max(epoch["validation"]["ndcg@20"] for epoch in phase(recommender, "search"))
    assert alone.evaluate(valid, k=20)["ndcg@20"] == pytest.approx(best)
    assert recommender.evaluate(valid, k=60)["recall@60"] == 0


def test_the_seed_decides_the_file(planted):
    def file(seed):
        fit(planted[0], seed=seed, out="model", edge_dropout=0.2, loss="softmax", **SEARCH | {"max_epochs": 2})
        return Path("model").read_bytes()

    assert file(1) == file(1)
    assert not same_vectors(fit(planted[0], seed=1, epochs=1), fit(planted[0], seed=2, epochs=1))


def test_the_process_is_left_as_it_was(planted, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(3)
    state, handler = torch.get_rng_state(), signal.getsignal(signal.SIGINT)
    with torch.no_grad():
        fit(planted[0], epochs=1, threads=1)
        assert not torch.is_grad_enabled()
    assert torch.equal(torch.get_rng_state(), state)
    assert (torch.get_num_threads(), signal.getsignal(signal.SIGINT)) == (3, handler)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("loss", ["softmax", "bpr", "hinge", "bsl", "directau"])
@pytest.mark.parametrize(
    ("users", "items", "left"), [("ab", "xy", ["y"]), ("abb", "xxy", ["y"]), ("aab", "xyx", [])], ids=str
)
def test_tiny_logs(users, items, left, loss):
    log = pa.table({"user": list(users), "item": list(items)})
    recommender = lightcf.fit(log, dim=8, loss=loss, max_epochs=2)
    assert recommender.recommend("a")["item"].to_pylist() == left


def test_a_user_with_every_item_is_reported_once(caplog):
    fit(pa.table({"user": list("aaabbc"), "item": list("xyzxyz")}), **SEARCH)
    assert caplog.text.count("every item") == 1


def test_keywords_beat_the_models_own_arguments_and_those_the_preset():
    found = configure(lightcf.LightGCN(layers=1, dim=4), "paper", {"dim": 8, "lr": 0.5}).settings()
    assert [found[name] for name in ("layers", "dim", "loss", "lr", "batch_size")] == [1, 8, "bpr", 0.5, 2048]


def test_scaling_sets_each_items_length_and_keeps_its_direction(planted):
    raw, scaled = (
        lightcf.fit(planted[0], dim=8, epochs=2, length_power=length, popularity_power=popularity).scorer.items
        for length, popularity in ((1, 0), (0, 0.5))
    )
    wanted = raw / np.linalg.norm(raw, axis=1, keepdims=True) * planted[0].matrix.sum(0)[:, None] ** 0.5
    np.testing.assert_allclose(scaled, wanted, rtol=1e-5)


def test_sharpening_takes_a_layer_off_the_users(planted):
    plain, sharp = (
        lightcf.fit(planted[0], dim=8, epochs=2, length_power=1, popularity_power=0, sharpening=share).scorer
        for share in (0, 0.5)
    )
    np.testing.assert_allclose(sharp.users, plain.users - 0.5 * planted[0].normalised @ plain.items, atol=1e-6)


@pytest.mark.parametrize("refit", [None, 0.5])
def test_the_final_phase_starts_afresh_or_goes_on_from_the_best_epoch(planted, refit):
    model = lightcf.fit(planted[0], dim=8, refit=refit)
    search, final = ([epoch for epoch in model.history if epoch["phase"] == phase] for phase in ("search", "final"))
    best = max(search, key=lambda epoch: epoch["validation"]["ndcg@20"])
    assert len(final) == np.ceil(best["epoch"] * (refit or 1))
    assert (model.about["epochs"], model.about["steps"]) == (
        final[-1]["epoch"],
        final[-1]["steps"] + bool(refit) * best["steps"],
    )
    assert (final[0]["loss"]["total"] < search[1]["loss"]["total"]) == bool(refit)


def test_where_only_popularity_matters_validation_finds_that_out():
    liked = np.random.default_rng(0).random((400, 100)) < 0.5 / np.arange(1, 101) ** 0.6
    recommender = lightcf.fit(csr_array(liked), dim=8)
    best_epoch = max(epoch["validation"]["ndcg@20"] for epoch in recommender.history if "validation" in epoch)
    assert recommender.about["scaling"]["popularity_power"] > 0.05
    assert recommender.about["validation"]["ndcg@20"] > best_epoch


@pytest.mark.parametrize("setting", [{"validation": 0.3}, {"refit": None}])
def test_settings_of_the_own_holdout_are_refused_with_validation_data(planted, setting):
    with pytest.raises(lightcf.LightcfError, match="no effect with validation data"):
        lightcf.fit(planted[0], valid=planted[1], **setting)
