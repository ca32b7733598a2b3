"""What a scorer is."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np

from lightcf.data import Interactions
from lightcf.errors import LightcfError
from lightcf.kernels.choosing import boosted_table
from lightcf.kernels.columns import top_of_columns
from lightcf.kernels.threads import limit_threads, parallel_for
from lightcf.kernels.tiles import TILE
from lightcf.scorers.boost import Boost
from lightcf.scorers.query import Filter, Query, Ranked, stacked
from lightcf.util.shortcuts import drop_stale_shortcuts

if TYPE_CHECKING:
    from lightcf.scorers.content.content import Content

FEW = 3  # users; up to this many cost less one by one than as a block

KINDS: dict[str, type[Scorer]] = {}  # every subclass that has been defined


class Scorer(ABC):
    """Scores items for a `Query`. Subclass it with `scores` and `arrays`, and an `__init__(data, **arrays)`.

    Attributes:
        kind: Its name in a model file. Unless a class gives one, it is the class's own, in lower case.
        quick: Whether one list takes well under a millisecond, so that a server needs no thread for it.
        ordered: Whether a history's order matters to it. Only then has a query its `fresh` events.
        log_odds: Whether its scores are logarithms, to which a boost adds. A boost scales any others.
        spare: How long a `pool` can be at little more cost than a short list.
        content: Which items are alike by the catalogue, if it scores new items.
    """

    kind: ClassVar[str]
    quick: ClassVar[bool] = False
    ordered: ClassVar[bool] = False
    log_odds: ClassVar[bool] = False
    spare: ClassVar[int] = 0
    content: Content | None = None

    def __init_subclass__(cls) -> None:
        if "kind" not in vars(cls):
            cls.kind = cls.__name__.lower()
        if KINDS.get(cls.kind, cls).__module__ != cls.__module__:
            raise LightcfError(f"{KINDS[cls.kind]!r} already has the kind {cls.kind!r}. Give {cls!r} its own kind.")
        KINDS[cls.kind] = cls
        drop_stale_shortcuts(cls, Scorer, "scores", "top_k", "pool")

    @abstractmethod
    def scores(self, query: Query) -> np.ndarray:
        """Return a table with a row for each item and a column for each person of the query, who are at most 64."""

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """Return what the model file must hold besides the data."""

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray], data: Interactions) -> Self:
        """Make the scorer again from its `arrays`."""
        return cast(Any, cls)(data, **arrays)

    def top_k(self, query: Query, k: int, keep: Filter) -> Ranked:
        """Return each person's best `k` items that the filter keeps, and their scores. Ties go to the more popular."""
        return self._top_of_tables(query, k, keep, self.table)

    def pool(self, query: Query, k: int, depth: int, keep: Filter, boost: Boost | None) -> Ranked:
        """Return the best `depth` items by their boosted scores, for rules to choose from.

        A scorer that works on candidates may return fewer, but returns `k` if there are as many.
        """
        if boost is None:
            return self.top_k(query, depth, keep)
        if type(self).top_k is not Scorer.top_k:
            return boost.merged(lambda group: self.top_k(query, depth, group), keep, self.log_odds)
        return self._top_of_tables(
            query, depth, keep, lambda block: boosted_table(self.table(block), boost.factors, self.log_odds)
        )

    def _top_of_tables(self, query: Query, k: int, keep: Filter, table: Callable[[Query], np.ndarray]) -> Ranked:
        order, width = query.data.by_popularity[keep.allowed[query.data.by_popularity]], min(k, len(keep.allowed))
        parts = by_blocks(
            query, lambda rows, block: top_of_columns(table(block), k, order, keep.spans[rows], keep.seen)
        )
        return stacked(parts, width)

    def similar(self, data: Interactions, item: int, k: int, keep: Filter) -> Ranked:
        """Return the `k` items most like `item`. By default that is the list of someone who liked only it."""
        return self.top_k(Query.of_history(data, np.array([item], np.int32)), k, keep)

    def explain(self, query: Query, item: int) -> tuple[np.ndarray, float]:
        """Return each history item's part of one person's score for `item`, and the part that is left."""
        raise LightcfError(f"A {self.kind} model cannot explain its scores.")

    def reasons(self, query: Query, item: int) -> list[str] | None:
        """Return the parts of `explain` in words, with `{}` for the history item, if the scorer has words for them."""
        return None

    def fallback(self) -> Scorer | None:
        """Return the scorer for people of whom nothing is known, or None for the most liked items."""
        return None

    def bare(self) -> Scorer:
        """Return the scorer of the items with events, without the catalogue's `content`."""
        return self

    def trimmed(self) -> Scorer:
        """Return only as much of the scorer as a warm start needs."""
        return self

    def table(self, query: Query) -> np.ndarray:
        """Return `scores` in the type and the width that the kernels take."""
        table, items = np.ascontiguousarray(self.scores(query), np.float32), len(query.data.items)
        if table.shape not in ((items, len(query)), (items, query.width)):
            raise LightcfError(f"The scores of {self.kind} have the shape {table.shape}, not {items, len(query)}.")
        return table if table.shape[1] == query.width else np.pad(table, ((0, 0), (0, query.width - len(query))))


def by_blocks[Result](query: Query, function: Callable[[slice, Query], Result]) -> list[Result]:
    """Call `function` on each block of a query's rows. Each thread takes whole blocks, unless there is only one."""
    size = TILE if len(query) > FEW else 1
    blocks = -(-len(query) // size)
    results: dict[int, Result] = {}

    def run(start: int, stop: int) -> None:
        with limit_threads(None if stop - start == blocks else 1):
            for number in range(start, stop):
                rows = slice(number * size, (number + 1) * size)
                results[number] = function(rows, query[rows])

    parallel_for(run, blocks, work=(len(query) - size) * len(query.data), parts=16)
    return [results[number] for number in range(blocks)]


def find_scorer(kind: str) -> type[Scorer]:
    """The scorer of this kind, among those that are defined."""
    if kind not in KINDS:
        raise LightcfError(
            f"The model needs the scorer {kind!r}. Install or import the package that defines it or, if a newer "
            "lightcf made the model, upgrade."
        )
    return KINDS[kind]
