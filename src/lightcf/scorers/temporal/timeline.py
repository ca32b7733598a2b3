"""Users' likes in the order of time."""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from lightcf.data import Interactions
from lightcf.data.aggregate import event_strengths
from lightcf.data.ordering import run_starts, sort_rows


class Timelines(NamedTuple):
    """Person n took `items[starts[n]:starts[n + 1]]`, oldest first. Events with one time are in no order."""

    starts: np.ndarray
    items: np.ndarray
    times: np.ndarray
    strengths: np.ndarray

    @classmethod
    def of(cls, data: Interactions, now: float) -> Self:
        """The liked pairs' positive events, each once for a moment. One with no time is first; none is after `now`."""
        events = data.events
        assert events.times is not None
        times = np.minimum(np.fmax(events.times, np.fmin.reduce(events.times, initial=now)), now)
        is_first = events.pair_starts()
        strengths = event_strengths(events, data.feedback)
        kept = (data.values > 0)[is_first.cumsum(dtype=np.int32) - 1] & (strengths > 0)
        # A moment's last event is its weightiest of one type, so it stands for the others.
        kept[kept] = np.roll(run_starts(events.pair_keys()[kept]) | run_starts(times[kept]), -1)
        starts, times = events.starts_among(kept), times[kept]
        # Ties are shuffled, so that nothing is learned from the order of the ids.
        shuffled = np.random.default_rng(0).permutation(len(times)).astype(np.int32)
        order, _ = sort_rows(np.arange(len(data.users)).repeat(np.diff(starts)), times, shuffled)
        return cls(starts, events.item_rows[kept][order], times[order], strengths[kept][order])

    @classmethod
    def one(cls, items: np.ndarray, times: np.ndarray, strengths: np.ndarray) -> Self:
        """One person's timeline, from events in any order."""
        order = times.argsort(kind="stable")
        return cls(np.array([0, len(order)], np.int32), items[order], times[order], strengths[order])

    def followed_by(self, later: Self) -> Self:
        """The same people's timelines with their `later` events too."""
        columns = [np.concatenate(pair) for pair in zip(self[1:], later[1:], strict=True)]
        order = np.lexsort((columns[1], np.concatenate([self.users(), later.users()])))
        return type(self)(self.starts + later.starts, *(column[order] for column in columns))

    def users(self) -> np.ndarray:
        """Each event's person."""
        return np.arange(len(self.starts) - 1, dtype=np.int32).repeat(np.diff(self.starts))

    def matrix(self, items: int) -> csr_array:
        """Whether each person took each of so many items."""
        return csr_array((np.ones(len(self.items), bool), (self.users(), self.items)), (len(self.starts) - 1, items))

    def where(self, kept: np.ndarray) -> Self:
        """The events that a boolean mask marks."""
        return type(self)(np.append(0, kept.cumsum())[self.starts].astype(np.int32), *(each[kept] for each in self[1:]))

    def take(self, people: np.ndarray) -> Self:
        """The timelines of these people."""
        if len(people) == 1:
            rows = slice(self.starts[people[0]], self.starts[people[0] + 1])
            return type(self)(np.array([0, rows.stop - rows.start], np.int32), *(column[rows] for column in self[1:]))
        sizes = self.starts[people + 1] - self.starts[people]
        starts = np.append(0, sizes.cumsum()).astype(np.int32)
        events = (self.starts[people] - starts[:-1]).repeat(sizes) + np.arange(starts[-1])
        return type(self)(starts, *(column[events] for column in self[1:]))
