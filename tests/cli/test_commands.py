import json
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import lightcf

MODEL = "shop.safetensors"
QUICK = ["--set", "dim=8", "--epochs", "2"]


def test_demo_beats_popularity_and_admits_to_being_synthetic(cli, short_training, monkeypatch):
    fit, fitted = lightcf.fit, {}

    def fit_once(data, model=None):  # both forms of the output show the same models
        if model not in fitted:
            fitted[model] = fit(data, model)
        return fitted[model]

    monkeypatch.setattr(lightcf, "fit", fit_once)
    result = cli("demo", "--json")
    metrics = result.json["metrics"]
    assert metrics["lightgcn"]["recall@20"] > 1.5 * metrics["popularity"]["recall@20"]
    assert "synthetic" in result.stderr
    text = cli("demo").stdout
    assert "synthetic" in text
    assert result.json["recommendations"][0]["item"] in text
    assert not list(Path().iterdir())


def test_inspect_counts_distinct_pairs(cli):
    Path("log.csv").write_text("who,what\na,x\na,x\nb,x\nb,y\nb,z\n")
    arguments = "inspect", "log.csv", "--header", "--user-col", "who", "--item-col", 2
    assert cli(*arguments, "--json").json.items() >= {"users": 2, "items": 3, "interactions": 4}.items()
    assert ["interactions", "4"] in map(str.split, cli(*arguments).stdout.splitlines())


def test_inspect_a_model(cli, shop):
    found = cli("inspect", MODEL, "--json").json
    assert (found["model"], found["users"], found["settings"]["dim"]) == ("lightgcn", 120, 8)
    assert found["history"] == shop.history
    assert ["dim", "8"] in map(str.split, cli("inspect", MODEL).stdout.splitlines())


def test_fit_and_evaluate_agree_with_python(cli, shop):
    found = cli("fit", "train.csv", *QUICK, "--test", "test.csv", "--out", "new", "--json").json
    counts = {"users": 120, "items": 60, "interactions": len(shop.data), "epochs": 2, "steps": shop.about["steps"]}
    assert found.items() >= counts.items()
    assert isinstance(found["train_seconds"], float)
    assert Path("new").read_bytes() == Path(MODEL).read_bytes()
    assert found["metrics"] == cli("evaluate", MODEL, "test.csv", "--json").json["metrics"]
    assert found["metrics"] == shop.evaluate("test.csv", k=20)


def test_fit_passes_its_options_on(cli, shop):
    options = ["--model", "mf", "--preset", "paper", "--sampler", "user-balanced", "--seed", 7, "--threads", 1]
    found = cli("fit", "train.csv", *QUICK, *options, "--set", "batch-size=100", "--json").json
    about = lightcf.load(found["out"]).about
    assert "metrics" not in found
    assert (about["model"], about["seed"]) == ("mf", 7)
    assert about["settings"].items() >= {"loss": "bpr", "sampler": "user-balanced", "batch_size": 100}.items()


def test_an_unnamed_model_never_replaces_a_file(cli, shop):
    Path("popularity.safetensors").write_text("mine")
    result = cli("fit", "train.csv", "--model", "popularity")
    assert "popularity-2.safetensors" in result.stdout
    assert len(lightcf.load("popularity-2.safetensors").data) == len(shop.data)
    assert Path("popularity.safetensors").read_text() == "mine"


def test_a_benchmark_folder_with_an_empty_line_and_a_validation_part(cli):
    Path("set").mkdir()
    parts = {"train": "0 1 2\n1 1 2 3\n2 1 2 3 4\n3\n", "valid": "0 3\n", "test": "0 4\n1\n"}
    for name, text in parts.items():
        Path("set", f"{name}.txt").write_text(text)
    found = cli("fit", "set", "--model", "popularity", "-k", 1, "--json").json
    assert (found["interactions"], found["metrics"]["recall@1"]) == (9, 1)  # item 3 is more popular, but masked
    assert cli("evaluate", found["out"], "set", "-k", 1, "--json").json["metrics"] == found["metrics"]


def test_ctrl_c_says_how_to_carry_on(cli, shop, monkeypatch):
    def interrupted(*arguments, loss_terms=lightcf.LightGCN.loss_terms):
        signal.raise_signal(signal.SIGINT)
        return loss_terms(*arguments)

    command = "fit", "train.csv", *QUICK, "--out", "new"
    with monkeypatch.context() as patch:
        patch.setattr(lightcf.LightGCN, "loss_terms", interrupted)
        result = cli(*command)
    assert (result.status, result.stdout, Path("new").exists()) == (130, "", False)
    assert "--resume" in result.stderr
    assert cli(*command, "--resume").status == 0
    assert Path("new").read_bytes() == Path(MODEL).read_bytes()


def test_evaluate_at_several_lengths_counts_strangers(cli, shop):
    Path("later.csv").write_text("user,item\nu0,i1\nu0,novelty\nstranger,i2\n")
    result = cli("evaluate", MODEL, "later.csv", "-k", 5, "-k", 50, "--json")
    names = ["recall", "ndcg", "precision", "hit_rate", "map", "mrr", "coverage"]
    assert result.json["metrics"].keys() >= {f"{name}@{k}" for name in names for k in (5, 50)}
    assert (result.json["test"]["unknown_users"], result.json["test"]["unknown_items"]) == (1, 1)
    assert "counted as misses: 1." in result.stderr


def test_recommend(cli, shop):
    rows = cli("recommend", MODEL, "--user", "u3", "--user", "stranger", "--json").json
    assert list(rows[0]) == ["user", "item", "score", "rank", "fallback"]
    assert rows == shop.recommend(["u3", "stranger"], k=10).to_pylist()
    header, line = map(str.split, cli("recommend", MODEL, "--user", "u3", "-k", 1).stdout.splitlines())
    assert (header, line[:2]) == (list(rows[0]), ["u3", rows[0]["item"]])


def test_recommend_for_all_to_a_file_or_as_one_document(cli, shop, monkeypatch):
    monkeypatch.setattr("lightcf.scorers.ranker.ENTRIES_PER_BLOCK", 100)
    command = "recommend", MODEL, "--all", "-k", 3, "--json"
    assert cli(*command, "--out", "lists.parquet").json["rows"] == 360
    assert pq.read_table("lists.parquet").to_pylist() == cli(*command).json


def test_recommend_from_lists_of_items(cli, shop):
    Path("only.txt").write_text("i1\ni2\ni3\nmystery\n")
    Path("exclude.txt").write_text("i2\n")
    command = "recommend", MODEL, "--user", "stranger", "--json", "--only", "only.txt", "--exclude"
    result = cli(*command, "exclude.txt")
    assert {row["item"] for row in result.json} == {"i1", "i3"}
    assert "'mystery'" in result.stderr
    assert cli(*command, "only.txt").json == []


def test_control_characters_in_ids_stay_text(cli):
    item = "x\x1b[2J\x07\x9b\u202e[bold]y"
    rows = [{"user": "a", "item": "plain"}, {"user": "b", "item": item}]
    Path("log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert cli("fit", "log.jsonl", "--model", "popularity", "--out", MODEL).status == 0
    assert r"x\x1b[2J\x07\x9b\u202e[bold]y" in cli("recommend", MODEL, "--user", "a").stdout
    result = cli("recommend", MODEL, "--user", "a", "--json")
    assert result.json[0]["item"] == item
    assert result.stdout.strip().isprintable()
    assert r"gone\x1b[2J" in cli("inspect", "gone\x1b[2J").stderr


@pytest.mark.parametrize(("argument", "status"), [("--help", 0), ("frobnicate", 2)])
def test_the_program_starts_without_heavy_imports(argument, status):
    command = [sys.executable, "-X", "importtime", "-m", "lightcf", argument]
    result = subprocess.run(command, capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert result.returncode == status
    assert imported & {"typer", "torch", "numba", "numpy", "pyarrow"} == {"typer"}


def test_the_version_is_the_projects(cli):
    declared = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]["version"]
    assert (lightcf.__version__, cli("--version")) == (declared, (0, f"lightcf {declared}\n", ""))
