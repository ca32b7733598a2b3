"""The one question that every scorer answers, and the limits on its answer. All ids are row numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from lightcf.data import Interactions
from lightcf.kernels.tiles import TILE

type Ranked = tuple[np.ndarray, np.ndarray]  # items and their scores: a row a list, best first, padded with item -1

NOBODY = np.array([-1])


class History(NamedTuple):
    """One person's liked items, sorted, and their strengths."""

    items: np.ndarray
    strengths: np.ndarray


class Clicks(NamedTuple):
    """Liked events that the training data lacks, oldest first. A time is in seconds, or NaN."""

    items: np.ndarray
    strengths: np.ndarray
    times: np.ndarray


@dataclass(eq=False)
class Query:
    """Whom lists are wanted for: users of the training data, or one person with a history that it lacks.

    Attributes:
        data: What the scorer learned from.
        users: Rows of `data.users`. It is [-1] for someone who is known only by a `history`.
        history: All the items of one person, if the training data lacks any of them.
        fresh: The events that it lacks, if their order is known.
    """

    data: Interactions
    users: np.ndarray
    history: History | None = None
    fresh: Clicks | None = None

    @classmethod
    def of_history(cls, data: Interactions, items: np.ndarray, strengths: np.ndarray | None = None) -> Self:
        """Return the query for someone who liked these sorted items."""
        return cls(data, NOBODY, History(items, np.ones(len(items), np.float32) if strengths is None else strengths))

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        return type(self)(self.data, self.users[rows], self.history, self.fresh)

    @cached_property
    def histories(self) -> csr_array:
        """A row for each person, with the strength of each item that they liked."""
        if len(self) != 1:
            return self.data.graph[self.users]
        items, strengths = self.only_history()
        return csr_array((strengths, items, [0, len(items)]), (1, len(self.data.items)))

    def only_history(self) -> History:
        """Return the history in a query for one person."""
        if self.history is not None:
            return self.history
        graph, user = self.data.graph, self.users[0]
        own = slice(graph.indptr[user], graph.indptr[user + 1])
        return History(graph.indices[own], graph.data[own])

    @property
    def width(self) -> int:
        """The number of columns in a table of scores that the kernels can read without a copy."""
        return 1 if len(self) == 1 else TILE

    @property
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """Where the histories' entries lie in such a table."""
        return self.histories.indices, np.arange(len(self)).repeat(np.diff(self.histories.indptr))


class Filter(NamedTuple):
    """Which items may be listed.

    Attributes:
        spans: For each list, where its part of `seen` starts and stops.
        seen: The items that the lists leave out, sorted within each part.
        allowed: A boolean for each item, for all lists.
    """

    spans: np.ndarray
    seen: np.ndarray
    allowed: np.ndarray

    @classmethod
    def for_one(cls, seen: np.ndarray, allowed: np.ndarray) -> Self:
        """Return the filter for a single list."""
        return cls(np.array([[0, len(seen)]], np.int64), seen, allowed)


def stacked(parts: list[Ranked], width: int) -> Ranked:
    """The lists of all the parts, of which there may be none."""
    items, scores = zip((np.empty((0, width), np.int32), np.empty((0, width), np.float32)), *parts, strict=True)
    return np.concatenate(items), np.concatenate(scores)


def row_spans(starts: np.ndarray) -> np.ndarray:
    """A filter's `spans`, from the starts of a CSR matrix's rows."""
    return np.column_stack([starts[:-1], starts[1:]]).astype(np.int64)
