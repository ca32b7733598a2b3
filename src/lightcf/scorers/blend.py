"""Scoring by several models at once: the first makes a shortlist, and a small network reorders it."""

from typing import NamedTuple, Self

import numpy as np

from lightcf.data import Interactions
from lightcf.kernels.columns import top_of_columns
from lightcf.scorers.base import Scorer, by_blocks, find_scorer
from lightcf.scorers.query import Filter, Query, Ranked, row_spans
from lightcf.scorers.reranker import Reranker
from lightcf.util.archive import nested, prefixed

SHORTLIST = 128
CALIBRATION_USERS = 512
TINY = np.float32(1e-20)


class Shortlists(NamedTuple):
    items: np.ndarray  # a row a user, padded with -1
    scores: np.ndarray  # each member's, along a last axis
    history_sizes: np.ndarray


class Blend(Scorer):
    """Several scorers that each propose candidates, and a re-ranker that orders those by all their scores.

    The other items follow in the first member's order. `sizes` holds each member's typical score. Features are
    relative to those, and so mean the same after a refit.
    """

    def __init__(
        self, data: Interactions, members: list[Scorer], reranker: Reranker | None, sizes: np.ndarray | None = None
    ) -> None:
        self.data, self.members, self.reranker = data, members, reranker
        self._liked = data.by_popularity[: np.count_nonzero(data.item_degrees)]
        active = np.flatnonzero(np.diff(data.matrix.indptr))
        self._mean_degrees = len(data) / len(active), len(data) / len(self._liked)
        if sizes is None:
            query = Query(data, active[:: -(-len(active) // CALIBRATION_USERS)])
            sample = by_blocks(query, lambda _, block: self._shortlists(block).scores)
            sizes = np.abs(np.concatenate(sample)).mean((0, 1)) + TINY
        self._sizes = sizes

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray], data: Interactions) -> Self:
        kinds = dict(name.split(".")[:2] for name in arrays if name[0].isdecimal())
        members = [
            find_scorer(kinds[n]).restore(nested(f"{n}.{kinds[n]}", arrays), data) for n in sorted(kinds, key=int)
        ]
        return cls(data, members, Reranker(**nested("reranker", arrays)), arrays["sizes"])

    def arrays(self) -> dict[str, np.ndarray]:
        assert self.reranker is not None
        arrays = {"sizes": self._sizes} | prefixed("reranker", self.reranker._asdict())
        for number, member in enumerate(self.members):
            arrays |= prefixed(f"{number}.{member.kind}", member.arrays())
        return arrays

    def examples(self, users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These users' shortlists and their features, to fit a reranker to. A disliked item is left out, as -1."""
        items = np.empty((len(users), min(SHORTLIST, len(self.data.items))), np.int32)
        features = np.empty((*items.shape, 2 * len(self.members) + 2), np.float16)

        def fill(rows: slice, block: Query) -> None:
            shortlists = self._shortlists(block)
            disliked = self.data.disliked[users[rows, None], np.maximum(shortlists.items, 0)].toarray()
            items[rows], features[rows] = np.where(disliked, -1, shortlists.items), self._features(shortlists)

        by_blocks(Query(self.data, users), fill)
        return items, features

    def _features(self, shortlists: Shortlists) -> np.ndarray:
        """Each member's score against the user's others and against all users'; the user's and the item's degree."""
        items, scores, history_sizes = shortlists
        centred, spreads = _centred(shortlists)
        degrees = np.broadcast_arrays(history_sizes[:, None], self.data.item_degrees[items])
        logs = np.log((np.stack(degrees, -1) + 0.5) / self._mean_degrees)
        return np.concatenate(
            [centred / spreads, np.arcsinh(3 * scores / self._sizes) - 1.5, logs], -1, dtype=np.float32
        )

    def scores(self, query: Query) -> np.ndarray:
        table = self.members[0].table(query)
        shortlists = self._shortlists(query, table)
        listed = shortlists.items >= 0
        table[shortlists.items[listed], listed.nonzero()[0]] = self._rescored(shortlists)[listed]
        return table

    def similar(self, data: Interactions, item: int, k: int, keep: Filter) -> Ranked:
        return self.members[0].similar(data, item, k, keep)

    def explain(self, query: Query, item: int) -> tuple[np.ndarray, float]:
        """The score is shared among the members by how much each lifts the item, and then as each member explains."""
        shortlists = self._shortlists(query)
        if item not in shortlists.items:
            return self.members[0].explain(query, item)
        place, count = int(np.argmax(shortlists.items == item)), len(self.members)
        own, score = shortlists.scores[0, place], float(self._rescored(shortlists)[0, place])
        # In copy n of the shortlist, member n gives the item its lowest score.
        copies = Shortlists(*(part.repeat(count, 0) for part in shortlists))
        copies.scores[range(count), place, range(count)] = shortlists.scores[0, shortlists.items[0] >= 0].min(0)
        lifts = (np.maximum(self._merits(shortlists)[0, place] - self._merits(copies)[:, place], 0) + 1e-6) * (own > 0)
        parts = np.zeros(len(query.only_history().items))
        for number in np.flatnonzero(lifts):
            parts += score * lifts[number] / lifts.sum() / own[number] * self.members[number].explain(query, item)[0]
        return parts, score - parts.sum()

    def _merits(self, shortlists: Shortlists) -> np.ndarray:
        assert self.reranker is not None
        return self.reranker(self._features(shortlists))

    def _shortlists(self, block: Query, first: np.ndarray | None = None) -> Shortlists:
        first = self.members[0].table(block) if first is None else first
        starts = block.histories.indptr
        items, _ = top_of_columns(first, SHORTLIST, self._liked, row_spans(starts), block.histories.indices)
        places = items, np.arange(len(items))[:, None]
        scores = np.stack([first[places], *(member.table(block)[places] for member in self.members[1:])], -1)
        return Shortlists(items, scores * (items >= 0)[..., None], np.diff(starts))

    def _rescored(self, shortlists: Shortlists) -> np.ndarray:
        """In the first member's units, starting just above its score for the last of the shortlist."""
        merits, listed = self._merits(shortlists), shortlists.items >= 0
        floors, lowest = (
            values.min(1, keepdims=True, where=listed, initial=1e30) for values in (shortlists.scores[..., 0], merits)
        )
        return floors + _centred(shortlists)[1][..., 0] * (merits - lowest + np.float32(0.01))


def _centred(shortlists: Shortlists) -> tuple[np.ndarray, np.ndarray]:
    """The scores less each user's mean, and each user's standard deviation."""
    listed = (shortlists.items >= 0)[..., None]
    counts = np.maximum(listed.sum(1, keepdims=True, dtype=np.float32), 1)
    means = shortlists.scores.sum(1, keepdims=True) / counts
    centred = (shortlists.scores - means) * listed
    return centred, np.sqrt(np.square(centred).sum(1, keepdims=True) / counts) + 1e-3 * np.abs(means) + TINY
