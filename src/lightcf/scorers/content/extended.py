"""Scorers that also reach the items that only the catalogue has."""

from typing import ClassVar, Self

import numpy as np

from lightcf.data import Interactions
from lightcf.scorers.base import Scorer, find_scorer
from lightcf.scorers.content.content import Content, times
from lightcf.scorers.query import History, Query
from lightcf.scorers.vectors import Vectors
from lightcf.util.archive import nested, prefixed

UNTRIED = np.float32(0.5)  # of its stand-ins' mean score that a new item gets, since nobody has taken it yet


class ExtendedVectors(Vectors):
    """A new item's vector is the mean of those of its stand-ins, made shorter."""

    kind: ClassVar[str] = "extended_vectors"
    content: Content

    def __init__(self, base: Vectors, content: Content) -> None:
        super().__init__(base.users, content.extended(base.items), base.fitted, base.messages, base.weights)
        self.items[content.known :] *= UNTRIED
        self.content = content

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray], data: Interactions) -> Self:
        return cls(Vectors.restore(arrays, data), Content.restore(nested("content", arrays)))

    def arrays(self) -> dict[str, np.ndarray]:
        return self.bare().arrays() | prefixed("content", self.content.arrays())

    def bare(self) -> Vectors:
        return Vectors(self.users, self.items[: self.content.known], self.fitted, self.messages, self.weights)

    def _rows(self, table: np.ndarray, items: np.ndarray) -> np.ndarray:
        return self.content.rows(table, items)


class Extended(Scorer):
    """A new item's score follows the mean of those of its stand-ins, and in a history they take its place."""

    content: Content

    def __init__(self, base: Scorer, known: Interactions, content: Content) -> None:
        self.base, self.known, self.content = base, known, content
        self._stand_ins = UNTRIED * content.stand_ins(slice(content.known, None))

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray], data: Interactions) -> Self:
        known, kind = data.without_new_items(), bytes(arrays["kind"]).decode()
        base = find_scorer(kind).restore(nested("base", arrays), known)
        return cls(base, known, Content.restore(nested("content", arrays)))

    def arrays(self) -> dict[str, np.ndarray]:
        kind = {"kind": np.frombuffer(self.base.kind.encode(), np.uint8)}
        return kind | prefixed("base", self.base.arrays()) | prefixed("content", self.content.arrays())

    def bare(self) -> Scorer:
        return self.base

    def scores(self, query: Query) -> np.ndarray:
        history = query.history and History(*self.content.among_known(*query.history))
        if history and not len(history.items):
            return np.zeros((len(query.data.items), 1), np.float32)
        table = self.base.table(Query(self.known, query.users, history))
        return np.vstack([table, times(self._stand_ins, table)])

    def explain(self, query: Query, item: int) -> tuple[np.ndarray, float]:
        own = query.only_history()
        history = History(*self.content.among_known(*own))
        asked = Query(self.known, query.users, query.history and history)
        items, shares = self.content.among_known(
            np.array([item]), np.array([UNTRIED if item >= self.content.known else 1])
        )
        parts, rest = np.zeros(len(history.items)), 0.0
        for each, share in zip(items.tolist(), shares.tolist(), strict=True):
            its = self.base.explain(asked, each)
            parts, rest = parts + share * its[0], rest + share * its[1]
        rates = np.zeros((self.content.known, 1), np.float32)  # a new item of the history has its stand-ins' parts
        rates[history.items, 0] = parts / history.strengths
        return own.strengths * self.content.rows(rates, own.items)[:, 0], rest
