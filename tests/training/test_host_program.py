"""Training inside a program that has its own ideas: PyTorch's modes, threads and forks."""

import os
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

import psutil
import pytest
import torch

import lightcf
from lightcf.util import machine


@contextmanager
def float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


MODES = {
    "inference": torch.inference_mode,
    "no_grad": torch.no_grad,
    "autocast": partial(torch.autocast, "cpu"),
    "device": partial(torch.device, "meta"),
    "float64": float64,
}


@pytest.mark.parametrize("mode", MODES)
def test_the_callers_torch_mode_changes_nothing(planted, mode):
    def results(out):
        fitted = lightcf.fit(planted[0], "lightgcl", dim=8, max_epochs=2)
        study = lightcf.compare(planted[0], "mf", settings={"dim": 8}, seeds=1, epochs=1, baselines=False, out=out)
        return lightcf.update(fitted, planted[1]).recommend("7"), study.rows[0]["ndcg@20"]

    with MODES[mode]():
        found = results("inside")
    assert found == results("outside")


FORKING = """
import os, signal, threading, time
import lightcf
from numba.core.compiler_lock import global_compiler_lock

data, training, forked = lightcf.sample_shop(), threading.Event(), threading.Event()

class Waiting(lightcf.LightGCN):
    def loss_terms(self, net, batch):
        if not training.is_set():
            with global_compiler_lock:
                training.set()
                time.sleep(0.5)
            forked.wait()
        return super().loss_terms(net, batch)

trainer = threading.Thread(target=lambda: lightcf.fit(data, Waiting, dim=8, epochs=1))
trainer.start()
training.wait()
if not (child := os.fork()):
    signal.alarm(100)
    os._exit(lightcf.fit(data, dim=8, epochs=1).recommend("c1", k=7).num_rows)
forked.set()
trainer.join()
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_child_forked_while_another_thread_trains_and_compiles_can_train():
    assert subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True).stdout == "7\n"


def test_free_memory_does_without_the_swap_space_where_that_cannot_be_asked(monkeypatch):
    def swap_memory():
        raise RuntimeError("PdhAddEnglishCounterW failed. Performance counters may be disabled.")

    monkeypatch.setattr(psutil, "swap_memory", swap_memory)
    assert 0 < machine.free_memory() <= psutil.virtual_memory().total
