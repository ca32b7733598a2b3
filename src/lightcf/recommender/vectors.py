"""Scoring by dot products."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from lightcf.archive import nested, prefixed
from lightcf.data import Interactions
from lightcf.kernels.topk import Catalogue
from lightcf.recommender.scorer import Filter, History, Ranked, Scorer


@dataclass(frozen=True, eq=False)
class Vectors(Scorer):
    """A user's vector is close to Σ strength · `messages[item]` / √(Σ strength) over their history.

    That serves fold-in and explanations. `weights` are the learned ones, from which an update starts.
    """

    kind: ClassVar[str] = "vectors"

    users: np.ndarray
    items: np.ndarray
    messages: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    weights: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray], data: Interactions) -> Self:
        return cls(arrays["users"], arrays["items"], arrays["messages"], nested("weights", arrays))

    def arrays(self) -> dict[str, np.ndarray]:
        return {"users": self.users, "items": self.items, "messages": self.messages} | prefixed("weights", self.weights)

    def top_k(self, users: np.ndarray, k: int, keep: Filter) -> Ranked:
        return self._catalogue.top_k(self.users[users], k, *keep)

    def fold_in(self, history: History, k: int, keep: Filter) -> Ranked:
        return self._catalogue.top_k(self._parts(history).sum(0, keepdims=True), k, *keep)

    def similar(self, item: int, k: int, keep: Filter) -> Ranked:
        """By cosine, since lengths mostly carry popularity."""
        return self._directions.top_k(_units(self.items[[item]]), k, *keep)

    def explain(self, user: int, history: History, item: int) -> tuple[np.ndarray, float]:
        target = self.items[item].astype(np.float64)
        parts = self._parts(history) @ target
        return parts, float(self.users[user] @ target - parts.sum())

    def _parts(self, history: History) -> np.ndarray:
        return (history.strengths / np.sqrt(history.strengths.sum()))[:, None] * self.messages[history.items]

    @cached_property
    def _catalogue(self) -> Catalogue:
        return Catalogue(self.items)

    @cached_property
    def _directions(self) -> Catalogue:
        return Catalogue(_units(self.items))


def _units(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-12))
