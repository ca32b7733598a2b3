"""Updates: new data, erased users and retired items."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import lightcf
from lightcf.models import MODELS


def pairs(*rows, **more):
    return pa.table({"user": [row.split()[0] for row in rows], "item": [row.split()[1] for row in rows]} | more)


@pytest.fixture(scope="module")
def old(planted):
    return lightcf.fit(planted[0], dim=8, epochs=24)


def test_new_users_and_items_are_learned_and_the_old_model_stays(old, planted):
    before = {name: values.copy() for name, values in old.scorer.arrays().items()}
    news = [f"fan {item}" for item in (3, 9, 15, 21)] + [f"{user} novelty" for user in range(4, 100, 6)]
    new = lightcf.update(old, pairs(*news))
    assert {int(item) % 6 for item in new.recommend("fan", k=5)["item"].to_pylist()} == {3}
    assert "novelty" in new.recommend("106", k=6)["item"].to_pylist()
    assert new.about["epochs"] == 6
    assert new.evaluate(planted[1])["ndcg@20"] > 0.9 * old.evaluate(planted[1])["ndcg@20"]
    assert all(np.array_equal(values, before[name]) for name, values in old.scorer.arrays().items())
    assert old.recommend("fan")["fallback"][0].as_py()


def test_an_update_starts_from_the_old_weights_of_the_same_ids(old):
    new = lightcf.update(old, remove_users=["0", "50"], remove_items="1", epochs=1)
    kept = old.scorer.items[old.data.items.rows(new.data.items)]
    cosines = (kept * new.scorer.items).sum(1) / np.linalg.norm(kept, axis=1) / np.linalg.norm(new.scorer.items, axis=1)
    assert cosines.min() > 0.9


def test_repeated_updates_keep_their_length(old):
    assert lightcf.update(lightcf.update(old, pairs("a 1")), pairs("b 2")).about["epochs"] == 6


@pytest.mark.parametrize("name", [name for name in MODELS.built_in if name != "temporal"])
def test_every_model_updates_through_its_file(name, planted, cli):
    settings = {"dim": 8, "epochs": 1} if "dim" in MODELS.built_in[name].model_fields else {}
    lightcf.fit(
        planted[0].union(lightcf.read(pairs("erase-me 1", "erase-me Fad"))), name, out="old.safetensors", **settings
    )
    before = Path("old.safetensors").read_bytes()
    for file, text in {"new.csv": "user,item\nnewcomer,1\n", "users.txt": "erase-me\n", "items.txt": "Fad\n"}.items():
        Path(file).write_text(text)
    removals = "--remove-users", "users.txt", "--remove-items", "items.txt"
    result = cli("update", "old.safetensors", "new.csv", *removals, "--out", "new.safetensors", "--json").json
    assert (result["users"], result["items"], result["interactions"]) == (121, 60, len(planted[0]) + 1)
    new = lightcf.load("new.safetensors")
    assert new.recommend(["erase-me", "newcomer"], k=1)["fallback"].to_pylist() == [True, False]
    assert "Fad" not in new.recommend("newcomer", k=100)["item"].to_pylist()
    assert b"erase-me" in before
    assert b"erase-me" not in Path("new.safetensors").read_bytes()
    assert Path("old.safetensors").read_bytes() == before


def test_a_return_in_later_data_nets_off_a_purchase():
    old = lightcf.fit(pairs("u a", "u b", "v a", "v c", quantity=[2, 1, 1, 1]), dim=8, epochs=1)
    new = lightcf.update(old, pairs("u a", quantity=[-2]))
    assert new.explain("u", "c")["item"].to_pylist() == ["b", None]
    assert new.recommend("u")["item"].to_pylist() == ["c"]


def test_validation_pairs_stay_hidden(planted):
    train, valid = planted
    new = lightcf.update(lightcf.fit(train, valid=valid, dim=8, max_epochs=2), remove_users="0", remove_items="0")
    hidden = {str(item) for item in valid.matrix[[7]].indices}
    assert hidden
    assert not hidden & set(new.recommend("7", k=60)["item"].to_pylist())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to update"),
        ({"remove_users": ["007"]}, r"None of the users.*007"),
        ({"remove_users": range(120)}, "No liked pair would be left"),
        ({"data": pairs("01 02", "03 04")}, "02"),
    ],
)
def test_mistakes_are_refused(old, arguments, message):
    with pytest.raises(lightcf.LightcfError, match=message):
        lightcf.update(old, **arguments)


def test_the_old_file_is_never_the_output(old, cli):
    old.save("old.safetensors")
    Path("users.txt").write_text("1\n")
    outcome = cli("update", "old.safetensors", "--remove-users", "users.txt", "--out", "old.safetensors")
    assert (outcome.status, "own input" in outcome.stderr) == (2, True)
