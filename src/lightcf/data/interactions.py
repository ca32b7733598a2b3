"""Who liked what: the pairs that a log's events add up to."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from lightcf.data import merging, splits
from lightcf.data.aggregate import is_positive, pair_values
from lightcf.data.arrays import take_or_null
from lightcf.data.catalogue import Catalogue
from lightcf.data.events import Events, Labels
from lightcf.data.feedback import Feedback, Weighting
from lightcf.data.ids import Ids, as_arrow, id_list, text_array
from lightcf.data.ledger import Ledger
from lightcf.data.normalising import normalised
from lightcf.data.report import Report
from lightcf.data.texts import Texts
from lightcf.errors import LightcfError, whole_number


@dataclass(frozen=True, eq=False, repr=False)
class Interactions:
    """The distinct user-item pairs of some `events`. Make one with `lightcf.read`.

    `matrix` holds the liked pairs with their weights, and `disliked` marks those that were seen but not liked.
    Splitting, filtering and joining act on the events, whose pairs are then worked out again under `feedback`.
    """

    events: Events
    values: np.ndarray  # of each pair, in the events' order; above 0 for a like
    feedback: Feedback = field(default_factory=Feedback)
    titles: pa.Array | None = None
    report: Report = field(default_factory=Report)
    ledger: Ledger = field(default_factory=Ledger)
    unfiltered: Interactions | None = None  # what `min_count` was applied to
    goal: splits.Goal | None = None  # of a split's training part: what the split tests
    catalogue: Catalogue | None = None  # may list items that have no event, and lack some that have
    logged: Events | None = None  # of later data that was read with an event store: the other sources' events

    def __post_init__(self) -> None:
        if not isinstance(self.events, Events):
            raise LightcfError("Interactions are made of events. Pass a matrix or a table to lightcf.read.")

    @classmethod
    def of(cls, events: Events, feedback: Feedback, **fields: Any) -> Self:
        """Work out the pairs of `events`."""
        return cls(events, pair_values(events, feedback), feedback, **fields)

    def __len__(self) -> int:
        return self.matrix.nnz

    def __repr__(self) -> str:
        return f"Interactions({len(self.users):,} users, {len(self.items):,} items, {len(self):,} liked pairs)"

    @property
    def users(self) -> Ids:
        return self.events.users

    @property
    def items(self) -> Ids:
        return self.events.items

    @property
    def weighting(self) -> Weighting:
        """What the weights in `matrix` are."""
        return "amount" if self.events.types is not None else self.feedback.weighting

    @cached_property
    def matrix(self) -> csr_array:
        """Users × items, with the weight of each liked pair."""
        liked = self.values > 0
        return self._matrix(liked, self.values if liked.all() else self.values[liked])

    @cached_property
    def disliked(self) -> csr_array:
        """Users × items, with 1 for each pair that was seen but not liked."""
        if len(self) == len(self.values):
            return csr_array(self.matrix.shape, dtype=np.float32)
        return self._matrix(self.values <= 0, np.ones(len(self.values) - len(self), np.float32))

    @cached_property
    def seen(self) -> csr_array:
        """Has an entry for every pair, liked or not."""
        return self.matrix + self.disliked if self.disliked.nnz else self.matrix

    @cached_property
    def times(self) -> np.ndarray | None:
        """The latest time of each pair in `matrix`, or NaN."""
        return self._latest_times()

    @cached_property
    def strengths(self) -> np.ndarray:
        """The damped weights, log2(1 + weight / median weight): 1 at the median, whatever the unit."""
        weights = self.matrix.data
        if not len(weights) or weights.min() == weights.max():
            return weights if (weights[:1] == 1).all() else np.ones(len(weights), np.float32)
        return self.damped(weights)

    def damped(self, weights: np.ndarray) -> np.ndarray:
        """Return the strengths that these weights would have here."""
        damped = np.log1p(weights / self.median_weight) / np.log(2)
        return np.maximum(damped, 1e-12).astype(np.float32)  # a degree must not round to 0

    @cached_property
    def median_weight(self) -> np.float64:
        """The weight of a usual liked pair."""
        return np.float64(np.median(self.matrix.data))

    def likes_of(self, rows: np.ndarray, weights: np.ndarray) -> csr_array:
        """Return one row of `matrix`, for someone who gave these rows of `items` these weights in its units."""
        user = Labels(Ids(text_array([""])), np.zeros(len(rows), np.int32))
        feedback = self.feedback if self.weighting == "rating" else Feedback("amount")
        return self.of(Events.of(user, Labels(self.items, rows), weights=weights), feedback).matrix

    @cached_property
    def graph(self) -> csr_array:
        """`matrix` with `strengths` as its values: what models learn from."""
        return csr_array((self.strengths, self.matrix.indices, self.matrix.indptr), self.matrix.shape)

    @cached_property
    def normalised(self) -> csr_array:
        """R̃: `graph` with each entry divided by the square roots of its row's and its column's sum."""
        edges = normalised(self.graph)
        return csr_array((edges.data.astype(np.float32), edges.indices, edges.indptr), edges.shape)

    @cached_property
    def item_degrees(self) -> np.ndarray:
        """How many users liked each item."""
        return np.bincount(self.matrix.indices, minlength=len(self.items))

    @cached_property
    def by_popularity(self) -> np.ndarray:
        """The items' rows, from the most liked to the least."""
        return np.argsort(-self.item_degrees, kind="stable").astype(np.int32)

    @cached_property
    def item_roots(self) -> np.ndarray:
        """The square root of each item's sum in `graph`, kept above 0."""
        return np.sqrt(np.maximum(self.graph.sum(0), 1e-12))

    @cached_property
    def title_cells(self) -> Texts | None:
        """`titles`, for reading a few."""
        return None if self.titles is None else Texts(self.titles)

    @cached_property
    def attributes(self) -> Catalogue | None:
        """The catalogue with a row for each of `items`."""
        return None if self.catalogue is None else self.catalogue.aligned(self.items)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the ids, pairs, weights and latest times."""
        digest = hashlib.sha256(json.dumps([list(self.users), list(self.items)]).encode())
        for matrix in (self.matrix, self.disliked):
            digest.update(matrix.indptr.astype("<i4", copy=False).data)
            digest.update(matrix.indices.astype("<i4", copy=False).data)
        digest.update(self.matrix.data.astype("<f4", copy=False).data)
        if (times := self._latest_times()) is not None:
            digest.update(times.astype("<f8", copy=False).data)
        return digest.hexdigest()

    def summary(self) -> dict[str, Any]:
        """Counts, the weight of each type of event and the reader's report, ready for JSON."""
        return {
            "users": len(self.users),
            "items": len(self.items),
            "events": len(self.events),
            "interactions": len(self.values),
            "liked": len(self),
            "disliked": self.disliked.nnz,
            "density": len(self) / max(len(self.users) * len(self.items), 1),
            "weighting": self.weighting,
            "min_rating": self.feedback.min_rating,
            "event_weights": self.feedback.event_weights,
            "has_times": self.events.times is not None,
            "baskets": None if self.events.baskets is None else len(self.events.baskets.ids),
            "titles": 0 if self.titles is None else len(self.titles) - self.titles.null_count,
            "catalogue": None if self.catalogue is None else self._catalogue_summary(self.catalogue),
            "fingerprint": self.fingerprint,
            "report": self.report.as_dict(),
        }

    def _catalogue_summary(self, catalogue: Catalogue) -> dict[str, Any]:
        logged = self.items.where(np.bincount(self.events.item_rows, minlength=len(self.items)) > 0)
        return {
            "items": len(catalogue),
            "new_items": int(np.count_nonzero(logged.rows(catalogue.ids) < 0)),
            "unlisted_items": int(np.count_nonzero(catalogue.ids.rows(logged) < 0)),
            "columns": catalogue.describe(),
        }

    def to_arrow(self) -> pa.Table:
        """The liked pairs as a table of user, item, weight and, if there are times, the latest time in seconds."""
        users, items = self.matrix.tocoo().coords
        columns = {"user": self.users.take(users), "item": self.items.take(items), "weight": as_arrow(self.matrix.data)}
        return pa.table(columns if self.times is None else columns | {"time": as_arrow(self.times)})

    def to_pandas(self) -> Any:
        """`to_arrow` as a pandas data frame."""
        return self.to_arrow().to_pandas()

    def split(self, test: float | date = 0.2, *, seed: int = 0, by: splits.SplitBy = "random") -> tuple[Self, Self]:
        """Divide into a training and a test part, which both keep all ids.

        "random" holds out a share of each user's liked pairs, with all their events. "last" holds out a share of each
        user's latest events. For both, an int `test` is a count, and every user keeps one. "time" holds out all events
        from one moment on: a date, or that of a share or a count of the events.
        """
        splits.check_split(self.events, test, by)
        rng = np.random.default_rng(whole_number("seed", seed, 0))
        if by == "time" and self.unfiltered is not None:  # who has enough pairs must not depend on the future
            past, future = self.unfiltered.split(test, by=by)
            core = past.k_core(self.report.min_count or 1).aligned(past.users, past.items)
            return replace(self._with(core.events), goal="upcoming"), self._with(future.events)
        if by == "time" or isinstance(test, date):
            is_test = splits.later_events(self.events, is_positive(self.events, self.feedback), test)
        elif by == "last":
            is_test = splits.latest_events(self.events, is_positive(self.events, self.feedback), test, rng)
        else:
            is_test = splits.random_pairs(self.events, self.values > 0, test, rng)
        return replace(self.where(~is_test), goal=splits.GOALS[by]), self.where(is_test)

    def where(self, kept: np.ndarray) -> Self:
        """The data of the events that a boolean mask marks, with all the ids."""
        return self._with(self.events[kept])

    def aligned(self, users: Ids, items: Ids) -> Self:
        """The same data on other ids, without the events whose user or item is not there."""
        return self._with(self.events.aligned(users, items))

    def compact(self) -> Self:
        """The same data without the users and items that have no event."""
        events = self.events.compact()
        if (len(events.users), len(events.items)) == self.matrix.shape:
            return self
        return replace(self, events=events, titles=self._titles_of(events.items), unfiltered=None)

    def with_new_items(self) -> Self:
        """The same data, in which the items that only the catalogue has follow the others."""
        if self.catalogue is None:
            return self
        items = self.items.extended(self.catalogue.ids)
        events, titles = replace(self.events, items=items), self.catalogue.titles_of(items)
        return replace(self, events=events, titles=titles, unfiltered=None).retitled(self._titles_of(items))

    def without_new_items(self) -> Self:
        """The same data without the items that have no event."""
        has_events = np.bincount(self.events.item_rows, minlength=len(self.items)) > 0
        events = self.events.keeping(np.ones(len(self.users), bool), has_events)
        return replace(self, events=events, titles=self._titles_of(events.items))

    def without(self, users: Iterable[object] = (), items: Iterable[object] = ()) -> Self:
        """Erase these users and items, ids included. An item that only those users had stays only in the catalogue."""
        items = id_list(items)
        kept_users, kept_items = ~self.users.matching(users), ~self.items.matching(items)
        is_theirs, rows = self.events.per_user(~kept_users), self.events.item_rows
        shared = np.ones(len(self.items), bool)
        shared[rows[is_theirs]] = False
        shared[rows[~is_theirs]] = True
        if (catalogue := self.catalogue) is not None:
            catalogue = catalogue.where(~catalogue.ids.matching(items))
        return replace(self, catalogue=catalogue)._with(self.events.keeping(kept_users, kept_items & shared))

    def k_core(self, k: int) -> Self:
        """The largest part in which every user and every item has at least `k` liked pairs."""
        user_rows, item_rows = self.matrix.tocoo().coords
        while True:
            users = np.bincount(user_rows, minlength=len(self.users)) >= k
            items = np.bincount(item_rows, minlength=len(self.items)) >= k
            if (kept := users[user_rows] & items[item_rows]).all():
                return self._with(self.events.keeping(users, items))
            user_rows, item_rows = user_rows[kept], item_rows[kept]

    def union(self, later: Interactions) -> Self:
        """Add the events of `later` that are not here yet. Known ids keep their rows, and new ones follow.

        The rules for likes stay as they are here. `lightcf.update` also remembers what was applied and removed.
        """
        feedback = self.feedback.extended(later.feedback)
        events = merging.new_events(self.events, later.events, ratings=feedback.weighting == "rating")
        joined = self.extended(events, feedback)
        return (joined if later.catalogue is None else joined.listing(later.catalogue)).retitled_like(later)

    def extended(self, events: Events, feedback: Feedback) -> Self:
        """Add all these events, and work out every pair under `feedback`."""
        held = merging.without_restated(self.events, events) if feedback.weighting == "rating" else self.events
        joined = merging.concat(held, events)
        return replace(self, feedback=feedback)._with(joined)

    def pairs_only(self) -> Self:
        """The same graph with one bare event a pair, in less memory. Times, undamped weights and rules are lost."""
        seen, values = self.seen, self.values.copy()
        values[values > 0] = self.strengths
        events = Events(self.users, self.items, seen.indptr, seen.indices)
        bare = replace(self, events=events, values=values, feedback=Feedback(), unfiltered=None)
        vars(bare)["strengths"] = bare.matrix.data  # they are damped already
        return bare

    def drop_matrices(self) -> None:
        """Free the matrices that were worked out from the events. They are made again when needed."""
        for name in ("matrix", "seen", "times", "strengths", "graph", "normalised"):
            vars(self).pop(name, None)

    def retitled(self, titles: pa.Array | None) -> Self:
        """With these titles, one for each item. Where one is null, the item keeps its own."""
        if titles is None:
            return self
        return replace(self, titles=titles if self.titles is None else titles.fill_null(self.titles.cast(titles.type)))

    def listing(self, rows: Catalogue) -> Self:
        """With these rows in the catalogue, and with the titles that they change or clear."""
        catalogue = rows if self.catalogue is None else self.catalogue.updated(rows)
        listed, titles = replace(self, catalogue=catalogue), catalogue.titles_of(self.items)
        before = None if self.catalogue is None else self.catalogue.titles_of(self.items)
        if titles is None or before is None or self.titles is None:
            return listed.retitled(titles)
        is_same = pc.coalesce(pc.equal(before, titles), pc.and_(before.is_null(), titles.is_null()))
        return replace(listed, titles=pc.if_else(is_same, self.titles.cast(titles.type), titles))

    def retitled_like(self, other: Interactions) -> Self:
        """With the titles that `other` has for these items."""
        return self.retitled(other._titles_of(self.items))

    def _with(self, events: Events) -> Self:
        if events is self.events:
            return self
        values, titles = pair_values(events, self.feedback), self._titles_of(events.items)
        return replace(self, events=events, values=values, titles=titles, unfiltered=None)

    def _titles_of(self, items: Ids) -> pa.Array | None:
        return (
            self.titles
            if self.titles is None or items == self.items
            else take_or_null(self.titles, self.items.rows(items))
        )

    def _matrix(self, pairs: np.ndarray, values: np.ndarray) -> csr_array:
        """Where every event is one of the `pairs`, the matrix shares the events' arrays."""
        events, shape = self.events, (len(self.users), len(self.items))
        if len(values) == len(events):
            return csr_array((values, events.item_rows, events.starts), shape)
        chosen = events.pair_starts()
        chosen[chosen] = pairs
        return csr_array((values, events.item_rows[chosen], events.starts_among(chosen)), shape)

    def _latest_times(self) -> np.ndarray | None:
        times = self.events.times
        if times is None or len(self) == len(times):
            return times
        return times[np.roll(self.events.pair_starts(), -1)][self.values > 0]
