"""Devices that cannot be used or are too small."""

import pytest
import torch

import lightcf
from lightcf import LightcfError
from lightcf.training import devices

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
