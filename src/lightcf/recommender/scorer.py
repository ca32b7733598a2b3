"""What every kind of fitted model offers to the recommender."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import numpy as np

from lightcf.data import Interactions
from lightcf.errors import LightcfError

Ranked = tuple[np.ndarray, np.ndarray]  # items and their scores: a row a list, best first, padded with item -1


class Filter(NamedTuple):
    """What may be listed: `allowed` items, but in list n none of `seen[spans[n, 0]:spans[n, 1]]`, which is sorted."""

    spans: np.ndarray
    seen: np.ndarray
    allowed: np.ndarray

    @classmethod
    def for_one(cls, seen: np.ndarray, allowed: np.ndarray) -> "Filter":
        return cls(np.array([[0, len(seen)]], np.int64), seen, allowed)


class History(NamedTuple):
    """One user's liked items, sorted, and their strengths."""

    items: np.ndarray
    strengths: np.ndarray


class Scorer(ABC):
    """Works on row numbers alone."""

    kind: ClassVar[str]

    @classmethod
    @abstractmethod
    def restore(cls, arrays: dict[str, np.ndarray], data: Interactions) -> Self: ...

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """What the model file must hold besides the data."""

    @abstractmethod
    def top_k(self, users: np.ndarray, k: int, keep: Filter) -> Ranked:
        """Lists for users of the training data."""

    @abstractmethod
    def fold_in(self, history: History, k: int, keep: Filter) -> Ranked:
        """One list for a user who was not trained on."""

    def similar(self, item: int, k: int, keep: Filter) -> Ranked:
        raise LightcfError(f"A {self.kind} model does not know which items are alike. Fit another model.")

    def explain(self, user: int, history: History, item: int) -> tuple[np.ndarray, float]:
        """Each history item's part of the user's score for `item`, and the part that is left."""
        raise LightcfError(f"A {self.kind} model does not use histories, so it has nothing to explain.")
