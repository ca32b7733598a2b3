"""User-item pairs as parallel arrays: the form in which they are filtered, renumbered and merged."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

type Weighting = Literal["none", "amount", "rating"]


@dataclass(frozen=True)
class Pairs:
    users: np.ndarray
    items: np.ndarray
    weights: np.ndarray | None = None
    times: np.ndarray | None = None

    @classmethod
    def of(cls, matrix: csr_array, times: np.ndarray | None = None) -> Pairs:
        users = np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))
        return cls(users, matrix.indices, matrix.data, times)

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, chosen: np.ndarray) -> Pairs:
        weights, times = (None if column is None else column[chosen] for column in (self.weights, self.times))
        return Pairs(self.users[chosen], self.items[chosen], weights, times)

    def __add__(self, other: Pairs) -> Pairs:
        def joined(first: np.ndarray | None, second: np.ndarray | None, absent: float) -> np.ndarray | None:
            if first is None and second is None:
                return None
            parts = (first, len(self)), (second, len(other))
            return np.concatenate([np.full(size, absent) if part is None else part for part, size in parts])

        return Pairs(
            np.concatenate([self.users, other.users]),
            np.concatenate([self.items, other.items]),
            joined(self.weights, other.weights, 1.0),
            joined(self.times, other.times, np.nan),
        )

    def keys(self) -> np.ndarray:
        """One integer per pair, which sorts by user and then by item."""
        keys = np.left_shift(self.users, 32, dtype=np.int64)
        keys |= self.items
        return keys

    def renumbered(self, user_rows: np.ndarray, item_rows: np.ndarray) -> Pairs:
        """Move each user and item to a new row, dropping the pairs of those sent to -1."""
        moved = replace(self, users=user_rows[self.users], items=item_rows[self.items])
        kept = (moved.users >= 0) & (moved.items >= 0)
        return moved if kept.all() else moved[kept]

    def merged(self, weighting: Weighting) -> Pairs:
        """Sort, and make one of each repeated pair: amounts add up, and the latest rating and time stand."""
        keys, weights, times = self.keys(), None if weighting == "none" else self.weights, self.times
        if weights is None and times is None:
            keys.sort()
        else:
            order = keys.argsort()
            keys = keys[order]
            weights, times = (None if column is None else column[order] for column in (weights, times))
        is_first = np.ones(len(keys), bool)
        np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
        if not is_first.all():
            if weights is not None:
                starts = np.flatnonzero(is_first)
                weights = _latest(weights, times, starts) if weighting == "rating" else _totals(weights, starts)
            if times is not None:
                times = np.fmax.reduceat(times, np.flatnonzero(is_first))
        halves = keys.astype("<i8", copy=False).view("<i4")
        return Pairs(halves[1::2][is_first], halves[::2][is_first], weights, times)

    def matrix(self, shape: tuple[int, int]) -> csr_array:
        """The matrix of pairs that are already sorted and distinct."""
        starts = np.searchsorted(self.users, np.arange(shape[0] + 1, dtype=self.users.dtype)).astype(np.int32)
        values = np.ones(len(self), np.float32) if self.weights is None else self.weights.astype(np.float32)
        return csr_array((values, self.items.astype(np.int32, copy=False), starts), shape=shape)


def _totals(amounts: np.ndarray, starts: np.ndarray) -> np.ndarray:
    totals = np.add.reduceat(amounts, starts, dtype=np.float64)
    # A full refund must net to nothing, although 0.1 + 0.2 - 0.3 does not.
    totals[np.abs(totals) < 1e-7 * np.maximum.reduceat(np.abs(amounts), starts)] = 0
    return totals


def _latest(ratings: np.ndarray, times: np.ndarray | None, starts: np.ndarray) -> np.ndarray:
    """The mean of the ratings that share a pair's latest time, so that the order of rows never decides."""
    counts = np.ones(len(ratings))
    if times is not None:
        latest = np.repeat(np.fmax.reduceat(times, starts), np.diff(starts, append=len(times)))
        counts[(times != latest) & ~np.isnan(latest)] = 0
    return np.add.reduceat(ratings * counts, starts) / np.add.reduceat(counts, starts)
