"""What is known of the items at one moment, and the candidates and features that follow from it for a timeline."""

import threading
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lightcf.kernels import candidates as kernels
from lightcf.kernels.simd import lanes
from lightcf.kernels.topk import VectorIndex
from lightcf.scorers.query import Filter
from lightcf.scorers.temporal.timeline import Timelines

HALF_LIVES = 1 / 16, 1 / 4, 1, 4, np.inf  # of an item's popularity, in horizons
TRENDS = "trend_1/16", "trend_1/4", "trend_1", "trend_4", "popularity"
ITEM_FEATURES = *TRENDS, "repeated"
FEATURES = *kernels.PAIR_FEATURES, *kernels.USER_FEATURES, *ITEM_FEATURES, "exposure"

BY_TASTE = 24
QUOTAS = np.array([96, 48, 64, 48])  # a person's own items; those by EASE; by transitions; trending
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
            proposed, quotas = self._index.top_k(queries, max(BY_TASTE, least), *keep)[0], QUOTAS
        else:
            proposed, quotas = only, 0 * QUOTAS
        room = count * min(proposed.shape[1] + int(quotas.sum()), len(self.lift))
        out = Candidates(
            np.zeros(count + 1, np.int32), np.empty(room + 1, np.int32), np.empty((room, len(FEATURES)), np.float32)
        )
        tables = self.near_items, self.near_values, self.ease_rows, self.ease_items, self.ease_values
        timelines = people.starts, people.items, self.ages(people), weights, lanes(tastes)
        items = lanes(self.units), self.item_features, lanes(self.shares), self._popularity, self.lift
        kernels.describe(*timelines, proposed, self._trending, *keep, quotas, tables, *items, *self._scratch(), *out)
        return Candidates(out.starts, out.items[: out.starts[-1]], out.features[: out.starts[-1]])

    @cached_property
    def units(self) -> np.ndarray:
        """The graph model's vectors at unit length."""
        return self.vectors / np.maximum(np.linalg.norm(self.vectors, axis=1, keepdims=True), np.float32(1e-12))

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
