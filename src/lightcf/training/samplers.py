"""The five ways to draw an epoch's training pairs."""

import math
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import pad

from lightcf.errors import LightcfError
from lightcf.ops import Draws
from lightcf.ops.sampling import missing_items, owned_items
from lightcf.training.settings import Training

# The caps of LightGCL's and HCCF's authors.
EPOCH_USERS = {"user-batch": 30_000, "user-batch-replace": 10_000}
SMALLEST_BATCH = 256  # below this a step is all overhead


class Epoch(NamedTuple):
    """Step n trains on the pairs from `cuts[n]` to `cuts[n + 1]`."""

    users: Tensor
    positives: Tensor
    negatives: Tensor  # empty, unless asked for
    cuts: list[int]


class Sampler:
    """Draws from `matrix`, whose values weight the positives. A negative is any item outside the user's row."""

    def __init__(
        self, matrix: csr_array, settings: Training, *, negatives: bool, device: torch.device | str = "cpu"
    ) -> None:
        self._settings, self._negatives = settings, negatives
        device = "cpu" if torch.device(device).type == "mps" else device  # which has no float64
        self._starts, self._items = (
            torch.as_tensor(part, dtype=torch.int32, device=device) for part in (matrix.indptr, matrix.indices)
        )
        self._missing = matrix.shape[1] - self._starts.diff()
        # These keep their edges in the graph, but have no negative to be trained against.
        self.full_users = self._missing == 0
        if not self._starts.diff()[~self.full_users].any():
            raise LightcfError("Every user has every item, so there is nothing to learn or to recommend.")
        self._weights = None if np.ptp(matrix.data) == 0 else torch.as_tensor(matrix.data, device=device)
        share = max(SMALLEST_BATCH, math.ceil(matrix.nnz / settings.steps_per_epoch))
        self._batch_size = settings.batch_size or share

    def draw(self, rng: np.random.Generator) -> Epoch:
        draws, name = Draws(rng, self._items), self._settings.sampler
        starts, items = self._pool(rng)
        sizes = starts.diff() * ~self.full_users
        active = sizes.nonzero().flatten().int()
        if name in EPOCH_USERS:
            users, cuts = self._user_batches(draws.shuffled(active), sizes)
        else:
            pairs = int(sizes.sum())
            if name == "user-uniform":
                users = active.index_select(0, draws.integers(0, len(active), pairs))
            elif name == "user-balanced":
                users = draws.shuffled(active.repeat_interleave(pairs // len(active)))
            else:
                users, positives = self._shuffled_pairs(draws, starts, items)
            cuts = [*range(0, len(users), self._batch_size), len(users)]
        ranks = draws.distinct_ranks if name == "user-batch" else draws.ranks
        if name != "interaction":
            positives = owned_items(starts, items, users, ranks(sizes, users))
        if not self._negatives:
            return Epoch(users, positives, users[:0], cuts)
        return Epoch(
            users, positives, missing_items(self._starts, self._items, users, ranks(self._missing, users)), cuts
        )

    def _pool(self, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """The rows that positives come from: each pair as often, on average, as its weight over the mean weight."""
        if self._weights is None:
            return self._starts, self._items
        weights = self._weights * ~self.full_users.repeat_interleave(self._starts.diff())
        # One random offset along the running total keeps the number of pairs fixed.
        total = pad(weights, (1, 0)).cumsum(0, dtype=torch.float64)
        ends = total.mul_(weights.count_nonzero() / total[-1]).add_(rng.random()).int()
        return ends[self._starts], self._items.repeat_interleave(ends.diff())

    def _user_batches(self, order: Tensor, sizes: Tensor) -> tuple[Tensor, list[int]]:
        settings = self._settings
        chosen = order[: settings.epoch_users or EPOCH_USERS[settings.sampler]]
        counts = sizes[chosen].clamp(max=min(settings.per_user, len(self._items)))
        if self._negatives and settings.sampler == "user-batch":
            counts = counts.minimum(self._missing[chosen])
        *starts, end = pad(counts, (1, 0)).cumsum(0).tolist()
        return chosen.repeat_interleave(counts), [*starts[:: settings.batch_users], end]

    def _shuffled_pairs(self, draws: Draws, starts: Tensor, items: Tensor) -> tuple[Tensor, Tensor]:
        pairs = torch.stack([torch.repeat_interleave(starts.diff()), items], 1)
        if self.full_users.any():
            pairs = pairs[~self.full_users[pairs[:, 0]]]
        whole = draws.shuffled(pairs.view(torch.int64).flatten())  # as one number a pair moves in a single access
        users, positives = whole.view(torch.int32).view(-1, 2).T.contiguous()
        return users, positives
