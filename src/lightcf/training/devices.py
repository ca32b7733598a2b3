"""Choosing a device, and PyTorch's process-wide state during a run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from threading import RLock

import torch

from lightcf.errors import LightcfError
from lightcf.ops.memory import release

MEMORY_ADVICE = "Lower dim or batch_size, drop rare ids with --min-count, or use cpu."


def find_device(name: str) -> torch.device:
    kind, _, index = name.lower().partition(":")
    if kind not in ("cpu", "cuda", "mps") or not (index or "0").isdecimal():
        raise LightcfError(f"Unknown device {name!r}. Choose from: cpu, cuda, cuda:N, mps.")
    if int(index or 0) >= getattr(torch, kind).device_count():
        raise LightcfError(f"PyTorch finds no device {name!r} here. Use cpu, or install a build of PyTorch for it.")
    if kind == "cpu":
        return torch.device("cpu")
    device = torch.device(kind, int(index or 0))
    try:  # a device is counted even if its driver is too old, this build has no code for it, or its memory is full
        torch.ones(1, device=device).item()
    except (RuntimeError, AssertionError) as error:
        raise LightcfError(f"PyTorch cannot use the device {name!r}: {_cause(error)}. Use cpu, or another.") from None
    return device


def _cause(error: Exception) -> str:
    """The first sentence. The rest is advice on debugging PyTorch."""
    return str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")


def free_on_card(device: torch.device) -> int:
    """Bytes that tensors can still take on a CUDA device, counting those that PyTorch holds in reserve."""
    return torch.cuda.mem_get_info(device)[0] + torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)


def seed_torch(seed: int, device: torch.device) -> None:
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        getattr(torch, device.type).manual_seed(seed)


@cache
def _run_lock(_process: int) -> RLock:
    """Runs in two threads would reseed each other's generator. A forked child has none of its parent's runs."""
    return RLock()


@contextmanager
def torch_for_training(device: torch.device) -> Iterator[None]:
    """Set PyTorch up for training, whatever modes the caller is in, and afterwards leave it as it was."""
    with (
        _run_lock(os.getpid()),
        torch.random.fork_rng([] if device.type == "cpu" else [device.index], device_type=device.type),
        torch.cuda.device(device.index if device.type == "cuda" else -1),
        torch.inference_mode(False),
        torch.enable_grad(),
        torch.autocast(device.type, enabled=False),
        nullcontext() if torch.get_default_device().type == "cpu" else torch.device("cpu"),  # which slows every call
    ):
        threads, dtype = torch.get_num_threads(), torch.get_default_dtype()
        torch.set_num_threads(1)  # its idle OpenMP threads would spin on the cores that the kernels need
        torch.set_default_dtype(torch.float32)
        try:
            yield
        except RuntimeError as error:  # PyTorch's allocator, the driver, Triton and Metal each have their own kind
            if "out of memory" not in str(error):
                raise
            raise LightcfError(f"The device {device} ran out of memory. {MEMORY_ADVICE}") from None
        finally:
            torch.set_num_threads(threads)
            torch.set_default_dtype(dtype)
            release()
