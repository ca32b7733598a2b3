"""The training-free models against their formulas, worked out with dense matrices in float64."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import lightcf
from lightcf.graph.svd import leading_svd
from lightcf.models import MODELS

USERS, ITEMS, RANK = 70, 45, 12


@pytest.fixture(scope="module", params=["binary", "weighted"])
def data(request):
    rng = np.random.default_rng(0)
    liked = rng.random((USERS, ITEMS)) < np.linspace(0.5, 0.08, ITEMS)
    return lightcf.read(csr_array(liked * (rng.integers(1, 9, liked.shape) if request.param == "weighted" else 1.0)))


class Dense:
    def __init__(self, data):
        self.r = data.graph.toarray().astype(float)
        self.degrees, self.one = self.r.sum(0), np.eye(ITEMS)
        scaled = self.r / np.sqrt(self.r.sum(1, keepdims=True) * self.degrees)
        basis = np.linalg.svd(scaled)[2][:RANK].T
        self.p, self.projection = scaled.T @ scaled, basis @ basis.T

    def rescaled(self, matrix, power):
        return self.degrees[:, None] ** -power * matrix * self.degrees**power

    def gfcf(self, low_pass, **_):
        return self.p + low_pass * self.rescaled(self.projection, 0.5)

    def bspm(self, low_pass, time, steps, method, merge, averaged, **_):
        smooth, h = low_pass * self.rescaled(self.projection, 0.5), time / steps
        state = self.p + smooth * (merge == "early")
        for _ in range(steps):
            k1 = -state @ self.p
            k2 = -(state + h / 2 * k1) @ self.p
            k3 = -(state + h / 2 * k2) @ self.p
            k4 = -(state + h * k3) @ self.p
            state = state + (h * k1 if method == "euler" else h / 6 * (k1 + 2 * k2 + 2 * k3 + k4))
        state = state + smooth * (merge == "late")
        return (self.p + state) / 2 if averaged else state

    def chebycf(self, low_pass, order, flatness, degree_power, **_):
        total, terms = low_pass * self.projection, [self.one, self.one - 2 * self.p]
        for k in range(order + 1):
            terms.append(2 * terms[1] @ terms[-1] - terms[-2])
            for j in range(order + 1):
                x = round(np.cos((order - j) * np.pi / order), 3)
                target = round(0.5 - 0.5 * np.sign(x) * abs(x) ** flatness, 3)
                angle = (order + 0.5 - j) * np.pi / (order + 1)
                total = total + (2 if k else 1) / (order + 1) * target * np.cos(k * angle) * terms[k]
        return self.rescaled(total, degree_power)

    def ease(self, l2, **_):
        """Column by column, as the regression that it is."""
        weights = np.zeros((ITEMS, ITEMS))
        for item in range(ITEMS):
            others = np.arange(ITEMS) != item
            x = self.r[:, others]
            weights[others, item] = np.linalg.solve(x.T @ x + l2 * np.eye(ITEMS - 1), x.T @ self.r[:, item])
        return weights

    def itemknn(self, shrink, asymmetry, user_power, **_):
        sizes, shares = np.square(self.r).sum(0), (self.r > 0).sum(1, keepdims=True) ** -user_power
        near = self.r.T @ (shares * self.r) / (sizes[:, None] ** asymmetry * sizes ** (1 - asymmetry) + shrink)
        np.fill_diagonal(near, 0)
        return near


CASES = [
    *(
        (name, {"preset": preset, "rank": RANK})
        for name in ("gfcf", "bspm", "chebycf")
        for preset in MODELS.built_in[name].presets
    ),
    ("bspm", {"preset": "paper", "rank": RANK, "merge": "late", "steps": 3}),
    ("chebycf", {"preset": "paper", "rank": RANK, "order": 23}),
    ("ease", {"l2": 3}),
    ("itemknn", {"neighbours": ITEMS, "shrink": 2, "asymmetry": 0.7, "user_power": 0.4}),
]


def scores(table, rows):
    found = np.full((rows, ITEMS), np.nan)
    found[np.arange(rows).repeat(ITEMS), np.array(table["item"], int)] = table["score"]
    return found


@pytest.mark.parametrize(("name", "settings"), CASES)
def test_every_answer_follows_the_formula(data, name, settings):
    model, dense = lightcf.fit(data, name, **settings), Dense(data)
    weights, everything = getattr(dense, name)(**model.about["settings"]), {"k": ITEMS, "repeats": True}

    def check(found, wanted):
        np.testing.assert_allclose(found, wanted, atol=2e-4 * np.abs(weights).max())

    check(scores(model.recommend(range(USERS), **everything), USERS), dense.r @ weights)
    check(scores(model.recommend(3, **everything), 1), dense.r[[3]] @ weights)
    check(scores(model.recommend(history=[2, 9], **everything), 1)[0], weights[2] + weights[9])
    check(model.similar(4, k=5)["score"], np.sort(np.delete(weights[4], 4))[::-1][:5])
    *parts, own = model.explain(3, 20).to_pylist()
    check(
        [part["contribution"] for part in parts], [(dense.r[3] * weights[:, 20])[int(part["item"])] for part in parts]
    )
    assert own["contribution"] == 0


def test_itemknn_keeps_the_nearest(data):
    model = lightcf.fit(data, "itemknn", preset="paper", neighbours=5)
    near = Dense(data).itemknn(**model.about["settings"])
    np.testing.assert_allclose(np.sort(model.scorer.arrays()["scores"]), np.sort(near)[:, -5:], rtol=1e-5)


def test_ease_is_right_across_its_blocks(data, monkeypatch):
    monkeypatch.setattr("lightcf.models.ease.ROWS", 16)
    np.testing.assert_allclose(
        lightcf.fit(data, "ease", l2=3).scorer.arrays()["matrix"], Dense(data).ease(3), atol=1e-4
    )


def test_ease_refuses_a_large_catalogue_with_the_memory_that_it_needs():
    with pytest.raises(lightcf.LightcfError, match=r"10 GB for 50,000 items"):
        lightcf.fit({"user": np.arange(50_000) % 9, "item": np.arange(50_000)}, "ease")


def test_items_that_a_history_does_not_reach_come_by_popularity():
    model = lightcf.fit({"user": list("1223334"), "item": list("abcbcdc")}, "itemknn", preset="paper")
    assert model.recommend("1").select(["item", "score"]).to_pydict() == {"item": list("cbd"), "score": [0, 0, 0]}


def test_only_open_settings_are_chosen_and_an_update_keeps_them(planted):
    (train, valid), given = planted, {"low_pass": 2, "degree_power": 0}
    model = lightcf.fit(train, "gfcf", valid=valid, **given)
    by_rank = [lightcf.fit(train, "gfcf", rank=rank, **given).evaluate(valid)["ndcg@20"] for rank in (8, 16, 32, 64)]
    assert model.about["settings"]["low_pass"] == 2
    assert model.about["validation"]["ndcg@20"] == pytest.approx(max(by_rank), abs=1e-3)
    assert max(by_rank) > min(by_rank) + 0.05
    assert lightcf.update(model, planted[1]).about["settings"] == model.about["settings"]


@given(st.integers(0, 999), st.sampled_from([(400, 300), (300, 700), (40, 900)]), st.integers(1, 50))
def test_the_svd_is_as_good_as_the_exact_one(seed, shape, rank):
    rng = np.random.default_rng(seed)
    related = np.arange(shape[0])[:, None] % 20 == np.arange(shape[1]) % 20
    matrix = lightcf.read(csr_array(rng.random(shape) < np.where(related, 0.3, 0.01))).normalised
    left, values, right = leading_svd(matrix, rank, seed)
    np.testing.assert_allclose(values, np.linalg.svd(matrix.toarray(), compute_uv=False)[:rank], rtol=0.01)
    np.testing.assert_allclose(right.T @ right, np.eye(len(values)), atol=1e-3)
    np.testing.assert_allclose(matrix.T @ left, right * values, atol=1e-3)


def test_the_svd_leaves_out_directions_that_are_not_there():
    matrix = lightcf.read(csr_array(np.arange(300)[:, None] % 3 == np.arange(400) % 3)).normalised
    np.testing.assert_allclose(leading_svd(matrix, 20, 0).values, [1, 1, 1], rtol=1e-4)
