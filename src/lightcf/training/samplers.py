"""The five ways to draw an epoch's training pairs."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lightcf.errors import LightcfError
from lightcf.kernels import sampling
from lightcf.kernels.threads import spread
from lightcf.training.settings import Training

# The caps of LightGCL's and HCCF's authors.
EPOCH_USERS = {"user-batch": 30_000, "user-batch-replace": 10_000}
SMALLEST_BATCH = 256  # below this a step is all overhead


class Epoch(NamedTuple):
    """Step n trains on the pairs from `cuts[n]` to `cuts[n + 1]`."""

    users: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray  # empty, unless asked for
    cuts: np.ndarray


class Sampler:
    """Draws from `matrix`, whose values weight the positives. A negative is any item outside the user's row."""

    def __init__(self, matrix: csr_array, settings: Training, *, negatives: bool) -> None:
        self._matrix, self._settings, self._negatives = matrix, settings, negatives
        self._missing = matrix.shape[1] - np.diff(matrix.indptr)
        # These keep their edges in the graph, but have no negative to be trained against.
        self.full_users = self._missing == 0
        if not np.diff(matrix.indptr)[~self.full_users].any():
            raise LightcfError("Every user has every item, so there is nothing to learn or to recommend.")
        share = max(SMALLEST_BATCH, math.ceil(matrix.nnz / settings.steps_per_epoch))
        self._batch_size = settings.batch_size or share

    def draw(self, rng: np.random.Generator) -> Epoch:
        starts, items = self._pool(rng)
        sizes = np.diff(starts) * ~self.full_users
        active = np.flatnonzero(sizes).astype(np.int32)
        name = self._settings.sampler
        if name in EPOCH_USERS:
            users, cuts = self._user_batches(rng, active, sizes)
        else:
            pairs = int(sizes.sum())
            if name == "user-uniform":
                users = rng.choice(active, pairs)
            elif name == "user-balanced":
                users = rng.permutation(active.repeat(pairs // len(active)))
            else:
                users, positives = _shuffled_pairs(rng, starts, items, self.full_users)
            cuts = np.append(np.arange(0, len(users), self._batch_size), len(users))
        if name != "interaction":
            positives = self._ranks(rng, users, sizes)
            spread(sampling.owned_items, len(users), starts, items, users, positives, work=64 * len(users))
        negatives = users[:0]
        if self._negatives:
            negatives, own = self._ranks(rng, users, self._missing), (self._matrix.indptr, self._matrix.indices)
            spread(sampling.missing_items, len(users), *own, users, negatives, work=64 * len(users))
        return Epoch(users, positives, negatives, cuts)

    def _pool(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The rows that positives come from: each pair as often, on average, as its weight over the mean weight."""
        matrix = self._matrix
        if matrix.data.min() == matrix.data.max():
            return matrix.indptr, matrix.indices
        weights = matrix.data * ~self.full_users.repeat(np.diff(matrix.indptr))
        # One random offset along the running total keeps the number of pairs fixed.
        total = np.append(0, weights.cumsum(dtype=np.float64))
        ends = (total * (np.count_nonzero(weights) / total[-1]) + rng.random()).astype(np.int32)
        return ends[matrix.indptr], matrix.indices.repeat(np.diff(ends))

    def _user_batches(
        self, rng: np.random.Generator, active: np.ndarray, sizes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        settings = self._settings
        chosen = rng.permutation(active)[: settings.epoch_users or EPOCH_USERS[settings.sampler]]
        counts = np.minimum(sizes[chosen], min(settings.per_user, self._matrix.nnz))
        if self._negatives and settings.sampler == "user-batch":
            counts = np.minimum(counts, self._missing[chosen])
        ends = np.append(0, counts.cumsum())
        return chosen.repeat(counts), np.append(ends[: -1 : settings.batch_users], ends[-1])

    def _ranks(self, rng: np.random.Generator, users: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """For each entry of `users`, a rank below that user's size."""
        key, ranks = int(rng.integers(2**63)), np.empty_like(users)
        if self._settings.sampler == "user-batch":
            sampling.ranks_without_replacement(key, sizes, users, np.arange(sizes.max(), dtype=np.int32), ranks)
        else:
            spread(sampling.ranks_with_replacement, len(users), key, sizes, users, ranks, work=16 * len(users))
        return ranks


def _shuffled_pairs(
    rng: np.random.Generator, starts: np.ndarray, items: np.ndarray, skipped: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    pairs = np.column_stack([np.arange(len(skipped), dtype=np.int32).repeat(np.diff(starts)), items])
    if skipped.any():
        pairs = pairs[~skipped[pairs[:, 0]]]
    rng.shuffle(pairs.view(np.int64).reshape(-1))  # as one number a pair moves in a single access
    return pairs[:, 0].copy(), pairs[:, 1].copy()
