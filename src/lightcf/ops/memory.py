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
    return x.device.type in COMPILED_DEVICES and x.dtype in (torch.float32, torch.int32)


def array(x: Tensor) -> np.ndarray:
    return x.detach().contiguous().numpy()


def vectors(x: Tensor) -> np.ndarray:
    return lanes(array(x))


def checked(rows: Tensor, size: int) -> Tensor:
    """The kernels trust their indexes, and a model written elsewhere may get one wrong."""
    index = array(rows)
    if len(index) and not 0 <= index.min() <= index.max() < size:
        raise IndexError(f"rows {index.min()} to {index.max()} are not all in a table of {size} rows")
    return rows.int()


def empty(*shape: int) -> Tensor:
    """A float32 tensor whose memory is reused once it dies: a fresh table's page faults cost as much as a product."""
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
