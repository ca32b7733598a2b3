"""The parts in docs/extending.md, installed as a package and used as their author would use them."""

import asyncio
import json
import re
import shlex
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

import lightcf
from lightcf import testing
from lightcf.server import create_app

GUIDE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
MODULES = dict(re.findall(r"```python\n# (\w+)\.py\n(.*?)```", GUIDE, re.DOTALL))
NAMED = {"loss": "squared", "margin": 2, "sampler": "tempered", "power": 0.25, "metric": "rare_hits"}
FLAGS = "--set loss=squared --set margin=2 --set power=0.25 --set dim=8 --metric rare_hits --json"


def block(language):
    return re.search(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)[1]


@pytest.fixture(scope="module")
def guide(tmp_path_factory):
    """All that the page defines, importable but not installed."""
    folder = tmp_path_factory.mktemp("guide")
    for name, code in MODULES.items():
        (folder / f"{name}.py").write_text(code)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield SimpleNamespace({key: value for name in MODULES for key, value in vars(import_module(name)).items()})
    for name in MODULES:
        del sys.modules[name]


@pytest.fixture
def installed(guide, tmp_path, monkeypatch):
    package = tmp_path / "parts-1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: parts\nVersion: 1.0\n")
    with (package / "entry_points.txt").open("w") as file:
        for group, offers in tomllib.loads(block("toml"))["project"]["entry-points"].items():
            print(f"[{group}]", *(f"{name} = {target}" for name, target in offers.items()), sep="\n", file=file)
    monkeypatch.syspath_prepend(tmp_path)
    return package


@pytest.fixture
def parts(guide):
    return {"loss": guide.Squared(margin=2), "sampler": guide.Tempered(power=0.25), "metric": guide.rare_hits}


def assert_served(file, user):
    client = httpx.AsyncClient(transport=httpx.ASGITransport(create_app(file)), base_url="http://localhost")
    answer = asyncio.run(client.get("/recommend", params={"user": user}))
    assert [row["item"] for row in answer.json()] == lightcf.load(file).recommend(user)["item"].to_pylist()


def test_each_example_is_short():
    assert len(MODULES) == GUIDE.count("```python")
    assert max(len(code.splitlines()) for code in MODULES.values()) < 40


def test_the_model_learns(guide, planted):
    recommender = lightcf.fit(planted[0], guide.Gated(dim=8, layers=3), sampler="user-uniform", epochs=25)
    assert recommender.evaluate(planted[1], k=5)["recall@5"] > 0.6
    assert set(recommender.history[0]["loss"]) == {"ranking", "contrast", "total"}
    assert recommender.scorer.weights["gates"].std() > 0


def test_objects_fit_update_and_serve(guide, parts, planted):
    fitted = lightcf.fit(planted[0], guide.Gated(dim=8), max_epochs=3, **parts)
    assert "rare_hits@20" in fitted.record.validation
    assert NAMED.items() <= lightcf.update(fitted, remove_users="0", out="model").record.settings.items()
    classes = {"model": guide.Gated, "loss": guide.Squared, "sampler": guide.Tempered, "metric": guide.rare_hits}
    for missing in classes:
        with pytest.raises(lightcf.LightcfError, match=f"Unknown {missing} '"):
            lightcf.update(lightcf.load("model"), remove_users="1", **classes | {missing: None})
    updated = lightcf.update(lightcf.load("model"), remove_users="1", out="next", **classes)
    assert len(updated.data.users) == 118
    assert NAMED.items() <= updated.record.settings.items()
    assert_served("next", "7")


def test_objects_are_compared_and_tuned(guide, parts, planted):
    options = {"samplers": [parts["sampler"]], "metric": parts["metric"], "max_epochs": 2, "out": "study"}
    models, settings = [guide.Gated, guide.Walks, guide.Nearest], {"loss": parts["loss"], "dim": 8}
    rows = lightcf.compare(planted[0], models, test=planted[1], seeds=1, settings=settings, **options).rows
    scores = {row["model"]: row["rare_hits@20"] for row in rows}
    for model, keywords in zip(models, (parts | {"dim": 8, "max_epochs": 2}, {}, {}), strict=True):
        fitted = lightcf.fit(planted[0], model, **{"metric": parts["metric"]} | keywords)
        assert scores[model.name] == pytest.approx(fitted.evaluate(planted[1], metrics=parts["metric"])["rare_hits@20"])

    found = lightcf.tune(planted[0], guide.Gated, trials=2, settings=settings, **options)
    assert NAMED.items() <= lightcf.fit(planted[0], guide.Gated, **found["settings"]).record.settings.items()
    found = lightcf.tune(planted[0], trials=2, settings=settings | {"loss": guide.Squared}, **options)
    assert "margin" in found["trials"][1]["settings"]


def test_names_fit_update_answer_and_serve(installed, shop, cli):
    options = f"--model gated --sampler tempered --set gate_start=1 --set max_epochs=2 --test test.csv {FLAGS}"
    fitted = cli("fit", "train.csv", *options.split()).json
    assert fitted["metrics"]["rare_hits@20"] > 0
    assert cli("update", fitted["out"], "test.csv", "--out", "new.safetensors", "--json").json["model"] == "gated"
    assert (NAMED | {"gate_start": 1}).items() <= cli("inspect", "new.safetensors", "--json").json["settings"].items()
    assert cli("evaluate", fitted["out"], "test.csv", "--json").json["metrics"]["recall@20"] > 0
    for command in (
        "recommend --user u1",
        "recommend --history i1",
        "similar --item i1",
        "explain --user u1 --item i2",
    ):
        name, *options = command.split()
        assert len(cli(name, fitted["out"], *options, "--json").json) > 1
    assert_served("new.safetensors", "u7")


def test_names_are_compared_and_tuned(installed, shop, cli):
    command = shlex.split(block("sh").splitlines()[1].replace("orders.csv", "train.csv"))[1:]
    assert cli(*command, "--seeds", 1, "--epochs", 1, "--no-baselines", *FLAGS.split()).json["verdict"]
    assert {"gated", "walks", "tempered", "rare_hits@20"} <= set(re.split(r"[,\s]", Path("study/runs.csv").read_text()))
    found = cli("tune", "train.csv", *f"--model gated --sampler tempered --trials 2 --max-epochs 2 {FLAGS}".split())
    assert NAMED.items() <= found.json["settings"].items()


def test_a_part_is_found_again_if_its_entry_point_has_another_name(installed, guide, parts, planted):
    offers = installed / "entry_points.txt"
    offers.write_text(offers.read_text().replace(" = ", "-2 = "))
    lightcf.fit(planted[0], guide.Gated(dim=8), epochs=1, out="model", **parts)
    assert NAMED.items() <= lightcf.update(lightcf.load("model"), planted[1]).record.settings.items()


def test_closed_forms_load_in_a_fresh_process(installed, guide, shop, cli):
    expected = []
    for name in ("walks", "nearest"):
        assert cli("fit", "train.csv", "--model", name, "--out", "first").status == 0
        assert cli("update", "first", "test.csv", "--out", name).status == 0
        expected.append(lightcf.load(name).recommend(["u1", "u2"])["item"].to_pylist())
        assert_served(name, "u1")
    script = f"""
import json, sys, lightcf
sys.path.append({str(Path(guide.__file__).parent)!r})
print(json.dumps([lightcf.load(name).recommend(["u1", "u2"])["item"].to_pylist() for name in ("walks", "nearest")]))
"""
    assert json.loads(subprocess.check_output([sys.executable, "-c", script])) == expected


def test_the_callbacks(guide, planted, capsys):
    history = lightcf.fit(planted[0], dim=8, progress=False, callbacks=[guide.print_loss, guide.StopAt(0.3)]).history
    assert len(capsys.readouterr().out.splitlines()) == len(history)
    *earlier, last = (line["validation"]["ndcg@20"] for line in history if line["phase"] == "search")
    assert max(earlier, default=0) < 0.3 <= last


def as_on_the_page(name, role):
    @pytest.fixture(autouse=True)
    def take_part(self, guide, monkeypatch):
        assert getattr(guide, name).__bases__ == type(self).__bases__
        monkeypatch.setattr(type(self), role, getattr(getattr(guide, name), role), raising=False)

    return take_part


class TestGated(testing.ModelContract):
    each = as_on_the_page("TestGated", "model")


class TestNearest(testing.ClosedFormContract):
    each = as_on_the_page("TestNearest", "model")


class TestSquared(testing.LossContract):
    each = as_on_the_page("TestSquared", "loss")


class TestTempered(testing.SamplerContract):
    each = as_on_the_page("TestTempered", "sampler")


class TestRareHits(testing.MetricContract):
    each = as_on_the_page("TestRareHits", "metric")


def test_a_setting_named_like_the_trainers_stays_the_models(planted):
    class Sharp(lightcf.LightGCN):
        sharpening: float = 7

    model = lightcf.fit(planted[0], Sharp(sharpening=5), dim=4, epochs=1)
    assert lightcf.update(model, planted[1], model=Sharp).about["settings"]["sharpening"] == 5
