"""Scoring by a stored item × item matrix."""

from typing import ClassVar

import numpy as np

from lightcf.data import Interactions
from lightcf.recommender.scorer import Block
from lightcf.recommender.tables import Linear


class Neighbours(Linear):
    """Row i of `scores` is what item i adds to those in row i of `items`."""

    kind: ClassVar[str] = "neighbours"

    def __init__(self, data: Interactions, items: np.ndarray, scores: np.ndarray) -> None:
        super().__init__(data)
        self._items, self._scores = items, scores

    def arrays(self) -> dict[str, np.ndarray]:
        return {"items": self._items, "scores": self._scores}

    def table(self, block: Block) -> np.ndarray:
        (sources, users), table = block.places, np.zeros((len(self._items), block.width), np.float32)
        parts = block.histories.data[:, None] * self._scores[sources]
        np.add.at(
            table.reshape(-1), (self._items[sources] * np.int64(block.width) + users[:, None]).ravel(), parts.ravel()
        )
        return table

    def weights(self, sources: np.ndarray, target: int) -> np.ndarray:
        return (self._scores[sources] * (self._items[sources] == target)).sum(1)


class ItemMatrix(Linear):
    kind: ClassVar[str] = "item-matrix"

    def __init__(self, data: Interactions, matrix: np.ndarray) -> None:
        super().__init__(data)
        self._matrix = matrix

    def arrays(self) -> dict[str, np.ndarray]:
        return {"matrix": self._matrix}

    def table(self, block: Block) -> np.ndarray:
        table = np.zeros((len(self._matrix), block.width), np.float32)
        table[:, : block.histories.shape[0]] = (block.histories @ self._matrix).T
        return table

    def weights(self, sources: np.ndarray, target: int) -> np.ndarray:
        return self._matrix[sources, target]
