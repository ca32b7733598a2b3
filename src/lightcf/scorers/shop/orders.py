"""A log as orders: the items that one user took together."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lightcf.data import Interactions
from lightcf.data.aggregate import event_strengths
from lightcf.data.horizons import DAY, default_horizon, last_time
from lightcf.data.ordering import run_starts, sort_rows
from lightcf.kernels.orders import Lines

PAUSES = 1800, DAY, 7 * DAY, 30 * DAY  # that may end a visit
HALF_LIVES = 1 / 8, 1 / 2, 2, np.inf  # in horizons
SPANS = "1/8", "1/2", "2", "ever"
ITEM_FEATURES = "trend_1/8", "trend_1/2", "trend_2", "popularity", "repeated", "company", "age", "unsold"
COLUMNS = "users", "numbers", "items", "times", "strengths", "is_repeat"
PRIOR = 0.3  # lines that every item is taken to have


@dataclass(frozen=True, eq=False)
class Orders:
    """A line for each liked item of each order, sorted by user and order, as known at the time `now`.

    Attributes:
        shape: How many users and items there are.
        users: Each line's user.
        numbers: Each line's order.
        items: Each line's item.
        times: Each line's time in seconds. In a log without times all are `now`.
        strengths: What each line says for its item.
        is_repeat: Whether its user had the item in an earlier order.
        by_item: The lines, sorted by item and time.
        now: When the log ends.
        horizon: The seconds that ages are measured in.
    """

    shape: tuple[int, int]
    users: np.ndarray
    numbers: np.ndarray
    items: np.ndarray
    times: np.ndarray
    strengths: np.ndarray
    is_repeat: np.ndarray
    by_item: np.ndarray
    now: float
    horizon: float

    @classmethod
    def of(cls, data: Interactions) -> Self:
        """The log's orders. Events outside any are grouped into visits or, without times, into whole histories."""
        events, strengths = data.events, event_strengths(data.events, data.feedback)
        kept = np.flatnonzero((data.values > 0)[events.pair_starts().cumsum(dtype=np.int32) - 1] & (strengths > 0))
        # Shuffled, so that nothing follows from the order of the ids.
        kept = np.random.default_rng(0).permutation(kept.astype(np.int32))
        now, horizon, times = 0.0, 1.0, np.zeros(len(kept))
        if events.times is not None and (span := default_horizon(events.times)):
            now, horizon, times = last_time(events.times), span, events.times[kept]
            times = np.minimum(np.fmax(times, np.fmin.reduce(times, initial=now)), now)
        users = events.labels()[0].rows
        baskets = np.full(len(kept), -1, np.int32) if events.baskets is None else events.baskets.rows[kept]
        keys = (users[kept].astype(np.int64) << int(baskets.max(initial=0) + 1).bit_length()) + baskets + 1
        order, _ = sort_rows(keys, times)
        kept, times = kept[order], times[order]
        numbers = _order_starts(run_starts(keys), baskets[order] < 0, times).cumsum(dtype=np.int32) - 1
        items, strengths = events.item_rows[kept], strengths[kept]
        keys = numbers * np.int64(len(data.items)) + items
        order, _ = sort_rows(keys, -strengths)
        lines = np.sort(order[run_starts(keys)])  # an item's strongest event in an order
        users, items, times = users[kept[lines]], items[lines], times[lines]
        by_item = sort_rows(items.astype(np.int64), times)[0].astype(np.int32)
        order, is_first = sort_rows((items * np.int64(len(data.users)) + users)[by_item])
        is_repeat = np.ones(len(lines), bool)
        is_repeat[by_item[order[is_first]]] = False
        columns = users, numbers[lines], items, times, strengths[lines], is_repeat
        return cls((len(data.users), len(data.items)), *columns, by_item, now, horizon)

    def within(self, horizon: float) -> Self:
        """The same lines, with ages in another horizon."""
        return self if horizon == self.horizon else replace(self, horizon=horizon)

    def between(self, start: float, stop: float) -> Self:
        """The lines after `start`, as known at the time `stop`."""
        kept = (self.times > start) & (self.times <= stop)
        columns = {name: getattr(self, name)[kept] for name in COLUMNS}
        by_item = (kept.cumsum(dtype=np.int32) - 1)[self.by_item[kept[self.by_item]]]
        return replace(self, **columns, by_item=by_item, now=stop)

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each order's lines start."""
        return _starts(self.numbers, 0)

    @cached_property
    def item_starts(self) -> np.ndarray:
        """Where each item starts in `by_item`."""
        return _starts(self.items, self.shape[1])

    @property
    def user_starts(self) -> np.ndarray:
        """Where each user's lines start."""
        return _starts(self.users, self.shape[0])

    @property
    def sizes(self) -> np.ndarray:
        """The size of each line's order."""
        return np.diff(self.starts)[self.numbers]

    @cached_property
    def ages(self) -> np.ndarray:
        """Each line's age in horizons."""
        return ((self.now - self.times) / self.horizon).astype(np.float32)

    @cached_property
    def lines(self) -> Lines:
        """What the kernels read."""
        return Lines(*(getattr(self, name) for name in Lines._fields))

    @cached_property
    def item_features(self) -> np.ndarray:
        """The `ITEM_FEATURES`. Trends are shares of all orders, and `company` is the size of an item's orders."""
        size, counts, sizes = self.shape[1], np.diff(self.item_starts), self.sizes
        trends = [
            (np.bincount(self.items, weights * self.strengths, size) + PRIOR) / ((weights / sizes).sum() + 1)
            for weights in map(self.faded, HALF_LIVES)
        ]
        repeated = (np.bincount(self.items, self.is_repeat, size) + self.is_repeat.mean()) / (counts + 1)
        company = np.bincount(self.items, np.log(sizes), size) / np.maximum(counts, 1)
        ends = np.column_stack([self.item_starts[:-1], self.item_starts[1:] - 1]).clip(0, len(sizes) - 1)
        ages = np.where(counts[:, None] > 0, self.ages[self.by_item[ends]], 0)
        return np.column_stack([*np.log(trends), repeated, company, np.log(ages + 0.1)]).astype(np.float32)

    def feature(self, name: str) -> np.ndarray:
        """One of the `ITEM_FEATURES`."""
        return self.item_features[:, ITEM_FEATURES.index(name)]

    def by_user(self, values: np.ndarray) -> np.ndarray:
        """The sum of each user's lines' values."""
        return np.bincount(self.users, values, self.shape[0]).astype(np.float32)

    def faded(self, half_life: float) -> np.ndarray:
        """What each line weighs, if that halves every so many horizons."""
        return np.exp2(np.maximum(self.ages * np.float32(-1 / half_life), -60))


def _starts(rows: np.ndarray, size: int) -> np.ndarray:
    return np.append(0, np.bincount(rows, minlength=size).cumsum()).astype(np.int32)


def _order_starts(is_first: np.ndarray, is_loose: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Mark where orders start. Loose events are cut at the shortest pause that leaves half of them in company."""
    gaps = np.where(is_loose, np.diff(times, prepend=0), 0)
    for pause in PAUSES:
        starts = is_first | (gaps > pause)
        if 2 * np.count_nonzero(starts & np.append(starts[1:], True) & is_loose) <= np.count_nonzero(is_loose):
            break
    return starts
