"""Scoring by an item × item matrix."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from lightcf.data import Interactions
from lightcf.scorers.base import Scorer
from lightcf.scorers.query import Query


class Linear(Scorer):
    """Scores are the history's strengths times an item × item matrix, which need not exist."""

    kind: ClassVar[str] = "item-linear"

    @abstractmethod
    def entries(self, sources: np.ndarray, target: int) -> np.ndarray:
        """Return these entries of the matrix's column for `target`."""

    def explain(self, query: Query, item: int) -> tuple[np.ndarray, float]:
        items, strengths = query.only_history()
        return strengths * self.entries(items, item).astype(np.float64), 0.0


class Neighbours(Linear):
    """A sparse matrix: row i of `scores` is what item i adds to the items in row i of `items`."""

    def __init__(self, data: Interactions, items: np.ndarray, scores: np.ndarray) -> None:
        self._items, self._scores = items, scores

    def arrays(self) -> dict[str, np.ndarray]:
        return {"items": self._items, "scores": self._scores}

    def scores(self, query: Query) -> np.ndarray:
        (sources, users), table = query.places, np.zeros((len(self._items), query.width), np.float32)
        places = self._items[sources] * np.int64(query.width) + users[:, None]
        np.add.at(table.reshape(-1), places.ravel(), (query.histories.data[:, None] * self._scores[sources]).ravel())
        return table

    def entries(self, sources: np.ndarray, target: int) -> np.ndarray:
        return (self._scores[sources] * (self._items[sources] == target)).sum(1)


class ItemMatrix(Linear):
    """A dense matrix: `matrix[i, j]` is what having item i adds to the score of item j."""

    kind: ClassVar[str] = "item-matrix"

    def __init__(self, data: Interactions, matrix: np.ndarray) -> None:
        self._matrix = np.asarray(matrix, np.float32)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"matrix": self._matrix}

    def scores(self, query: Query) -> np.ndarray:
        return (query.histories @ self._matrix).T

    def entries(self, sources: np.ndarray, target: int) -> np.ndarray:
        return self._matrix[sources, target]
