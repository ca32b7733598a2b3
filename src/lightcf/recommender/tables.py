"""Scorers that work out every item's score, for a block of users at a time."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from lightcf.data import Interactions
from lightcf.kernels.columns import top_of_columns
from lightcf.kernels.threads import limit_threads, spread
from lightcf.kernels.tiles import TILE
from lightcf.recommender.scorer import Block, Filter, History, Ranked, Scorer

FEW = 3  # users; up to this many cost less one by one than as a block


class Tabulated(Scorer):
    quick = False

    def __init__(self, data: Interactions) -> None:
        self.data = data

    @abstractmethod
    def table(self, block: Block) -> np.ndarray: ...

    def top_k(self, users: np.ndarray, k: int, keep: Filter) -> Ranked:
        order, width = self._order(keep), min(k, len(self.data.items))
        parts = self.by_blocks(
            users, lambda rows, block: top_of_columns(self.table(block), k, order, keep.spans[rows], keep.seen)
        )
        items, scores = zip((np.empty((0, width), np.int32), np.empty((0, width), np.float32)), *parts, strict=True)
        return np.concatenate(items), np.concatenate(scores)

    def by_blocks[Result](self, users: np.ndarray, function: Callable[[slice, Block], Result]) -> list[Result]:
        """Each thread takes whole blocks, unless there is only one."""
        size = TILE if len(users) > FEW else 1
        blocks = -(-len(users) // size)
        results: dict[int, Result] = {}

        def run(start: int, stop: int) -> None:
            with limit_threads(None if stop - start == blocks else 1):
                for number in range(start, stop):
                    rows = slice(number * size, (number + 1) * size)
                    results[number] = function(rows, Block(self.data.graph[users[rows]], users[rows]))

        spread(run, blocks, work=(len(users) - size) * len(self.data), parts=16)
        return [results[number] for number in range(blocks)]

    def fold_in(self, history: History, k: int, keep: Filter) -> Ranked:
        return top_of_columns(self.table(self.alone(history)), k, self._order(keep), keep.spans, keep.seen)

    def alone(self, history: History, user: int | None = None) -> Block:
        row = csr_array((history.strengths, history.items, [0, len(history.items)]), (1, len(self.data.items)))
        return Block(row, None if user is None else np.array([user]))

    @cached_property
    def by_popularity(self) -> np.ndarray:
        """Ties go to the more popular item, such as among those that a history does not reach."""
        return np.argsort(-self.data.item_degrees, kind="stable").astype(np.int32)

    def _order(self, keep: Filter) -> np.ndarray:
        return self.by_popularity[keep.allowed[self.by_popularity]]


class Linear(Tabulated):
    """Scores are the history's strengths times an item × item matrix, which need not exist."""

    @abstractmethod
    def weights(self, sources: np.ndarray, target: int) -> np.ndarray:
        """These entries of the matrix's column for `target`."""

    def similar(self, item: int, k: int, keep: Filter) -> Ranked:
        """What someone who liked only this item would get."""
        return self.fold_in(History(np.array([item], np.int32), np.ones(1, np.float32)), k, keep)

    def explain(self, user: int, history: History, item: int) -> tuple[np.ndarray, float]:
        return history.strengths * self.weights(history.items, item).astype(np.float64), 0.0
