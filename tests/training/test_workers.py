"""Two real workers on loopback, started by torchrun."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lightcf
from lightcf.ops import distributed

LOSSES = ["softmax", "bpr", "hinge", "bsl", "directau"]
COMMON = {"dim": 8, "lr": 0.01, "l2": 1e-3, "edge_dropout": 0.2}
SOFTMAX = COMMON | {"group_size": 64, "negatives": 32}
CASES = {loss: COMMON | {"loss": loss, "epochs": 3} for loss in LOSSES}
CASES["softmax"] |= SOFTMAX
CASES |= {"search": SOFTMAX | {"max_epochs": 4}, "mf": SOFTMAX | {"model": "mf", "epochs": 3}}
CASES["idle"] = CASES["softmax"] | {"group_size": 1024}  # one group, so the second worker has no users

# Starting workers is slow, so one start serves many runs. The last one loses a worker.
WORKER = f"""
import os, signal, lightcf
from lightcf.training import checkpoint
from lightcf.ops import distributed

with distributed.process_group():
    for name, settings in {CASES}.items():
        lightcf.fit("train.csv", out=name + ".safetensors", **settings)
    checkpoint.SECONDS_BETWEEN_SAVES = 0

    class Doom(lightcf.Callback):
        def on_step(self, run):
            if run.steps == 6 and distributed.rank == 1:
                print(*run.trainer.optimiser.tensors()["second.table"].shape, file=open("shape.txt", "w"), flush=True)
                os.kill(os.getpid(), signal.SIGKILL)

    lightcf.fit("train.csv", callbacks=[Doom()], **{CASES["search"]})
"""


def torchrun(*arguments):
    launch = "--nproc-per-node=2 --rdzv-backend=c10d --rdzv-endpoint=127.0.0.1:0 --local-addr=127.0.0.1"
    command = [sys.executable, "-m", "torch.distributed.run", *launch.split(), *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def assert_as_alone(file, settings):
    shared, alone = lightcf.load(file), lightcf.fit("train.csv", **settings)
    for name, values in alone.scorer.arrays().items():
        np.testing.assert_allclose(shared.scorer.arrays()[name], values, atol=2e-4)
    assert [line["loss"] for line in shared.history] == [pytest.approx(line["loss"], 1e-4) for line in alone.history]
    assert shared.history[-1]["gradient_norm"] == pytest.approx(alone.history[-1]["gradient_norm"], 1e-3)


def test_two_workers_train_the_same_model_and_survive_a_kill(shop):
    Path("worker.py").write_text(WORKER)
    killed = torchrun("worker.py")
    assert "SIGKILL" in killed.stderr, killed.stderr
    assert Path("shape.txt").read_text().split() == ["180", "4"]
    changes = [f"--set={name}={value}" for name, value in CASES["search"].items()]
    resumed = torchrun("-m", "lightcf", "fit", "train.csv", "--resume", "--out=resumed.safetensors", "--json", *changes)
    assert resumed.stdout.count('"train_seconds"') == 1, resumed.stderr
    assert not list(Path().glob("*.checkpoint"))
    for name, settings in (CASES | {"resumed": CASES["search"]}).items():
        assert_as_alone(f"{name}.safetensors", settings)


@pytest.mark.parametrize(
    ("settings", "message"), [({"model": "lightgcl"}, "only lightgcn or mf"), ({"dim": 7}, "multiple of 2")]
)
def test_what_workers_cannot_share_is_refused(planted, settings, message, monkeypatch):
    monkeypatch.setattr(distributed, "size", 2)
    monkeypatch.setattr(distributed, "on_main", lambda function: function())
    with pytest.raises(lightcf.LightcfError, match=message):
        lightcf.fit(planted[0], **settings)
