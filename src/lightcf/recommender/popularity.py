"""Scoring by popularity: a model of its own, and every model's fallback."""

from typing import ClassVar

import numpy as np

from lightcf.data import Interactions
from lightcf.kernels.topk import Catalogue
from lightcf.recommender.scorer import Filter, History, Ranked, Scorer


class Counts(Scorer):
    """An item's score is the number of users who liked it."""

    kind: ClassVar[str] = "popularity"

    def __init__(self, data: Interactions) -> None:
        self._catalogue = Catalogue(data.item_degrees.astype(np.float32)[:, None])

    def arrays(self) -> dict[str, np.ndarray]:
        return {}

    def top_k(self, users: np.ndarray, k: int, keep: Filter) -> Ranked:
        return self._catalogue.top_k(np.ones((len(users), 1), np.float32), k, *keep)

    def fold_in(self, history: History, k: int, keep: Filter) -> Ranked:
        return self.top_k(np.zeros(1), k, keep)
