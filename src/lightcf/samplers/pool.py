"""The pairs that a sampler draws from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import pad

from lightcf.errors import LightcfError
from lightcf.ops.sampling import missing_items, owned_items


@dataclass(frozen=True, eq=False)
class Pool:
    """The pairs to draw from in one epoch. Users and items are both counted from 0.

    With weights, each pair is in the pool as often, on average, as its weight over the mean weight. A user who has
    every item has no negative, and counts as having no pairs.

    Attributes:
        matrix: The training pairs and their weights, as a SciPy matrix.
        paired_negatives: Whether the loss needs a negative for each pair.
    """

    matrix: csr_array
    paired_negatives: bool
    _liked: tuple[Tensor, Tensor]  # in CSR form
    _rows: tuple[Tensor, Tensor]  # the same, with repeats by weight

    @classmethod
    def of(cls, matrix: csr_array, paired_negatives: bool, device: torch.device | str = "cpu") -> Self:
        """Return the pool in which each pair of `matrix` comes once."""
        device = "cpu" if torch.device(device).type == "mps" else device  # which has no float64
        starts, items = (
            torch.as_tensor(part, dtype=torch.int32, device=device) for part in (matrix.indptr, matrix.indices)
        )
        pool = cls(matrix, paired_negatives, (starts, items), (starts, items))
        if not pool.sizes.any():
            raise LightcfError("Every user has every item, so there is nothing to learn or to recommend.")
        return pool

    def weighted(self, rng: np.random.Generator) -> Self:
        """Return a pool with the pairs repeated by their weights."""
        if np.ptp(self.matrix.data) == 0:
            return self
        starts, items = self._liked
        weights = torch.as_tensor(self.matrix.data, device=items.device)
        weights = weights * (self.missing > 0).repeat_interleave(starts.diff())
        # One random offset along the running total keeps the number of pairs fixed.
        total = pad(weights, (1, 0)).cumsum(0, dtype=torch.float64)
        ends = total.mul_(weights.count_nonzero() / total[-1]).add_(rng.random()).int()
        return replace(self, _rows=(ends[starts], items.repeat_interleave(ends.diff())))

    def __len__(self) -> int:
        return int(self.sizes.sum())

    @cached_property
    def missing(self) -> Tensor:
        """How many items each user lacks."""
        return self.matrix.shape[1] - self._liked[0].diff()

    @cached_property
    def sizes(self) -> Tensor:
        """How many pairs each user has in the pool."""
        return self._rows[0].diff() * (self.missing > 0)

    def users(self) -> Tensor:
        """Return the users who have pairs."""
        return self.sizes.nonzero().flatten().int()

    def pairs(self) -> Tensor:
        """Return every pair, as rows of a user and an item."""
        starts, items = self._rows
        pairs = torch.stack([torch.repeat_interleave(starts.diff()), items], 1)
        return pairs if self.missing.all() else pairs[self.missing[pairs[:, 0]] > 0]

    def positives(self, users: Tensor, ranks: Tensor) -> Tensor:
        """Return each user's item with that rank, from `draws.ranks(pool.sizes, users)`. It may overwrite `ranks`."""
        return owned_items(*self._rows, users, ranks)

    def negatives(self, users: Tensor, ranks: Tensor) -> Tensor:
        """The same among the items that the user lacks, with ranks from `draws.ranks(pool.missing, users)`."""
        return missing_items(*self._liked, users, ranks)
