"""The random numbers of one training step, or of one epoch's sampling."""

import math

import numpy as np
import torch
from torch import Tensor

from lightcf.kernels import masks, random, sampling
from lightcf.kernels.threads import parallel_for
from lightcf.ops.memory import array, compiled, empty
from lightcf.ops.rows import masked
from lightcf.ops.sampling import portable_distinct_ranks, portable_ranks


class Draws:
    """Makes random tensors on the device of training. They repeat with the fit's seed, also after a resume.

    Args:
        rng: The source on the CPU. Elsewhere it is PyTorch's generator, which the trainer seeds at every step.
        like: A tensor with the wanted device and precision.
    """

    def __init__(self, rng: np.random.Generator, like: Tensor) -> None:
        self._rng, self._like = rng, like

    def _key(self) -> int:
        return int(self._rng.integers(2**63))

    def uniform(self, *shape: int) -> Tensor:
        """Return a tensor of this shape, uniform in [0, 1)."""
        if not compiled(self._like):
            return torch.rand(shape, dtype=self._like.dtype, device=self._like.device)
        out = empty(*shape)
        parallel_for(random.fill_uniform, out.numel(), self._key(), out.numpy().reshape(-1), work=8 * out.numel())
        return out

    def integers(self, low: int, high: int, count: int) -> Tensor:
        """Return `count` uniform integers from `low` to `high` − 1."""
        if not compiled(self._like):
            return torch.randint(low, high, (count,), dtype=torch.int32, device=self._like.device)
        return torch.from_numpy(self._rng.integers(low, high, count, np.int32))

    def shuffled(self, values: Tensor) -> Tensor:
        """Return a vector's entries in a random order. It may overwrite `values`."""
        if not compiled(self._like):
            return values[torch.randperm(len(values), device=values.device)]
        self._rng.shuffle(values.numpy())
        return values

    def ranks(self, sizes: Tensor, users: Tensor) -> Tensor:
        """Return, for each entry u of `users`, a uniform integer from 0 to `sizes[u]` − 1."""
        if not compiled(self._like):
            return portable_ranks(sizes[users])
        out = torch.empty_like(users)
        arguments = self._key(), array(sizes), array(users), out.numpy()
        parallel_for(sampling.ranks_with_replacement, len(users), *arguments, work=16 * len(users))
        return out

    def distinct_ranks(self, sizes: Tensor, users: Tensor) -> Tensor:
        """Return `ranks` without replacement: consecutive entries of one user get different integers."""
        if not compiled(self._like):
            owners, counts = users.unique_consecutive(return_counts=True)
            return portable_distinct_ranks(sizes[owners], counts)
        out, order = torch.empty_like(users), np.arange(int(sizes.max()), dtype=np.int32)
        sampling.ranks_without_replacement(self._key(), array(sizes), array(users), order, out.numpy())
        return out

    def bernoulli(self, keep: float, *shape: int) -> Tensor:
        """Return a mask of this shape in which each entry is true with probability `keep`."""
        if not compiled(self._like):
            return self.uniform(*shape) < keep
        mask = np.empty(shape, np.bool_)
        parallel_for(masks.bernoulli, mask.size, self._key(), float(keep), mask.reshape(-1), work=8 * mask.size)
        return torch.from_numpy(mask)

    def dropout(self, table: Tensor, keep: float) -> Tensor:
        """Return the table with each entry zeroed with probability 1 − `keep`, and the others divided by `keep`."""
        return masked(table, self.bernoulli(keep, *table.shape), 1 / keep)

    def exact_count(self, kept: int, *shape: int) -> Tensor:
        """Return a mask of this shape with exactly `kept` true entries, chosen uniformly."""
        size = math.prod(shape)
        if not compiled(self._like):
            return torch.randperm(size, device=self._like.device).view(shape) < kept
        mask = np.empty(shape, np.bool_)
        masks.exact_count(self._key(), kept, empty(size).numpy().view(np.int32), mask.reshape(-1))
        return torch.from_numpy(mask)
