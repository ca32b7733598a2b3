"""Files written by released versions must keep opening. Never write these again."""

from pathlib import Path

import pytest

import lightcf


def test_a_version_1_model_opens_whole():
    model = lightcf.load(Path(__file__).parent / "version-1.model")
    lists = model.recommend("d").to_pydict()
    assert (lists["item"], lists["title"]) == (["x", "w"], ["Xylophone", "Wok"])
    assert lists["score"] == pytest.approx([0.00253, -0.04707], abs=1e-5)
    assert model.recommend(history=["w"], k=1)["score"][0].as_py() == pytest.approx(0.02533, abs=1e-5)
    assert (len(model.data), model.data.disliked.nnz, model.data.times.max(), len(model.history)) == (8, 2, 8, 3)
    assert len(lightcf.update(model, {"user": ["e"], "item": ["w"], "rating": [5]}).data) == 9
