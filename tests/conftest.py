"""Fixtures for the whole suite."""

import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
import torch
from hypothesis import HealthCheck, settings

import lightcf
from lightcf.cli import run
from lightcf.fitting.auto import selection
from lightcf.fitting.content import encoding
from lightcf.fitting.temporal import fitting, learning
from lightcf.ops import memory

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("repeatable")

# On tables this small PyTorch's threads gain nothing, and on a busy machine they cost a hundredfold.
torch.set_num_threads(1)

# On any system, this keeps Ray on loopback. Ray reads it once, in whichever test imports it first.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Checkpoints and unnamed models land in the current folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["compiled", "portable", *["cuda"] * torch.cuda.is_available()])
def path(request, monkeypatch):
    """Runs a test on each code path. The value is the device to put tensors on."""
    if request.param == "portable":
        monkeypatch.setattr(memory, "COMPILED_DEVICES", ())
    return "cuda" if request.param == "cuda" else "cpu"


@pytest.fixture(scope="module")
def short_training():
    """The time-aware model takes a fifth of its steps, which is enough for a test's plain patterns."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(learning, "STEPS", 120)
        patch.setattr(fitting, "FIRST_EPOCHS", 3)
        patch.setattr(fitting, "LATER_EPOCHS", 1)
        patch.setattr(encoding, "STEPS", 15)
        yield


@pytest.fixture
def few_candidates(monkeypatch):
    """`auto` tries one model for each kind of scorer. tests/training/test_auto.py also runs it with all."""
    kept = "popularity", "itemknn", "gfcf", "lightgcn", "ease"
    monkeypatch.setattr(selection, "CANDIDATES", {label: selection.CANDIDATES[label] for label in kept})


@pytest.fixture(scope="session")
def planted():
    """Training and test pairs of 120 users and 60 items in six groups. Users like mostly their own group's items."""
    return lightcf.testing.planted()


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.status == 0, self.stderr
        return json.loads(self.stdout)


@pytest.fixture
def cli(capsys):
    """Runs the command in this process: `cli("fit", file, "--epochs", 1)`."""

    def command(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return command


@pytest.fixture
def shop(own_folder, planted):
    """Writes `planted` to train.csv and test.csv, with ids like u7 and i12, and a model of it to shop.safetensors."""
    for name, part in zip(("train.csv", "test.csv"), planted, strict=True):
        rows = (f"u{user},i{item}\n" for user, item in zip(*part.matrix.nonzero(), strict=True))
        Path(name).write_text("user,item\n" + "".join(rows))
    return lightcf.fit("train.csv", dim=8, epochs=2, out="shop.safetensors", progress=False)
