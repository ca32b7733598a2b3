"""Scoring by dot products."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from lightcf.data import Interactions
from lightcf.kernels.dense import multiply, unit_rows
from lightcf.kernels.topk import VectorIndex
from lightcf.scorers.base import Scorer
from lightcf.scorers.query import Filter, History, Query, Ranked
from lightcf.util.archive import nested, prefixed


@dataclass(eq=False)
class Vectors(Scorer):
    """A user's score for an item is the dot product of their vectors.

    Attributes:
        users: A row for each user.
        items: A row for each item.
        fitted: For fold-in: a user's vector is close to Σ strength · `fitted[item]` / √(Σ strength) over their
            history. Without it, the items' own vectors serve.
        messages: For a linear model, the table whose same sum is exactly what the graph adds to a user's vector.
        weights: What was learned, from which an update starts.
    """

    quick: ClassVar[bool] = True

    users: np.ndarray
    items: np.ndarray
    fitted: np.ndarray | None = None
    messages: np.ndarray | None = None
    weights: dict[str, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.users, self.items = (np.ascontiguousarray(side, np.float32) for side in (self.users, self.items))
        if self.users.shape[1:] != self.items.shape[1:] or self.users.ndim != 2:  # the kernels trust this
            raise ValueError(f"users {self.users.shape} and items {self.items.shape} must be tables of one width")

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray], data: Interactions) -> Self:
        tables = arrays["users"], arrays["items"], arrays.get("fitted"), arrays.get("messages")
        return cls(*tables, nested("weights", arrays))

    def arrays(self) -> dict[str, np.ndarray]:
        tables = {"users": self.users, "items": self.items, "fitted": self.fitted, "messages": self.messages}
        return {name: table for name, table in tables.items() if table is not None} | prefixed("weights", self.weights)

    def scores(self, query: Query) -> np.ndarray:
        vectors = np.zeros((self.items.shape[1], query.width), np.float32)
        vectors[:, : len(query)] = self._people(query).T
        return multiply(self.items, vectors)

    def top_k(self, query: Query, k: int, keep: Filter) -> Ranked:
        return self._index.top_k(self._people(query), k, *keep)

    def similar(self, data: Interactions, item: int, k: int, keep: Filter) -> Ranked:
        """By cosine, since lengths mostly carry popularity."""
        return self._directions.top_k(self._directions.vectors[item : item + 1], k, *keep)

    def explain(self, query: Query, item: int) -> tuple[np.ndarray, float]:
        target = self.items[item].astype(np.float64)
        parts = self._terms(query.only_history(), self.messages if query.history is None else None) @ target
        return parts, float(self._people(query)[0] @ target - parts.sum())

    def bare(self) -> Vectors:
        return self

    def trimmed(self) -> Vectors:
        return Vectors(self.users[:0].copy(), self.items[:0].copy(), weights=self.weights)

    def _people(self, query: Query) -> np.ndarray:
        if query.history is None:
            return self.users.take(query.users, 0)
        return self._terms(query.history).sum(0, keepdims=True)

    def _terms(self, history: History, table: np.ndarray | None = None) -> np.ndarray:
        table = next(each for each in (table, self.fitted, self.items) if each is not None)
        return (history.strengths / np.sqrt(history.strengths.sum()))[:, None] * self._rows(table, history.items)

    def _rows(self, table: np.ndarray, items: np.ndarray) -> np.ndarray:
        return table[items]

    @cached_property
    def _index(self) -> VectorIndex:
        return VectorIndex(self.items)

    @cached_property
    def _directions(self) -> VectorIndex:
        return VectorIndex(unit_rows(self.items))
