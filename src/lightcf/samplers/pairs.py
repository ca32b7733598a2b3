"""Samplers whose batches are a number of pairs."""

from typing import ClassVar

import torch
from torch import Tensor

from lightcf.ops import Draws
from lightcf.samplers.base import Sampler
from lightcf.samplers.pool import Pool


class Interaction(Sampler):
    """Every pair once, shuffled."""

    def pairs(self, pool: Pool, draws: Draws) -> tuple[Tensor, Tensor]:
        whole = draws.shuffled(pool.pairs().view(torch.int64).flatten())  # as one number a pair moves in one access
        users, positives = whole.view(torch.int32).view(-1, 2).T.contiguous()
        return users, positives


class UserUniform(Sampler):
    """As many random users as there are pairs, each with a random positive."""

    name: ClassVar[str] = "user-uniform"

    def pairs(self, pool: Pool, draws: Draws) -> tuple[Tensor, Tensor]:
        active = pool.users()
        users = active.index_select(0, draws.integers(0, len(active), len(pool)))
        return users, pool.positives(users, draws.ranks(pool.sizes, users))


class UserBalanced(Sampler):
    """Every user equally often, each time with a random positive."""

    name: ClassVar[str] = "user-balanced"

    def pairs(self, pool: Pool, draws: Draws) -> tuple[Tensor, Tensor]:
        active = pool.users()
        users = draws.shuffled(active.repeat_interleave(len(pool) // len(active)))
        return users, pool.positives(users, draws.ranks(pool.sizes, users))
