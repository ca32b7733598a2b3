"""`lightcf compare` and `lightcf tune`, and study files."""

import csv
import json
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

STUDIES = Path(__file__).parents[2] / "studies"


def test_flags(shop, cli):
    flags = "--models lightgcn,lightgcl-original --samplers user-uniform --seeds 2 --epochs 2 --no-ablations --out out"
    changes = "--preset paper --set dim=8 --set lightgcl-original.dim=4"
    outcome = cli("compare", "train.csv", "--test", "test.csv", *flags.split(), *changes.split(), "--json")
    assert outcome.stderr.index("Left to do: 8 runs") < outcome.stderr.index("1/8")
    rows = list(csv.DictReader(Path("out/runs.csv").read_text().splitlines()))
    assert [float(row["recall@20"]) for row in rows] == [run["recall@20"] for run in outcome.json["runs"]]
    settings = {row["model"]: json.loads(row["settings"]) for row in rows}
    assert {model: (each.get("dim"), each.get("loss")) for model, each in settings.items()} == {
        "lightgcn": (8, "bpr"),
        "lightgcl-original": (4, "hinge"),
        "mf": (8, "softmax"),
        "popularity": (None, None),
    }


def test_flags_override_a_study_file(shop, cli):
    Path("plans").mkdir()
    Path("plans/a.toml").write_text(
        'data = "../train.csv"\nseeds = 4\nepochs = 1\nbaselines = false\nsettings = { dim = 4, lr = 0.5 }\n'
        '[models]\ndeep = { model = "lightgcn", layers = 4 }\nmf = {}\n'
    )
    flags = "--study plans/a.toml --models deep --seeds 1 --set lr=0.25 --out out --json"
    (run,) = cli("compare", *flags.split()).json["runs"]
    assert {"layers": 4, "dim": 4, "lr": 0.25}.items() <= json.loads(run["settings"]).items()


@pytest.mark.parametrize(("name", "models", "seeds"), [("lastfm", 7, 5), ("sparse-yelp", 7, 3)])
def test_the_audit_files_are_valid(shop, cli, name, models, seeds):
    left = cli("compare", "train.csv", "--study", STUDIES / f"{name}.toml", "--estimate", "--out", "out", "--json").json
    assert left["runs"] == (models * 4 + 1) * seeds
    assert not Path("out").exists()


def test_tune_prints_a_command_that_works(shop, cli):
    flags = "--model lightgcl --trials 2 --epochs 2 --set dim=8 --user-col item --item-col user --header"
    printed = cli("tune", "train.csv", *flags.split()).stdout
    command = shlex.split(printed.partition("lightcf ")[2].replace("DATA", "train.csv"))
    assert {"model": "lightgcl", "users": 60}.items() <= cli(*command, "--json").json.items()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compare train.csv", "Name the models"),
        ("compare --models mf", "Give the data"),
        ("compare train.csv --models lightgnc", "Did you mean 'lightgcn'"),
        ("compare train.csv --models mf,mf", "two models have one name"),
        ("compare train.csv --models mf --samplers users", "user-uniform"),
        ("compare train.csv --models mf --seeds 0", "seeds"),
        ("compare train.csv --models mf --set dimm=3", "Did you mean 'dim'"),
        ("compare train.csv --models mf --set hccf.dim=3", "Unknown setting 'hccf.dim'"),
        ("compare train.csv --models mf --set epochs=3", "the study's epochs"),
        ("compare train.csv --models mf --epochs 5 --max-epochs 2", "less than"),
        ("compare train.csv --models mf --device tpu", "Unknown device"),
        ("compare train.csv --models mf --out test.csv", "Cannot create"),
        ("compare train.csv --models mf --ray local", "running Ray cluster" if find_spec("ray") else "needs Ray"),
        ("compare train.csv --study train.csv", "Cannot read the study file"),
        ("compare train.csv --models mf,ease --set max_items=9", "max_items is 9"),
        ("compare train.csv --models ease --preset paper:gowalla", "Unknown ease preset"),
        ("compare train.csv --models ease --no-baselines --set dim=8", "Unknown setting 'dim'"),
        ("tune train.csv --model ease", "lightcf fit DATA --model ease"),
        ("tune train.csv --model auto", "for trained models"),
        ("tune train.csv --trials 0", "trials must be"),
    ],
)
def test_mistakes(shop, cli, command, message):
    name, *options = command.split()
    outcome = cli(name, "--out", "out", *options)
    assert (outcome.status, outcome.stdout) == (2, "")
    assert message in outcome.stderr
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[models]\nmf = { preset = ["paper"] }', "a preset is a name"),
        ('models = "mf"\nread = { usr = "user" }', "Did you mean 'user'"),
        ('models = "mf"\nread = { min_count = "many" }', "min_count='many'"),
        ('[[models]]\nmodel = "mf"', "need labels"),
        ('models = "mf"\nseed = 2', "Did you mean 'seeds'"),
    ],
)
def test_mistakes_in_a_study_file(shop, cli, text, message):
    Path("a.toml").write_text(text)
    outcome = cli("compare", "train.csv", "--study", "a.toml", "--out", "out")
    assert (outcome.status, outcome.stdout) == (2, "")
    assert message in outcome.stderr


def test_a_missing_extra_names_its_install_command():
    script = "import sys; sys.modules['optuna'] = None; from lightcf.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "tune", "a.csv"], capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert 'pip install ".[study]"' in done.stderr


@pytest.mark.parametrize(("latest", "remedy"), [((3, 13), "no build for Python 3."), ((4, 0), 'pip install ".[ray]"')])
def test_without_ray_the_message_says_how_to_get_it_or_why_not(cli, shop, monkeypatch, latest, remedy):
    monkeypatch.setattr("lightcf.study.workers.find_spec", lambda name: None)
    monkeypatch.setattr("lightcf.study.workers.RAY_PYTHON", latest)
    status, _, message = cli("compare", "train.csv", "--models", "mf", "--out", "out", "--ray", "127.0.0.1:1")
    assert status == 2 and remedy in message
