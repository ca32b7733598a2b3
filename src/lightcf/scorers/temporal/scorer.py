"""The scorer of the time-aware model."""

from dataclasses import fields
from functools import cached_property, partial
from typing import ClassVar, Self

import numpy as np

from lightcf.data import Interactions
from lightcf.kernels.candidates import best_candidates
from lightcf.scorers.base import FEW, Scorer, by_blocks
from lightcf.scorers.boost import Boost
from lightcf.scorers.content.extended import ExtendedVectors
from lightcf.scorers.popularity import Counts
from lightcf.scorers.query import Filter, Query, Ranked, stacked
from lightcf.scorers.reranker import Reranker
from lightcf.scorers.temporal.reasons import Explanation, explanation
from lightcf.scorers.temporal.signals import NEW_ITEMS_LAST, WITH_CONTENT, Candidates, Signals
from lightcf.scorers.temporal.timeline import Timelines
from lightcf.scorers.vectors import Vectors
from lightcf.util.archive import nested, prefixed

FEW_ITEMS = 256  # up to so many cost as little to score as to choose among


class Temporal(Scorer):
    """A graph model, trends, transitions and a user's own items propose candidates, and a re-ranker orders them.

    Attributes:
        graph: The graph model, which also says which items are alike.
        signals: What was known of the items when the log ended.
        rerankers: Score a candidate by its features: for known users, and for people with fresh clicks.
        trend: The half-life that served best alone, as a column of the item features.
        shop: The re-rankers that were learned for baskets and audiences, by name.
    """

    quick: ClassVar[bool] = True
    ordered: ClassVar[bool] = True
    log_odds: ClassVar[bool] = True
    spare: ClassVar[int] = 160

    def __init__(
        self,
        data: Interactions,
        graph: Vectors,
        signals: Signals,
        rerankers: tuple[Reranker, Reranker],
        trend: int,
        shop: dict[str, Reranker],
    ) -> None:
        self.shop = shop
        self.data, self.graph, self.signals, self.rerankers, self.trend = data, graph, signals, rerankers, trend
        self.content = graph.content
        if self.content is not None:
            self.signals = signals.extended(graph.items, self.content)
            self.rerankers = widened(rerankers[0]), widened(rerankers[1])

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray], data: Interactions) -> Self:
        graph = (ExtendedVectors if "graph.content.table" in arrays else Vectors).restore(nested("graph", arrays), data)
        signals = Signals(**nested("signals", arrays), vectors=graph.items, content=None)
        rerankers = Reranker(**nested("known", arrays)), Reranker(**nested("clicks", arrays))
        shop = {name: Reranker(**part) for name in ("baskets", "audiences") if (part := nested(name, arrays))}
        return cls(data, graph, signals, rerankers, int(arrays["trend"][0]), shop)

    def arrays(self) -> dict[str, np.ndarray]:
        signals = {each.name: getattr(self.signals, each.name) for each in fields(Signals)[:-2]}
        arrays = prefixed("graph", self.graph.arrays()) | prefixed("signals", signals)
        for name, reranker in self.shop.items():
            arrays |= prefixed(name, reranker._asdict())
        known, clicks = (each._asdict() for each in self.rerankers)
        return arrays | prefixed("known", known) | prefixed("clicks", clicks) | {"trend": np.array([self.trend])}

    def scores(self, query: Query) -> np.ndarray:
        items = np.arange(len(self.data.items), dtype=np.int32)
        reranker = self._reranker(query)
        return np.column_stack([reranker(self._described(query[n : n + 1], items)) for n in range(len(query))])

    def top_k(self, query: Query, k: int, keep: Filter) -> Ranked:
        return self.pool(query, k, k, keep, None)

    def pool(self, query: Query, k: int, depth: int, keep: Filter, boost: Boost | None) -> Ranked:
        width, reranker = min(depth, len(keep.allowed)), self._reranker(query)

        def best(people: Timelines, keep: Filter) -> Ranked:
            shape, only = (len(keep.spans), width), None
            if np.count_nonzero(keep.allowed) <= FEW_ITEMS:
                only = np.tile(np.flatnonzero(keep.allowed).astype(np.int32), (len(keep.spans), 1))
            found = self.signals.candidates(people, keep, k, only)
            items, scores = np.empty(shape, np.int32), np.empty(shape, np.float32)
            best_candidates(found.starts, found.items, reranker(found.features), items, scores)
            return items, scores

        def lists(rows: slice, block: Query) -> Ranked:
            people, own = self._people(block), Filter(keep.spans[rows], *keep[1:])
            return best(people, own) if boost is None else boost.merged(partial(best, people), own, self.log_odds)

        return lists(slice(None), query) if 0 < len(query) <= FEW else stacked(by_blocks(query, lists), width)

    def fallback(self) -> Scorer:
        return Counts(self.data, np.exp(self.signals.item_features[:, self.trend]))

    def similar(self, data: Interactions, item: int, k: int, keep: Filter) -> Ranked:
        return self.graph.similar(data, item, k, keep)

    def explain(self, query: Query, item: int) -> tuple[np.ndarray, float]:
        return self._explanation(query, item)[:2]

    def reasons(self, query: Query, item: int) -> list[str]:
        return self._explanation(query, item).reasons

    def _explanation(self, query: Query, item: int) -> Explanation:
        features, history = self._described(query, np.array([item], np.int32))[0], query.only_history().items
        return explanation(self.signals, self._reranker(query), self._people(query), history, item, features)

    def _described(self, query: Query, items: np.ndarray) -> np.ndarray:
        """The features of these items for one person."""
        anything = Filter.for_one(items[:0], np.ones(len(self.data.items), bool))
        found: Candidates = self.signals.candidates(self._people(query), anything, only=items[None])
        return found.features

    def _reranker(self, query: Query) -> Reranker:
        return self.rerankers[query.history is not None]

    def _people(self, query: Query) -> Timelines:
        if query.history is None:
            return self._timelines.take(query.users)
        now = self.signals.clock[0]
        if query.fresh is None:  # a history in no order is one visit
            return Timelines.one(query.history.items, np.full(len(query.history.items), now), query.history.strengths)
        items, strengths, times = query.fresh
        latest = max(now, np.nanmax(times, initial=now))
        clicks = Timelines.one(items, np.where(np.isnan(times), latest + 1 + np.arange(len(items)), times), strengths)
        return self._timelines.take(query.users).followed_by(clicks) if query.users[0] >= 0 else clicks

    @cached_property
    def _timelines(self) -> Timelines:
        return Timelines.of(self.data, self.signals.clock[0])


def widened(reranker: Reranker) -> Reranker:
    """One that learned without content ignores it, and puts new items last, in the order of their fit."""
    added = np.array([NEW_ITEMS_LAST.get(name, 0) for name in WITH_CONTENT[len(reranker.direct) :]], np.float32)
    hidden = np.pad(reranker.hidden, ((0, len(added)), (0, 0)))
    return reranker._replace(direct=np.append(reranker.direct, added), hidden=hidden)
