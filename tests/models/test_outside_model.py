"""The model in docs/extending.md, used as its author would use it."""

import re
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import pytest

import lightcf

GUIDE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)[1]


@pytest.fixture
def gated(tmp_path, monkeypatch):
    (tmp_path / "gated.py").write_text(block("python"))
    monkeypatch.syspath_prepend(tmp_path)
    yield import_module("gated").Gated
    del sys.modules["gated"]


def test_it_learns_and_updates_in_python(gated, planted):
    train, test = planted
    recommender = lightcf.fit(train, gated(dim=8, layers=3), sampler="user-uniform", epochs=25)
    assert recommender.evaluate(test, k=5)["recall@5"] > 0.6
    assert set(recommender.history[0]["loss"]) == {"ranking", "contrast", "total"}
    assert recommender.scorer.weights["gates"].std() > 0
    lightcf.update(recommender, remove_users="0", out="model")
    with pytest.raises(lightcf.LightcfError, match="Unknown model 'gated'"):
        lightcf.update(lightcf.load("model"), remove_users="1")
    assert len(lightcf.update(lightcf.load("model"), remove_users="1", model=gated).data.users) == 118


def test_the_commands_find_it_through_its_entry_point(gated, shop, cli):
    ((group, offers),) = tomllib.loads(block("toml"))["project"]["entry-points"].items()
    package = Path("gated-1.0.dist-info")
    package.mkdir()
    (package / "METADATA").write_text("Name: gated\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text(f"[{group}]\ngated = {offers['gated']}\n")
    settings = "--set", "gate_start=1", "--set", "dim=8", "--epochs", 2
    model = cli("fit", "train.csv", "--model", "gated", *settings, "--json").json["out"]
    assert cli("inspect", model, "--json").json["settings"]["gate_start"] == 1
    assert cli("update", model, "test.csv", "--out", "new.safetensors", "--json").json["model"] == "gated"
    assert cli("evaluate", model, "test.csv", "--json").json["metrics"]["recall@20"] > 0
    for command in (
        "recommend --user u1",
        "recommend --history i1",
        "similar --item i1",
        "explain --user u1 --item i2",
    ):
        name, *options = command.split()
        assert len(cli(name, model, *options, "--json").json) > 1


def test_a_setting_named_like_the_trainers_stays_the_models(planted):
    class Sharp(lightcf.LightGCN):
        sharpening: float = 7

    model = lightcf.fit(planted[0], Sharp(sharpening=5), dim=4, epochs=1)
    assert lightcf.update(model, planted[1], model=Sharp).about["settings"]["sharpening"] == 5
