"""What a model with a catalogue says where it has no answer, and caps on paths."""

import pytest

import lightcf
from lightcf import LightcfError
from lightcf.cli import run

LOG = {"user": list("uuuvvvwww"), "item": list("abxacrbcd"), "rating": [5, 5, 5, 5, 5, 5, 5, 5, 1]}
ITEMS = {"item": list("abcn"), "path": ["Shop > Cups", "Shop > Cups", "Shop > Pens", "Shop > Pens"]}


@pytest.fixture(scope="module")
def data():
    return lightcf.read(LOG, min_rating=4, items=lightcf.read_catalogue(ITEMS, kinds={"path": "tags"}))


@pytest.fixture(scope="module")
def model(data):
    return lightcf.fit(data, "itemknn")


@pytest.mark.parametrize("question", ["similar", "audience"])
def test_an_item_with_no_answer_gets_the_reason(data, question):
    model = lightcf.update(lightcf.fit(data, "popularity"), remove_items=["r"])
    for item, reason in {"r": "was retired", "d": "never liked", "n": "is new", "z": "look like"}.items():
        with pytest.raises(LightcfError, match=reason):
            getattr(model, question)(item)


def test_a_model_with_no_vectors_is_named(model):
    with pytest.raises(LightcfError, match="This itemknn model"):
        model.vectors()


def test_the_same_value_as_an_unlisted_item_gets_a_note(model, tmp_path, caplog, capsys):
    assert not len(model.similar("x", where="path"))
    assert "has no 'path' for the item" in caplog.text
    model.save(path := tmp_path / "model.safetensors")
    capsys.readouterr()
    run(["similar", str(path), "--item", "x", "--where", "path"])
    assert capsys.readouterr().err.count("has no 'path' for the item") == 1


def test_a_cap_ignores_the_root_of_a_path(model):
    listed = model.recommend("u", repeats=True, only=list("abcn"), max_per="path=1", columns="path")
    assert sorted(listed["path"].to_pylist()) == [["Shop", "Cups"], ["Shop", "Pens"]]
