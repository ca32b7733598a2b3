"""What every kind of fitted model offers to the recommender."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Self, cast

import numpy as np
from scipy.sparse import csr_array

from lightcf.data import Interactions
from lightcf.errors import LightcfError
from lightcf.kernels.tiles import TILE

type Ranked = tuple[np.ndarray, np.ndarray]  # items and their scores: a row a list, best first, padded with item -1


class Filter(NamedTuple):
    """What may be listed: `allowed` items, but in list n none of `seen[spans[n, 0]:spans[n, 1]]`, which is sorted."""

    spans: np.ndarray
    seen: np.ndarray
    allowed: np.ndarray

    @classmethod
    def for_one(cls, seen: np.ndarray, allowed: np.ndarray) -> Filter:
        return cls(np.array([[0, len(seen)]], np.int64), seen, allowed)


def row_spans(starts: np.ndarray) -> np.ndarray:
    """A filter's `spans`, from the starts of a CSR matrix's rows."""
    return np.column_stack([starts[:-1], starts[1:]]).astype(np.int64)


class History(NamedTuple):
    """One user's liked items, sorted, and their strengths."""

    items: np.ndarray
    strengths: np.ndarray


class Block(NamedTuple):
    """Users to score together. A table of their scores has a row for each item and `width` columns."""

    histories: csr_array
    users: np.ndarray | None  # None for someone who was not trained on

    @property
    def width(self) -> int:
        return 1 if self.histories.shape[0] == 1 else TILE

    @property
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """Where the histories' entries lie in a table."""
        return self.histories.indices, np.arange(self.histories.shape[0]).repeat(np.diff(self.histories.indptr))


class Scorer(ABC):
    """Works on row numbers alone."""

    kind: ClassVar[str]
    quick: ClassVar[bool] = True  # whether one user's list takes well under a millisecond

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray], data: Interactions) -> Self:
        return cast(Any, cls)(data, **arrays)

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """What the model file must hold besides the data."""

    @abstractmethod
    def top_k(self, users: np.ndarray, k: int, keep: Filter) -> Ranked:
        """Lists for users of the training data."""

    @abstractmethod
    def fold_in(self, history: History, k: int, keep: Filter) -> Ranked:
        """One list for a user who was not trained on."""

    def table(self, block: Block) -> np.ndarray:
        """Every item's score for these users."""
        raise NotImplementedError(f"a {self.kind} model cannot join a blend")

    def similar(self, item: int, k: int, keep: Filter) -> Ranked:
        raise LightcfError(f"A {self.kind} model does not know which items are alike. Fit another model.")

    def explain(self, user: int, history: History, item: int) -> tuple[np.ndarray, float]:
        """Each history item's part of the user's score for `item`, and the part that is left."""
        raise LightcfError(f"A {self.kind} model does not use histories, so it has nothing to explain.")
