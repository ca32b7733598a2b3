"""What is known of the items at one moment, and the candidates and features that follow from it for a timeline."""

import threading
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lightcf.kernels import candidates as kernels
from lightcf.kernels.dense import unit_rows
from lightcf.kernels.simd import lanes
from lightcf.kernels.topk import VectorIndex
from lightcf.scorers.content.content import Content
from lightcf.scorers.query import Filter
from lightcf.scorers.temporal.timeline import Timelines

HALF_LIVES = 1 / 16, 1 / 4, 1, 4, np.inf  # of an item's popularity, in horizons
TRENDS = "trend_1/16", "trend_1/4", "trend_1", "trend_4", "popularity"
ITEM_FEATURES = *TRENDS, "repeated"
FEATURES = *kernels.PAIR_FEATURES, *kernels.USER_FEATURES, *ITEM_FEATURES, "exposure"
# With a catalogue. A new item's "fit" to the person takes the place of its personal features, and always has weight 1.
WITH_CONTENT = *FEATURES, *kernels.CONTENT_FEATURES, "alike_trend", "new", "fit"
PERSONAL = np.isin(WITH_CONTENT, kernels.PAIR_FEATURES + kernels.CONTENT_FEATURES)
FIT = {"alike": 0.62, "alike_lately": 0.03, "borrowed": 0.22, "taste": 2.4}
NEW_ITEMS_LAST = {"new": -40, "fit": 1}  # weights for a re-ranker that has not learned their share

BY_TASTE = 24
# A person's own items; those by EASE; by transitions; trending; alike by content; and new.
QUOTAS = np.array([96, 48, 64, 48, 48, 12])
TASTE_WEIGHT, LIFT_WEIGHT = 3, 1


class Candidates(NamedTuple):
    """Person n has the rows from `starts[n]` to `starts[n + 1]`."""

    starts: np.ndarray
    items: np.ndarray
    features: np.ndarray


@dataclass(eq=False)
class Signals:
    """Tables with a row for each item, made from the events before one moment.

    Attributes:
        clock: That moment and the horizon, in seconds.
        item_features: The `ITEM_FEATURES`.
        lift: How much more or less an item is taken now than it used to be.
        shares: An item's share of the events of each period of the past, against its share now.
        near_items: The items that are taken closest to each, padded with -1.
        near_values: How near each of those is, and how often it follows.
        ease_rows: Each item's row in `ease_items` and `ease_values`, which hold EASE's largest weights, or -1.
        vectors: The graph model's.
        content: Which items are alike by the catalogue, if there is one.
    """

    clock: np.ndarray
    item_features: np.ndarray
    lift: np.ndarray
    shares: np.ndarray
    near_items: np.ndarray
    near_values: np.ndarray
    ease_rows: np.ndarray
    ease_items: np.ndarray
    ease_values: np.ndarray
    vectors: np.ndarray = field(repr=False)
    content: Content | None = None

    def extended(self, vectors: np.ndarray, content: Content | None) -> Signals:
        """Return the signals for the items of these `vectors`, where the new ones have no past."""
        known = len(self.near_items)

        def padded(table: np.ndarray, value: float | np.ndarray) -> np.ndarray:
            return np.concatenate(
                [table[:known], np.full((len(vectors) - known, *table.shape[1:]), value, table.dtype)]
            )

        least = self.item_features[:known].min(0) - np.isin(ITEM_FEATURES, TRENDS)
        tables = {"item_features": least, "lift": 1, "shares": 0, "ease_rows": -1}
        changes = {name: padded(getattr(self, name), value) for name, value in tables.items()}
        return replace(self, vectors=vectors, content=content, **changes)

    @property
    def names(self) -> tuple[str, ...]:
        """The features of a candidate."""
        return FEATURES if self.content is None else WITH_CONTENT

    @cached_property
    def quotas(self) -> np.ndarray:
        """The `QUOTAS` of the sources that there are."""
        return QUOTAS * [1, 1, 1, 1, bool(self.content and self.content.encoder.is_telling), bool(self.content)]

    def feature(self, name: str) -> np.ndarray:
        """Return one of the `ITEM_FEATURES`."""
        return self.item_features[:, ITEM_FEATURES.index(name)]

    def ages(self, people: Timelines) -> np.ndarray:
        """Return how long ago each event was, in horizons. For someone with later events, it is now their last."""
        now, horizon = self.clock
        return ((max(now, people.times.max(initial=now)) - people.times) / horizon).astype(np.float64)

    def weights(self, people: Timelines) -> np.ndarray:
        """Return what each event weighs in the long run, lately, and as part of the last visit."""
        weights = np.empty((len(people.items), 3), np.float32)
        kernels.event_weights(people.starts, self.ages(people), people.strengths, weights)
        return weights

    def candidates(self, people: Timelines, keep: Filter, least: int = 0, only: np.ndarray | None = None) -> Candidates:
        """Return each person's candidates that the filter keeps: at `least` so many, or `only` these."""
        count, weights = len(people.starts) - 1, self.weights(people)
        tastes = np.empty((count, 3, self.units.shape[1]), np.float32)
        kernels.tastes(people.starts, people.items, weights, lanes(self.units), lanes(tastes))
        if only is None:
            queries = np.full((count, self.units.shape[1] + 1), 2 * TASTE_WEIGHT, np.float32)
            queries[:, :-1] = TASTE_WEIGHT * (tastes[:, kernels.LONG] + tastes[:, kernels.LATELY])
            proposed, quotas = self._index.top_k(queries, max(BY_TASTE, least), *keep)[0], self.quotas
        else:
            proposed, quotas = only, 0 * QUOTAS
        room = count * min(proposed.shape[1] + int(quotas.sum()), len(self.lift))
        out = Candidates(
            np.zeros(count + 1, np.int32), np.empty(room + 1, np.int32), np.empty((room, len(self.names)), np.float32)
        )
        tables = self.near_items, self.near_values, self.ease_rows, self.ease_items, self.ease_values
        timelines = people.starts, people.items, self.ages(people), weights, lanes(tastes)
        items = lanes(self.units), self.item_features, lanes(self.shares), self._popularity, self.lift
        sources = proposed, self._trending, *keep, quotas, tables, self._content_tables
        kernels.describe(*timelines, *sources, *items, *self._scratch(), *out)
        found = Candidates(out.starts, out.items[: out.starts[-1]], out.features[: out.starts[-1]])
        if self.content is not None:
            kernels.set_apart(*found[1:], self.content.known, self._alike_trends, self.fit_weights, PERSONAL)
        return found

    @cached_property
    def fit_weights(self) -> np.ndarray:
        """What each feature adds to a new item's fit."""
        return np.array([FIT.get(name, 0) for name in WITH_CONTENT], np.float32)

    @cached_property
    def _content_tables(self) -> tuple[np.ndarray, ...]:
        if (content := self.content) is None:
            items, values = np.empty((0, 0), np.int32), np.empty((0, 0), np.float32)
            return items, values, values, items, values
        return content.alike_items, content.alike_values, content.shares, content.new_items, content.new_values

    @cached_property
    def _alike_trends(self) -> np.ndarray:
        """How much the items that are like each are taken now."""
        assert self.content is not None
        return np.log(
            self.content.stand_ins(slice(None)) @ np.exp(self.feature("trend_1")[: self.content.known]) + 0.01
        )

    @cached_property
    def units(self) -> np.ndarray:
        """The graph model's vectors at unit length."""
        return unit_rows(self.vectors)

    @cached_property
    def _index(self) -> VectorIndex:
        bias = LIFT_WEIGHT * np.log(self.lift) + 0.2 * self._popularity
        # From 0 up, so that the search meets the likeliest items first.
        return VectorIndex(np.column_stack([self.units, (bias - bias.min()) / (2 * TASTE_WEIGHT)]).astype(np.float32))

    @cached_property
    def _popularity(self) -> np.ndarray:
        return np.ascontiguousarray(self.feature("popularity"))

    @cached_property
    def _trending(self) -> np.ndarray:
        """The items by their best rank under any of the half-lives."""
        ranks = [(-self.feature(name)).argsort(kind="stable").argsort() for name in TRENDS]
        return np.min(ranks, 0).argsort(kind="stable").astype(np.int32)

    def _scratch(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The kernel leaves it zeroed, so each thread keeps its own from call to call."""
        if getattr(_LOCAL, "size", -1) < (size := len(self.lift)):
            sums, marks = np.zeros((size, kernels.SUMS), np.float32), np.zeros(size, np.int8)
            _LOCAL.size, _LOCAL.scratch = size, (sums, marks, np.empty(size + 1, np.int32))
        return _LOCAL.scratch


_LOCAL = threading.local()
