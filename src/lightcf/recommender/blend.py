"""Scoring by several models at once: the first makes a shortlist, and a small network reorders it."""

from typing import NamedTuple

import numpy as np

from lightcf.archive import prefixed
from lightcf.data import Interactions
from lightcf.kernels.columns import top_of_columns
from lightcf.kernels.dense import multiply
from lightcf.recommender.scorer import Block, Filter, History, Ranked, Scorer
from lightcf.recommender.tables import Tabulated

SHORTLIST = 128
CALIBRATION_USERS = 512
NUDGE = 0.02  # of a member's spread, to find a slope
TINY = np.float32(1e-20)


class Reranker(NamedTuple):
    """A linear term plus one hidden layer."""

    direct: np.ndarray
    hidden: np.ndarray
    bias: np.ndarray
    output: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        rows = features.reshape(-1, features.shape[-1])
        units = np.maximum(multiply(rows, self.hidden) + self.bias, 0)
        return (np.einsum("ij,j", units, self.output) + np.einsum("ij,j", rows, self.direct)).reshape(
            features.shape[:-1]
        )


class Shortlists(NamedTuple):
    items: np.ndarray  # a row a user, padded with -1
    scores: np.ndarray  # each member's, along a last axis
    history_sizes: np.ndarray


class Blend(Tabulated):
    """Shortlisted items score above the first member's others, so every user has one order of all items.

    `sizes` holds each member's typical score. Features are relative to those, and so mean the same after a refit.
    """

    kind = "blend"

    def __init__(
        self, data: Interactions, members: list[Scorer], reranker: Reranker | None, sizes: np.ndarray | None = None
    ) -> None:
        super().__init__(data)
        self.members, self.reranker = members, reranker
        self._liked = self.by_popularity[: np.count_nonzero(data.item_degrees)]
        active = np.flatnonzero(np.diff(data.matrix.indptr))
        self._mean_degrees = len(data) / len(active), len(data) / len(self._liked)
        if sizes is None:
            sample = self.shortlists(active[:: -(-len(active) // CALIBRATION_USERS)])
            sizes = np.abs(sample.scores).mean((0, 1)) + TINY
        self._sizes = sizes

    def arrays(self) -> dict[str, np.ndarray]:
        assert self.reranker is not None
        arrays = {"sizes": self._sizes} | prefixed("reranker", self.reranker._asdict())
        for number, member in enumerate(self.members):
            arrays |= prefixed(f"{number}.{member.kind}", member.arrays())
        return arrays

    def shortlists(self, users: np.ndarray) -> Shortlists:
        parts = self.by_blocks(users, lambda _, block: self._shortlists(block, self.members[0].table(block)))
        return Shortlists(*map(np.concatenate, zip(*parts, strict=True)))

    def features(self, shortlists: Shortlists) -> np.ndarray:
        """Each member's score against the user's others and against all users'; the user's and the item's degree."""
        items, scores, history_sizes = shortlists
        centred, spreads = _centred(shortlists)
        degrees = np.broadcast_arrays(history_sizes[:, None], self.data.item_degrees[items])
        logs = np.log((np.stack(degrees, -1) + 0.5) / self._mean_degrees)
        return np.concatenate(
            [centred / spreads, np.arcsinh(3 * scores / self._sizes) - 1.5, logs], -1, dtype=np.float32
        )

    def table(self, block: Block) -> np.ndarray:
        table = self.members[0].table(block)
        shortlists = self._shortlists(block, table)
        listed = shortlists.items >= 0
        table[shortlists.items[listed], listed.nonzero()[0]] = self._rescored(shortlists)[listed]
        return table

    def similar(self, item: int, k: int, keep: Filter) -> Ranked:
        return self.members[0].similar(item, k, keep)

    def explain(self, user: int, history: History, item: int) -> tuple[np.ndarray, float]:
        """The members' parts, each weighted by how much the score would move with that member's."""
        block = self.alone(history, user)
        shortlists = self._shortlists(block, self.members[0].table(block))
        if item not in shortlists.items:
            return self.members[0].explain(user, history, item)
        place = (0, int(np.argmax(shortlists.items == item)))
        assert self.reranker is not None
        spreads, merit = _centred(shortlists)[1][0, 0], self.reranker(self.features(shortlists))[place]
        parts = np.zeros(len(history.items))
        for number, member in enumerate(self.members):
            nudged = shortlists.scores.copy()
            nudged[*place, number] += NUDGE * spreads[number]
            rise = self.reranker(self.features(shortlists._replace(scores=nudged)))[place] - merit
            parts += rise * spreads[0] / (NUDGE * spreads[number]) * member.explain(user, history, item)[0]
        return parts, float(self._rescored(shortlists)[place] - parts.sum())

    def _shortlists(self, block: Block, first: np.ndarray) -> Shortlists:
        starts = block.histories.indptr.astype(np.int64)
        spans = np.column_stack([starts[:-1], starts[1:]])
        items, _ = top_of_columns(first, SHORTLIST, self._liked, spans, block.histories.indices)
        places = items, np.arange(len(items))[:, None]
        scores = np.stack([first[places], *(member.table(block)[places] for member in self.members[1:])], -1)
        return Shortlists(items, scores * (items >= 0)[..., None], np.diff(starts))

    def _rescored(self, shortlists: Shortlists) -> np.ndarray:
        """In the first member's units, starting just above its score for the last of the shortlist."""
        assert self.reranker is not None
        merits, listed = self.reranker(self.features(shortlists)), shortlists.items >= 0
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
