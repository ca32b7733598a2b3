"""The distinct nodes of a batch."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lightcf.kernels import distinct as kernels
from lightcf.ops.memory import array, checked, compiled


class Distinct(NamedTuple):
    """The distinct entries of a vector of row numbers.

    Off the CPU, shapes must not depend on the data, so repeats with a count of 0 fill `values` up to the most that
    there could be. Weigh any sum over `values` by `counts`, or by `counts > 0`.

    Attributes:
        values: The distinct row numbers, in no promised order.
        counts: How often each occurs, as floats.
        inverse: For each entry of the original vector, its place in `values`.
        slots: For each row of the table, its place in `values`, or -1.
    """

    values: Tensor
    counts: Tensor
    inverse: Tensor
    slots: Tensor  # for every row of the table, its place in `values`, or -1


def distinct(index: Tensor, size: int, most: int | None = None) -> Distinct:
    """Return the distinct entries of `index`, a vector of row numbers below `size`.

    `most` is a promise that there are no more of them than that, which saves work off the CPU.
    """
    index = index.int()
    if compiled(index):
        room = min(len(index), size) + 1
        values, counts = np.empty(room, np.int32), np.empty(room, np.float32)
        inverse, slots = torch.empty_like(index), index.new_zeros(size)
        found = kernels.distinct(array(checked(index, size)), slots.numpy(), values, counts, inverse.numpy())
        return Distinct(torch.from_numpy(values[:found]), torch.from_numpy(counts[:found]), inverse, slots)
    present = index.new_zeros(size).scatter_(0, index.long(), 1)
    slots = present.cumsum(0, dtype=index.dtype) * present - 1
    inverse, room = slots.index_select(0, index), min(len(index), size, most or size)
    ones = torch.ones(len(index), device=index.device)
    totals = ones.new_zeros(room).index_add_(0, inverse, ones)
    return Distinct(index[:room].scatter(0, inverse.long(), index), totals, inverse, slots)
