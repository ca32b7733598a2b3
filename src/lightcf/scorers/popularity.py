"""Scoring by popularity: a model of its own, and every model's fallback."""

from typing import ClassVar

import numpy as np

from lightcf.data import Interactions
from lightcf.errors import LightcfError
from lightcf.kernels.topk import VectorIndex
from lightcf.scorers.base import Scorer
from lightcf.scorers.query import Filter, Query, Ranked


class Counts(Scorer):
    """An item's score is the number of users who liked it, or another of its `counts`."""

    kind: ClassVar[str] = "popularity"
    quick: ClassVar[bool] = True

    def __init__(self, data: Interactions, counts: np.ndarray | None = None) -> None:
        self._index = VectorIndex((data.item_degrees if counts is None else counts).astype(np.float32)[:, None])

    def arrays(self) -> dict[str, np.ndarray]:
        return {}

    def scores(self, query: Query) -> np.ndarray:
        return self._index.vectors.repeat(query.width, 1)

    def top_k(self, query: Query, k: int, keep: Filter) -> Ranked:
        return self._index.top_k(np.ones((len(query), 1), np.float32), k, *keep)

    def similar(self, data: Interactions, item: int, k: int, keep: Filter) -> Ranked:
        raise LightcfError("A popularity model does not know which items are alike. Fit another model.")

    def explain(self, query: Query, item: int) -> tuple[np.ndarray, float]:
        raise LightcfError("A popularity model does not use histories, so it has nothing to explain.")
