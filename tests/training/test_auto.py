import signal
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

import lightcf
from lightcf.evaluation.holdout import Holdout
from lightcf.evaluation.search import coordinate_search
from lightcf.fitting.auto import cross_fitting
from lightcf.fitting.auto.candidates import CANDIDATES
from lightcf.fitting.auto.cross_fitting import cross_fitted
from lightcf.scorers.blend import Blend
from lightcf.training.trainer import Trainer


@pytest.fixture(scope="module")
def shop():
    return lightcf.sample_shop().split(0.2, seed=0)


@pytest.fixture(scope="module")
def blend(shop):
    """Two members joined by hand, so that these tests do not depend on what `auto` prefers."""
    train, valid = shop[0].compact().split(0.1, seed=0)
    members = [
        lightcf.fit(train, valid=valid, dim=8, epochs=5),
        lightcf.fit(train, "itemknn", preset="paper", valid=valid),
    ]
    data, scorers = members[0].data, [member.scorer for member in members]
    draft, probe = Blend(data, scorers, None), Holdout.for_validation(valid, data)
    reranker, _ = cross_fitted(*draft.examples(probe.rows), np.zeros(2), probe, 0)
    record = lightcf.FitRecord("auto", epochs=5, members=[member.record for member in members])
    return lightcf.Recommender(data, Blend(data, scorers, reranker), record)


def test_auto_says_what_it_chose_and_is_about_as_good_as_the_best(shop):
    train, test = shop
    model = lightcf.fit(train, "auto")
    tried, reason = model.about["tried"], model.about["reason"]
    *singles, last = tried
    assert (singles + list(model.about["skipped"]), last) == (list(CANDIDATES), "blend")
    assert f"{max(tried[name]['ndcg@20'] for name in singles):.4f}" in reason
    assert len(model.data) == len(train)
    singles = (lightcf.fit(train, name).evaluate(test)["ndcg@20"] for name in ("lightgcn", "chebycf"))
    assert model.evaluate(test)["ndcg@20"] > 0.98 * max(singles)


def test_a_large_log_also_gets_wide_vectors_and_every_member_is_complete(planted, monkeypatch):
    monkeypatch.setattr("lightcf.fitting.auto.candidates.WIDE_PAIRS", 500)
    monkeypatch.setattr("lightcf.fitting.auto.selection.NOISE", 1)  # so that the blend is kept
    monkeypatch.setattr("lightcf.fitting.auto.selection.FEWEST_BLENDING_USERS", 1)
    model = lightcf.update(lightcf.fit(planted[0], "auto"), remove_users="0")
    dims = {member["label"]: member["settings"].get("dim") for member in model.about["members"]}
    assert (dims["lightgcn"], dims["lightgcn wide"]) == (128, 256)
    assert {int(item) % 6 for item in model.recommend(history=["0", "6", "12"], k=5)["item"].to_pylist()} == {0}


def test_a_spent_budget_still_gives_a_model(planted):
    model = lightcf.fit(planted[0], "auto", budget=1e-9)
    assert (list(model.about["tried"]), len(model.about["skipped"])) == (["popularity", "itemknn"], len(CANDIDATES) - 2)
    assert "no time for: gfcf, lightgcn" in model.about["warnings"][0]
    assert len(model.recommend("3")) == 10


def interrupted_close(trainer, close=Trainer.end_epoch):
    signal.raise_signal(signal.SIGINT)
    return close(trainer)


def test_auto_resumes_to_the_same_file(planted, few_candidates, monkeypatch):
    lightcf.fit(planted[0], "auto", out="whole.safetensors")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "end_epoch", interrupted_close)
        lightcf.fit(planted[0], "auto")
    lightcf.fit(planted[0], "auto", out="resumed.safetensors", resume=True)
    assert Path("resumed.safetensors").read_bytes() == Path("whole.safetensors").read_bytes()
    assert not list(Path().glob("*.checkpoint"))


def test_auto_leaves_another_runs_checkpoint_alone(planted, few_candidates, monkeypatch):
    train, valid = planted
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "end_epoch", interrupted_close)
        lightcf.fit(train, valid=valid)
    lightcf.fit(train, "auto", valid=valid)
    assert len(list(Path().glob("*.checkpoint"))) == 1


def test_a_blend_has_one_order_whatever_is_asked(blend):
    users = blend.data.users.text[:70].to_pylist()
    whole = blend.recommend(users[5], k=10_000).to_pydict()
    assert whole["score"] == sorted(whole["score"], reverse=True)
    assert blend.recommend(users, k=20)["item"][100:120].to_pylist() == whole["item"][:20]
    assert blend.recommend(users[5], k=10_000, only=whole["item"][::7])["item"].to_pylist() == whole["item"][::7]
    lead = lightcf.Recommender(blend.data, blend.scorer.members[0]).recommend(users[5], k=10_000).to_pydict()
    assert whole["item"][:128] != lead["item"][:128]
    assert whole["item"][128:] == lead["item"][128:]


@pytest.mark.parametrize("place", [0, 140])
def test_a_blend_explains_items_on_and_off_its_shortlist(blend, place):
    user = blend.data.users.text[5].as_py()
    row = blend.recommend(user, k=141).to_pylist()[place]
    *parts, own = blend.explain(user, row["item"])["contribution"].to_pylist()
    assert sum(parts) + own == pytest.approx(row["score"], abs=1e-4)
    assert place or sum(parts) > 0.3 * row["score"]


def test_a_blend_is_saved_and_updated_whole(blend):
    blend.save("blend.safetensors")
    loaded, users = lightcf.load("blend.safetensors"), blend.data.users.text[:9].to_pylist()
    assert loaded.recommend(users).equals(blend.recommend(users))
    liked = blend.data.items.text[:4].to_pylist()
    updated = lightcf.update(loaded, {"user": ["new"] * 4, "item": liked}, remove_users=users[0])
    assert [member.kind for member in updated.scorer.members] == ["vectors", "neighbours"]
    assert updated.recommend([users[0], "new"], k=1)["fallback"].to_pylist() == [True, False]
    assert len(loaded.recommend(history=liked)) == 10


@pytest.mark.parametrize("signal_strength", [0, 2])
def test_the_reranker_finds_a_real_signal_and_is_not_credited_for_noise(signal_strength):
    rng, users = np.random.default_rng(0), 400
    items = np.tile(np.arange(100, dtype=np.int32), (users, 1))
    features = rng.normal(size=(users, 100, 6)).astype(np.float32)
    liked = (signal_strength * features[..., 4] + rng.gumbel(size=items.shape)).argmax(1)
    probe = Holdout(None, np.arange(users), csr_array(np.eye(100)[liked]), np.ones(users, int))
    _, lists = cross_fitted(items, features, np.zeros(2), probe, 0)
    assert probe.means(lists)["recall@20"] == pytest.approx(0.83 if signal_strength else 0.2, abs=0.06)


def test_fixed_weights_are_added_to_what_the_reranker_learns(monkeypatch):
    monkeypatch.setattr(cross_fitting, "STEPS", 5)
    items, features = (
        np.tile(np.arange(30, dtype=np.int32), (40, 1)),
        np.random.default_rng(0).random((40, 30, 6), "f4"),
    )
    probe = Holdout(None, np.arange(40), csr_array(np.eye(30)[np.arange(40) % 30]), np.ones(40, int))
    plain, cautious = (cross_fitted(items, features, np.array([0, weight]), probe, 0)[0] for weight in (0, 0.5))
    np.testing.assert_allclose(cautious(features) - plain(features), 0.5 * features[..., 1], atol=1e-5)


def test_a_search_reaches_the_peak_unless_the_gain_is_within_the_margin():
    def height(at):
        return 100 - (at["x"] - 3) ** 2 - (at["y"] - at["x"] / 3) ** 2

    start, ladders = {"x": 0, "y": 5}, {"x": range(9), "y": range(9)}
    assert coordinate_search(start, ladders, height) == {"x": 3, "y": 1}
    assert coordinate_search(start, ladders, height, margin=0.6) == start
