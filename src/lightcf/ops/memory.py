"""Where tensors meet the kernels: which path they take, and memory for the results."""

import math
import weakref
from collections import defaultdict

import numpy as np
import torch
from torch import Tensor

from lightcf.kernels.simd import aligned, lanes

COMPILED_DEVICES = ("cpu",)
SMALL = 1 << 15  # floats; the allocator reuses blocks below this by itself

_spare: defaultdict[int, list[np.ndarray]] = defaultdict(list)


def compiled(x: Tensor) -> bool:
    """Whether operations on this tensor take the Numba kernels, as opposed to portable PyTorch."""
    return x.device.type in COMPILED_DEVICES and x.dtype in (torch.float32, torch.int32)


def array(x: Tensor) -> np.ndarray:
    """Return a CPU tensor as a contiguous NumPy array, with no copy if it is contiguous."""
    return x.detach().contiguous().numpy()


def vectors(x: Tensor) -> np.ndarray:
    """Return a table with each row viewed as one SIMD vector, as the kernels take it."""
    return lanes(array(x))


def checked(rows: Tensor, size: int) -> Tensor:
    """Return `rows` as int32, or raise `IndexError` if any is outside a table of `size`. Kernels check no bounds."""
    index = array(rows)
    if len(index) and not 0 <= index.min() <= index.max() < size:
        raise IndexError(f"rows {index.min()} to {index.max()} are not all in a table of {size} rows")
    return rows.int()


def empty(*shape: int) -> Tensor:
    """Return an uninitialised float32 tensor. Large ones reuse freed memory: page faults cost as much as a product."""
    size = math.prod(shape)
    if size < SMALL:
        return torch.empty(shape, dtype=torch.float32)
    grain = 1 << (size.bit_length() - 3)  # batches differ a little in size and should share blocks
    capacity = -(-size // grain) * grain
    spare = _spare[capacity]
    try:
        block = spare.pop()
    except IndexError:
        block = aligned(capacity)
    view = block[:size].reshape(shape)
    weakref.finalize(view, spare.append, block)
    return torch.from_numpy(view)


def release() -> None:
    """Give the spare memory back."""
    _spare.clear()
