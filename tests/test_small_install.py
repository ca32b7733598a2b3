"""What the small install rests on. scripts/rehearse_image.py tries the install itself."""

import json
import re
import runpy
import subprocess
import sys
import urllib.request
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import lightcf
from lightcf.recommender.dummies import dummies

INSTALLER = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "install_small.py"))
PROGRAM = """
import sys
from importlib.machinery import PathFinder

find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in sys.argv else find(name, *rest)
import lightcf
from lightcf.cli import run

try:
    lightcf.fit
except ModuleNotFoundError as error:
    print(*error.__notes__, file=sys.stderr)
assert run(["fit", "unavailable.txt"]) == 2
assert run(["compile", "shop.safetensors"]) == 0
run(["serve", "shop.safetensors", "--port", "0", "--unavailable", "unavailable.txt"])
"""


@pytest.fixture(scope="module")
def shop(short_training):
    data = lightcf.sample_shop(orders=True, catalogue=True)
    # A horizon longer than the log leaves no earlier moment to learn from, which is quick and gives the same arrays.
    return lightcf.fit(data, horizon="2y", progress=False)


def installed_with(requirements):
    """The names of these requirements, and of all that they bring."""
    for each in map(Requirement, requirements):
        if each.marker is None or each.marker.evaluate({"extra": ""}):
            yield canonicalize_name(each.name)
            yield from installed_with(requires(each.name) or ())


def test_serving_needs_only_the_small_set_and_training_names_the_install(shop, monkeypatch):
    small = {"lightcf", *installed_with(INSTALLER["requirements"]().values())}
    owners = packages_distributions()
    hidden = [module for module in owners if small.isdisjoint(map(canonicalize_name, owners[module]))]
    assert {"torch", "duckdb", "pandas"} <= set(hidden)
    shop.save("shop.safetensors")
    Path("unavailable.txt").write_text("Trail running shoes\n")
    monkeypatch.delenv("LIGHTCF_TOKEN", raising=False)
    web = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    with subprocess.Popen([sys.executable, "-c", PROGRAM, *hidden], stderr=subprocess.PIPE, text=True) as server:
        try:
            notes = ""
            while not (url := re.search(r"http://\S+", line := server.stderr.readline())):
                notes += line
                assert line, notes
            assert notes.count("needs torch") == notes.count("run: pip install .") == 2
            event = {"user": "c1", "item": "Road running cap", "time": "2026-01-01T12:00"}
            for path, body in {
                "/recommend?user=c1&where=price%3C50&max_per=category%3D2": None,
                "/recommend": {"history": [{"item": event["item"], "time": event["time"]}]},
                "/events": event,
                "/explain?user=c1&item=Road+running+cap": None,
                "/items?q=running": None,
                "/health": None,
                "/openapi.json": None,
            }.items():
                headers = {"Content-Type": "application/json"}
                request = urllib.request.Request(url[0] + path, body and json.dumps(body).encode(), headers)
                with web.open(request, timeout=60) as answer:
                    assert json.load(answer), path
        finally:
            server.kill()


def test_the_dummies_have_the_array_types_of_the_default_models(shop, planted):
    def kinds(model):
        """Kernels are compiled for the widths of these tables too."""
        return {
            name: (
                values.dtype,
                values.ndim,
                values.shape[1:] * bool(re.search(r"(^|graph.)items|shares|hidden", name)),
            )
            for name, values in model.scorer.arrays().items()
        }

    time_aware, _, _, graph = dummies()
    assert kinds(time_aware).items() <= kinds(shop).items()
    assert kinds(graph).items() <= kinds(lightcf.fit(planted[0], epochs=1, progress=False)).items()
