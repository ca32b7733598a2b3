"""What baskets and audiences share: candidates with features, a re-ranker that orders them, and working memory."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from lightcf.kernels.candidates import best_candidates
from lightcf.scorers.query import Ranked
from lightcf.scorers.reranker import Reranker

UNITS = 32

type Described = tuple[np.ndarray, np.ndarray]  # candidates, and a row of features for each


def linear(weights: Mapping[str, float], features: Sequence[str]) -> Reranker:
    """The re-ranker that scores by these weights of the features."""
    direct, nothing = np.array([weights.get(name, 0) for name in features], np.float32), np.zeros(UNITS, np.float32)
    return Reranker(direct, np.zeros((len(features), UNITS), np.float32), nothing, nothing)


def best(rows: np.ndarray, scores: np.ndarray, k: int) -> Ranked:
    """One list of the `k` best of these rows, padded with -1."""
    ranked = np.empty((1, k), np.int32), np.empty((1, k), np.float32)
    best_candidates(np.array([0, len(rows)], np.int32), rows, scores, *ranked)
    return ranked


class Pool[Scratch]:
    """Lends working memory, so that a call costs nothing for the items and users that it does not meet."""

    def __init__(self, make: Callable[[], Scratch]) -> None:
        self._make, self._idle = make, list[Scratch]()

    @contextmanager
    def lent(self) -> Iterator[Scratch]:
        """After an error it may not be clean, and so is not taken back."""
        try:
            scratch = self._idle.pop()
        except IndexError:
            scratch = self._make()
        yield scratch
        self._idle.append(scratch)
