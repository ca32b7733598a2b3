"""A user's posted events as a history that follows their stored past."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from lightcf.data import Interactions
from lightcf.data.aggregate import event_ratings, event_shares
from lightcf.data.event_types import with_new_types
from lightcf.data.events import Events, Labels
from lightcf.data.feedback import Feedback, without_filler
from lightcf.data.ids import Ids, text_array
from lightcf.data.ordering import run_starts
from lightcf.data.store import Posted

WORST_RATING = -1e9

type Act = tuple[str | None, float | None]  # an event's type, and its quantity or rating


class Recent(NamedTuple):
    """A history, oldest first: its items' rows, and its weights and times if it has any. A time may be NaN."""

    rows: np.ndarray
    weights: np.ndarray | None
    times: np.ndarray | None
    acts: list[Act] | None = None  # what the weights were worked out from, since later events may undo these

    @classmethod
    def weighed(cls, rows: np.ndarray, acts: list[Act], times: np.ndarray | None, data: Interactions) -> Self:
        """A history of events, which mean what they would in the data's log."""
        return cls(rows, _weights(rows, acts, times, data), times, acts)

    @classmethod
    def of(cls, posted: Sequence[Posted], data: Interactions, end: float) -> Self | None:
        """Those of one user's events that count and that the data, which has none after `end`, does not hold."""
        held, events, rows = _held(posted, data, end), [], []
        known = with_new_types(data.feedback.event_weights, (each.event for each in posted))
        for event, row in zip(posted, data.items.rows([each.item for each in posted]).tolist(), strict=True):
            if held[row, event.time]:
                held[row, event.time] -= 1
            elif row >= 0 and (event.event is None or known[event.event] is not None):
                events.append(event)
                rows.append(row)
        if not events:
            return None
        # The model's clock stands at `end`, so events that came with no time follow straight on, as in any history.
        is_timed = any(not each.stamped or each.time <= end for each in events)
        times = np.array([each.time for each in events]) if is_timed else None
        return cls.weighed(np.array(rows, np.int32), [(each.event, each.weight) for each in events], times, data)

    def after(self, earlier: Self | None, data: Interactions) -> Self:
        """Return the `earlier` history followed by this one."""
        if earlier is None:
            return self

        def joined(first: np.ndarray | None, second: np.ndarray | None, blank: float) -> np.ndarray | None:
            if first is None and second is None:
                return None
            pairs = (first, earlier.rows), (second, self.rows)
            return np.concatenate([np.full(len(rows), blank) if each is None else each for each, rows in pairs])

        rows, times = np.append(earlier.rows, self.rows), joined(earlier.times, self.times, np.nan)
        if earlier.acts and self.acts:
            return self.weighed(rows, earlier.acts + self.acts, times, data)
        return type(self)(rows, joined(earlier.weights, self.weights, data.median_weight), times)

    def liked(self, data: Interactions) -> np.ndarray:
        """Return the rows of the items that it likes, latest first."""
        rows = np.array(list(dict.fromkeys(self.rows[::-1].tolist())), np.int32)
        return rows if self.weights is None else rows[np.isin(rows, data.likes_of(self.rows, self.weights).indices)]


def _held(posted: Sequence[Posted], data: Interactions, end: float) -> Counter[tuple[int, float]]:
    """How often the data has each item's row at each time, for the user and from their first posted event on."""
    events, first = data.events, posted[0]
    if events.times is None or first.time > end or (user := data.users.rows([first.user])[0]) < 0:
        return Counter()
    own = slice(events.starts[user], events.starts[user + 1])
    is_late = events.times[own] >= first.time
    return Counter(zip(events.item_rows[own][is_late].tolist(), events.times[own][is_late].tolist(), strict=True))


def _weights(rows: np.ndarray, acts: list[Act], times: np.ndarray | None, data: Interactions) -> np.ndarray | None:
    """The events' weights in the units of the data's pairs. They make the likes that an update would make."""
    names, given = [name for name, _ in acts], np.array([weight for _, weight in acts], np.float32)
    if not any(names) and np.isnan(given).all():
        return None
    is_typed = any(names) or data.events.types is not None
    if not is_typed and data.weighting != "rating":
        return np.where(np.isnan(given), np.float32(data.median_weight), given)
    known = with_new_types(data.feedback.event_weights, names)
    feedback = replace(data.feedback, weighting=data.feedback.posted_weighting, event_weights=known)
    places = {name: place for place, name in enumerate(known)}
    types = Labels(_ids(*known), np.array([places.get(name or "", -1) for name in names], np.int32))
    if feedback.weighting == "rating":
        given = without_filler(given, types)
    # The history's order decides, but events with the same time share a moment.
    moments = np.arange(len(rows)) if times is None else run_starts(times).cumsum()
    order, starts = rows.argsort(kind="stable"), np.array([0, len(rows)])
    columns = moments[order].astype(np.float64), types[order] if is_typed else None, given[order]
    weights = np.empty(len(rows), np.float32)
    weights[order] = _in_units(Events(_ids(""), data.items, starts, rows[order], *columns), feedback, data)
    return weights


def _in_units(events: Events, feedback: Feedback, data: Interactions) -> np.ndarray:
    assert events.weights is not None
    usual = data.median_weight
    if events.types is None:
        return np.nan_to_num(event_ratings(events), nan=usual)
    shares, sizes = event_shares(events, feedback)
    if data.events.types is not None:
        return shares
    # The data has no types to weigh these against, so they only say what is a like.
    if data.weighting != "rating":
        return shares / np.where(shares > 0, sizes, 1) * np.where(events.weights > 0, 1, usual)
    ratings = event_ratings(replace(events, weights=np.where(shares > 0, events.weights, np.nan)))
    is_liked = np.isin(events.item_rows, events.item_rows[shares > 0])
    return np.where(is_liked, np.nan_to_num(ratings, nan=usual), WORST_RATING)


@lru_cache(64)
def _ids(*names: str) -> Ids:
    return Ids(text_array(names))
