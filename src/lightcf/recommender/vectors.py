"""Scoring by dot products."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from lightcf.archive import nested, prefixed
from lightcf.data import Interactions
from lightcf.kernels.dense import multiply
from lightcf.kernels.topk import Catalogue
from lightcf.recommender.scorer import Block, Filter, History, Ranked, Scorer


@dataclass(frozen=True, eq=False)
class Vectors(Scorer):
    """A user's vector is close to Σ strength · `fitted[item]` / √(Σ strength) over their history.

    For a linear model the same sum of `messages` is exactly what the graph adds to the user's own vector, so it
    explains better; `fitted` also stands in for the own vector, which a new user lacks. `weights` are the learned
    ones, from which an update starts.
    """

    kind: ClassVar[str] = "vectors"

    users: np.ndarray
    items: np.ndarray
    fitted: np.ndarray | None = None
    messages: np.ndarray | None = None
    weights: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray], data: Interactions) -> Self:
        return cls(
            arrays["users"], arrays["items"], arrays.get("fitted"), arrays.get("messages"), nested("weights", arrays)
        )

    def arrays(self) -> dict[str, np.ndarray]:
        tables = {"users": self.users, "items": self.items, "fitted": self.fitted, "messages": self.messages}
        return {name: table for name, table in tables.items() if table is not None} | prefixed("weights", self.weights)

    def top_k(self, users: np.ndarray, k: int, keep: Filter) -> Ranked:
        return self._catalogue.top_k(self.users.take(users, 0), k, *keep)

    def fold_in(self, history: History, k: int, keep: Filter) -> Ranked:
        return self._catalogue.top_k(_parts(history, self.fitted).sum(0, keepdims=True), k, *keep)

    def table(self, block: Block) -> np.ndarray:
        histories, vectors = block.histories, np.zeros((self.items.shape[1], block.width), np.float32)
        if block.users is None:
            vectors[:, 0] = _parts(History(histories.indices, histories.data), self.fitted).sum(0)
        else:
            vectors[:, : len(block.users)] = self.users[block.users].T
        return multiply(self.items, vectors)

    def similar(self, item: int, k: int, keep: Filter) -> Ranked:
        """By cosine, since lengths mostly carry popularity."""
        return self._directions.top_k(self._directions.vectors[item : item + 1], k, *keep)

    def explain(self, user: int, history: History, item: int) -> tuple[np.ndarray, float]:
        target = self.items[item].astype(np.float64)
        parts = _parts(history, self.fitted if self.messages is None else self.messages) @ target
        return parts, float(self.users[user] @ target - parts.sum())

    @cached_property
    def _catalogue(self) -> Catalogue:
        return Catalogue(self.items)

    @cached_property
    def _directions(self) -> Catalogue:
        return Catalogue(self.items / np.maximum(np.linalg.norm(self.items, axis=1, keepdims=True), np.float32(1e-12)))


def _parts(history: History, table: np.ndarray | None) -> np.ndarray:
    assert table is not None, "only the passing vectors of a validation lack these tables"
    return (history.strengths / np.sqrt(history.strengths.sum()))[:, None] * table[history.items]
