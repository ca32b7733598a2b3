"""Making lists that obey rules, from any scorer. All ids are row numbers."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from lightcf.data import Interactions
from lightcf.kernels.choosing import choose, fill
from lightcf.scorers.base import Scorer
from lightcf.scorers.boost import Boost
from lightcf.scorers.query import Filter, Query, Ranked, stacked

WINDOW = 3  # a list is first chosen from this many times its length
DEEPER = 8  # times as many follow, where caps leave it short
ENTRIES = 1 << 20  # of the pools held at a time
NO_VECTORS = np.empty((0, 0), np.float32)

# `Scorer.pool` for some rows of a query: it takes those, k, the depth and their filter.
type Search = Callable[[slice | np.ndarray, int, int, Filter], Ranked]


class Caps:
    """How many items of each group a list may hold.

    Attributes:
        members: A row for each item, which marks its groups.
        limits: A number for each group.
        reach: How many times its length of a ranking fills most lists. It changes their cost, never their items.
    """

    def __init__(self, members: csr_array, limits: np.ndarray) -> None:
        self.members, self.limits = members, limits.astype(np.int32)
        self.arrays = members.indptr, members.indices, self.limits
        self.reach: float = WINDOW

    @classmethod
    def none(cls, items: int) -> Self:
        return cls(csr_array((items, 0), dtype=np.int32), np.zeros(0))

    def learn(self, short: float) -> None:
        """Adjust the reach to the share of lists that it left short, aiming at a third."""
        self.reach = min(max(self.reach * (0.95 + 0.15 * short), WINDOW), WINDOW * DEEPER * 2 / 3)

    def full(self, lists: np.ndarray) -> dict[tuple[int, ...], list[int]]:
        """Return the rows of the lists, sorted by which groups they have no room for."""
        owners, places = (lists >= 0).nonzero()
        shape = len(lists), self.members.shape[0]
        counts = csr_array((np.ones(len(owners), np.int32), (owners, lists[owners, places])), shape) @ self.members
        counts.data = counts.data >= self.limits[counts.indices]
        counts.eliminate_zeros()
        counts.sort_indices()
        rows: dict[tuple[int, ...], list[int]] = {}
        for row, groups in enumerate(np.split(counts.indices, counts.indptr[1:-1])):
            rows.setdefault(tuple(groups.tolist()), []).append(row)
        return rows

    def outside(self, groups: tuple[int, ...]) -> np.ndarray:
        """Mark the items that are in none of these groups."""
        return self.members @ np.bincount(groups, minlength=len(self.limits)).astype(np.int32) == 0


class Rules(NamedTuple):
    """What a list must obey.

    Attributes:
        allowed: A boolean for each item. It is the mask for the filter that `top_k` is given.
        boost: Changes the scores.
        caps: Limit the items of a group. With `diversity` they must be given, if only as `Caps.none`.
        diversity: How much likeness to an earlier item of the list counts against an item, from 0 to 1.
        vectors: Their cosines are that likeness.
    """

    allowed: np.ndarray
    boost: Boost | None = None
    caps: Caps | None = None
    diversity: float = 0.0
    vectors: np.ndarray = NO_VECTORS

    def top_k(self, scorer: Scorer, query: Query, k: int, keep: Filter) -> Ranked:
        """Return what `scorer.top_k` does, under the rules."""
        if self.caps is None:
            return scorer.top_k(query, k, keep) if self.boost is None else scorer.pool(query, k, k, keep, self.boost)

        def search(rows: slice | np.ndarray, k: int, depth: int, keep: Filter) -> Ranked:
            return scorer.pool(query if len(query) == 1 else query[rows], k, depth, keep, self.boost)

        return self._choose(search, k, scorer.spare if len(self.caps.limits) else 0, keep)

    def similar(self, scorer: Scorer, data: Interactions, item: np.ndarray, k: int) -> Ranked:
        """Return what `scorer.similar` does for the one row in `item`, under the rules."""
        keep = Filter.for_one(item, self.allowed)
        if type(scorer).similar is Scorer.similar:  # which then needs one table of scores, whatever the boosts
            return self.top_k(scorer, Query.of_history(data, item), k, keep)

        def search(rows: slice | np.ndarray, k: int, depth: int, keep: Filter) -> Ranked:
            if self.boost is None:
                return scorer.similar(data, int(item[0]), depth, keep)
            return self.boost.merged(lambda group: scorer.similar(data, int(item[0]), depth, group), keep, False)

        return search(slice(None), k, k, keep) if self.caps is None else self._choose(search, k, 0, keep)

    def _choose(self, search: Search, k: int, spare: int, keep: Filter) -> Ranked:
        assert self.caps is not None
        count, k = len(keep.spans), min(k, len(keep.allowed))
        depth = min(max(WINDOW * k, spare) if spare else int(self.caps.reach * k), len(keep.allowed))
        size, parts = max(1, ENTRIES // (DEEPER * WINDOW * k)), []
        for first in range(0, count, size):
            rows = slice(first, first + size)
            pool = search(rows, k, depth, keep if count <= size else keep._replace(spans=keep.spans[rows]))
            items, scores, short = choose(*pool, k, WINDOW * k, self.diversity, self.vectors, *self.caps.arrays)
            self.caps.learn(len(short) / len(items))
            if len(short):
                items[short], scores[short] = self._completed(search, first + short, keep, items[short], scores[short])
            if count <= size:
                return items, scores
            parts.append((items, scores))
        return stacked(parts, k)

    def _completed(
        self, search: Search, people: np.ndarray, keep: Filter, items: np.ndarray, scores: np.ndarray
    ) -> Ranked:
        """Fill the lists that caps left short: from a deeper pool, and then from the groups that still have room."""
        caps, k = self.caps, items.shape[1]
        assert caps is not None

        def extended(rows: np.ndarray, least: int, allowed: np.ndarray) -> np.ndarray:
            pool = search(people[rows], least, WINDOW * least, Filter(keep.spans[people[rows]], keep.seen, allowed))
            lists = items[rows], scores[rows]
            unfinished = fill(*pool, least, caps.arrays, *lists)
            items[rows], scores[rows] = lists
            return rows[unfinished]

        rows = extended(np.arange(len(people)), DEEPER * k, keep.allowed)
        while len(rows):  # each turn adds an item to a list, or ends it
            alike = caps.full(items[rows]).items()
            rows = np.concatenate([extended(rows[some], k, keep.allowed & caps.outside(full)) for full, some in alike])
        if self.diversity:
            return items, scores
        # A later search for candidates may have found better ones.
        places = np.arange(len(items))[:, None], (-scores).argsort(kind="stable")
        return items[places], scores[places]
