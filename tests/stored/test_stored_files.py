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


def test_a_checkpoint_of_0_2_0_whose_log_is_now_read_otherwise_names_a_remedy_that_works():
    shutil.copy(next(SECOND.glob("*.checkpoint")), ".")
    header, *rows = (SECOND / "ratings.csv").read_text().splitlines()
    typed = (f"{row},{'view' if number % 2 else 'purchase'}" for number, row in enumerate(rows))
    Path("typed.csv").write_text("\n".join([f"{header},event", *typed]))
    with pytest.raises(lightcf.LightcfError, match=r"Finish the fit with 0\.2.*--event-col none"):
        lightcf.fit("typed.csv", dim=4, max_epochs=6, resume=True)
    model = lightcf.fit(lightcf.read("typed.csv", event="none"), dim=4, max_epochs=6, resume=True)
    assert [line["loss"]["total"] for line in model.history] == pytest.approx(EXPECTED["checkpoint"]["losses"], 1e-4)


def test_a_study_of_0_2_0_is_not_run_again_and_takes_more_seeds():
    shutil.copytree(SECOND / "study", "study")
    plan = {"settings": {"dim": 4}, "seeds": 2, "epochs": 2, "trials": 2, "baselines": False}
    rows = lightcf.compare(SECOND / "ratings.csv", ["lightgcn", "itemknn"], out="study", **plan).rows
    assert (len(rows), [row["seconds"] for row in rows if row["seed"] == 0]) == (4, EXPECTED["study"])


@pytest.mark.parametrize("name", sorted(path.stem for path in SECOND.glob("*.model")))
def test_a_model_of_0_2_0_is_saved_anew_and_updated_with_an_export_that_it_holds(name):
    old = lightcf.load(SECOND / f"{name}.model")
    old.save("anew.model")
    assert list(lightcf.load("anew.model").recommend_all()) == list(old.recommend_all())
    log = SECOND / f"{name.partition('-')[0]}.csv"
    same = lightcf.update(lightcf.load("anew.model"), log)
    assert same.data.fingerprint == old.data.fingerprint
    user, item = old.data.users.text[1].as_py(), old.data.items.text[5].as_py()
    new = lightcf.update(same, {"user": [user, "newcomer"], "item": ["novelty", item], "time": [2e9, 2e9]})
    assert (len(new.data), len(new.data.users)) == (len(old.data) + 2, len(old.data.users) + 1)
    assert (new.data.matrix[:-1, :-1] != old.data.matrix).nnz == 0


def test_a_model_of_0_2_0_finds_the_ids_that_are_now_read_otherwise():
    model = lightcf.load(SECOND / "orders-lightgcn.model")
    assert model.recommend("12341")["item"] == model.recommend("12341.0")["item"]
    assert model.similar("th\u00e9") == model.similar("the\u0301")
    assert model.evaluate(SECOND / "orders.csv").counts["unknown_users"] == 0
    rest = lightcf.update(model, remove_users="12341", remove_items="caf\u00e9").data
    assert ("12341.0" in rest.users, [name for name in rest.items if "caf" in name]) == (False, [])
    assert not lightcf.load(SECOND / "clicks-ease.model").recommend("guest")["fallback"][0].as_py()
