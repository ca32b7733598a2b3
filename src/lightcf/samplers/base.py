"""What a sampler is."""

import math
from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from lightcf.errors import LightcfError
from lightcf.ops import Draws
from lightcf.samplers.pool import Pool
from lightcf.util.settings import MOST_COUNT, Part

SMALLEST_BATCH = 256  # below this a step is all overhead


class Epoch(NamedTuple):
    """An epoch's pairs. Step n trains on those from `cuts[n]` to `cuts[n + 1]`."""

    users: Tensor
    positives: Tensor
    negatives: Tensor  # empty, unless the loss needs one for each pair
    cuts: list[int]


class Sampler(Part):
    """Draws each epoch's training pairs. Subclass it with any settings as fields, and write `pairs`.

    Attributes:
        search_space: The settings that `tune` searches: a tuple is a range on a log scale, and a list a choice.
    """

    search_space: ClassVar[dict[str, Any]] = {}

    batch_size: int | None = Field(
        None, ge=1, le=MOST_COUNT, description="Pairs a step; none to follow `steps_per_epoch`."
    )
    steps_per_epoch: int = Field(8, ge=1, le=MOST_COUNT, description="Makes a batch this share of the pairs.")

    @abstractmethod
    def pairs(self, pool: Pool, draws: Draws) -> tuple[Tensor, Tensor]:
        """Return the user and the positive item of each of an epoch's pairs, in the order of training."""

    def negatives(self, pool: Pool, draws: Draws, users: Tensor) -> Tensor:
        """Return an item that each of `users` lacks. By default it is uniform among those."""
        return pool.negatives(users, draws.ranks(pool.missing, users))

    def cuts(self, pool: Pool, users: Tensor) -> list[int]:
        """Return where each step starts among the pairs, and where the last ends."""
        return [*range(0, len(users), self.pairs_per_step(pool.matrix.nnz)), len(users)]

    def pairs_per_step(self, pairs: int) -> int:
        """Return the batch size for so many training pairs."""
        return self.batch_size or max(SMALLEST_BATCH, math.ceil(pairs / self.steps_per_epoch))

    def draw(self, pool: Pool, rng: np.random.Generator) -> Epoch:
        """Return a whole epoch."""
        pool, draws = pool.weighted(rng), Draws(rng, pool.sizes)
        users, positives = (nodes.to(pool.sizes.device, torch.int32) for nodes in self.pairs(pool, draws))
        self._check(users, "users", len(users), pool.matrix.shape[0])
        self._check(positives, "positives", len(users), pool.matrix.shape[1])
        negatives = users[:0]
        if pool.paired_negatives:
            negatives = self.negatives(pool, draws, users).to(users)
            self._check(negatives, "negatives", len(users), pool.matrix.shape[1])
        return Epoch(users, positives, negatives, self.cuts(pool, users))

    def unused(self) -> dict[str, str]:
        return {} if self.batch_size is None else {"steps_per_epoch": "with a batch_size"}

    def _check(self, nodes: Tensor, role: str, count: int, size: int) -> None:
        if not count or nodes.shape != (count,) or not 0 <= nodes.min() <= nodes.max() < size:
            raise LightcfError(f"The {role} from the sampler {self.name} must be one number below {size:,} a pair.")
