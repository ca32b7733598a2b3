"""Devices that cannot be used or are too small."""

import pytest
import torch

import lightcf
from lightcf import LightcfError
from lightcf.fitting import limits
from lightcf.training import devices
from lightcf.training.config import configure

CUDA = torch.device("cuda", 0)


def failing(error):
    def fail(*arguments, **keywords):
        raise error

    return fail


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (RuntimeError("The NVIDIA driver on your system is too old. Please update it."), "is too old"),
        (RuntimeError("CUDA error: no kernel image is available\nFor debugging consider"), "image is available"),
        (AssertionError("Torch not compiled with CUDA enabled"), "CUDA enabled"),
    ],
)
def test_a_device_that_is_counted_but_cannot_be_used_is_refused(monkeypatch, error, cause):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", failing(error))
    with pytest.raises(LightcfError, match=rf"cannot use the device 'cuda': .*{cause}\. Use cpu"):
        devices.find_device("cuda")


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB."), LightcfError),
        (RuntimeError("Triton Error [CUDA]: out of memory"), LightcfError),
        (RuntimeError("something else"), RuntimeError),
    ],
)
def test_running_out_of_memory_in_training_is_one_clear_error(planted, monkeypatch, error, raised):
    monkeypatch.setattr(lightcf.LightGCN, "loss_terms", failing(error))
    with pytest.raises(raised, match=r"ran out of memory\. Lower dim" if raised is LightcfError else "something"):
        lightcf.fit(planted[0], dim=8)


def test_a_job_that_cannot_fit_on_the_card_is_refused_before_it_starts(planted, monkeypatch):
    def needed(**settings):
        return limits.card_bytes(planted[0], configure("lightgcn", settings=settings))

    monkeypatch.setattr("lightcf.fitting.job.find_device", lambda name: CUDA)
    monkeypatch.setattr(limits, "free_on_card", lambda device: needed())
    limits.check_card(planted[0], configure("lightgcn"), CUDA)
    assert needed(dim=8) < needed(batch_size=1) < needed() < needed(batch_size=10**4) == needed(batch_size=10**5)
    with pytest.raises(LightcfError, match=r"needs about 0.01 GB on cuda:0, and 0.00 GB is free there. Lower dim"):
        lightcf.fit(planted[0], dim=1024, device="cuda")
