"""Files written by released versions must keep opening. Never write these again."""

import json
import shutil
from pathlib import Path

import pytest

import lightcf

HERE = Path(__file__).parent
SECOND = HERE / "0.2.0"  # with the logs that its files were made from, and in expected.json what it answered
EXPECTED = json.loads((SECOND / "expected.json").read_text())
PAIRS = [(user, item) for user in range(20) for item in range(12) if (user + item) % 3 == 0 or user * item % 7 == 1]
LOG = {"user": [f"u{user}" for user, _ in PAIRS], "item": [f"i{item}" for _, item in PAIRS]}


def test_a_version_1_model_opens_whole():
    model = lightcf.load(HERE / "version-1.model")
    lists = model.recommend("d").to_pydict()
    assert (lists["item"], lists["title"]) == (["x", "w"], ["Xylophone", "Wok"])
    assert lists["score"] == pytest.approx([0.00253, -0.04707], abs=1e-5)
    assert model.recommend(history=["w"], k=1)["score"][0].as_py() == pytest.approx(0.02533, abs=1e-5)
    assert (len(model.data), model.data.disliked.nnz, model.data.times.max(), len(model.history)) == (8, 2, 8, 3)
    assert len(lightcf.update(model, {"user": ["e"], "item": ["w"], "rating": [5]}).data) == 9


def test_a_version_1_checkpoint_resumes_under_the_defaults_that_it_had():
    shutil.copy(HERE / "lightcf-aa765cf0c614.checkpoint", ".")
    model = lightcf.fit(LOG, dim=4, resume=True)
    assert (model.about["settings"]["layers"], model.about["epochs"], len(model.history)) == (2, 5, 18)
    assert model.history[-1]["loss"]["total"] == pytest.approx(4.9873, abs=1e-3)


def test_a_version_1_study_is_not_run_again():
    shutil.copytree(HERE / "version-1-study", "study")
    plan = {"preset": "paper", "settings": {"dim": 4}, "seeds": 1, "epochs": 2, "baselines": False, "ablations": False}
    rows = lightcf.compare(LOG, ["lightgcn", "lightgcl"], out="study", **plan).rows
    assert [row["seconds"] for row in rows] == [0.010776801998872543, 0.03274107200013532]


@pytest.mark.parametrize("name", sorted(path.stem for path in SECOND.glob("*.model")))
def test_a_model_of_0_2_0_gives_the_same_lists(name):
    model = lightcf.load(SECOND / f"{name}.model")
    for asked in EXPECTED[name]:
        lists = model.recommend(**asked["question"], k=3).to_pydict()
        assert lists["item"] == asked["answer"]["item"]
        assert lists["score"] == pytest.approx(asked["answer"]["score"], rel=1e-4)


def test_a_checkpoint_of_0_2_0_resumes_to_the_same_end():
    shutil.copy(next(SECOND.glob("*.checkpoint")), ".")
    model = lightcf.fit(SECOND / "ratings.csv", dim=4, max_epochs=6, resume=True)
    assert model.about["epochs"] == EXPECTED["checkpoint"]["epochs"]
    assert [line["loss"]["total"] for line in model.history] == pytest.approx(EXPECTED["checkpoint"]["losses"], 1e-4)


def test_a_study_of_0_2_0_is_not_run_again_and_takes_more_seeds():
    shutil.copytree(SECOND / "study", "study")
    plan = {"settings": {"dim": 4}, "seeds": 2, "epochs": 2, "trials": 2, "baselines": False}
    rows = lightcf.compare(SECOND / "ratings.csv", ["lightgcn", "itemknn"], out="study", **plan).rows
    assert (len(rows), [row["seconds"] for row in rows if row["seed"] == 0]) == (4, EXPECTED["study"])
