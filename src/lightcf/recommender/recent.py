"""A user's posted events as a history that follows their stored past."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from lightcf.data import Interactions
from lightcf.data.aggregate import event_amounts
from lightcf.data.event_types import usual_weight
from lightcf.data.store import Posted

WORST_RATING = -1e9


class Recent(NamedTuple):
    """A history, oldest first: its items' rows, and its weights and times if it has any. A time may be NaN."""

    rows: np.ndarray
    weights: np.ndarray | None
    times: np.ndarray | None

    @classmethod
    def of(cls, posted: Sequence[Posted], data: Interactions, end: float) -> Self | None:
        """Those of one user's events that count and that the data, which has none after `end`, does not hold."""
        held, events, rows = _held(posted, data, end), [], []
        for event, row in zip(posted, data.items.rows([each.item for each in posted]).tolist(), strict=True):
            if held[row, event.time]:
                held[row, event.time] -= 1
            elif row >= 0 and (event.event is None or _type_weight(event.event, data) is not None):
                events.append(event)
                rows.append(row)
        if not events:
            return None
        # The model's clock stands at `end`, so events that came with no time follow straight on, as in any history.
        is_timed = any(not each.stamped or each.time <= end for each in events)
        times = np.array([each.time for each in events]) if is_timed else None
        return cls(np.array(rows, np.int32), _weights(events, rows, data), times)

    def after(self, earlier: Self | None, data: Interactions) -> Self:
        """Return the `earlier` history followed by this one."""
        if earlier is None:
            return self

        def joined(first: np.ndarray | None, second: np.ndarray | None, blank: float) -> np.ndarray | None:
            if first is None and second is None:
                return None
            pairs = (first, earlier.rows), (second, self.rows)
            return np.concatenate([np.full(len(rows), blank) if each is None else each for each, rows in pairs])

        weights = joined(earlier.weights, self.weights, data.median_weight)
        return type(self)(np.append(earlier.rows, self.rows), weights, joined(earlier.times, self.times, np.nan))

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


def _type_weight(name: str, data: Interactions) -> float | None:
    known = data.feedback.event_weights
    return known[name] if name in known else usual_weight(name, known)


def _weights(events: list[Posted], rows: list[int], data: Interactions) -> np.ndarray | None:
    """The events' weights in the units of the data's pairs."""
    if all(each.event is None and each.weight is None for each in events):
        return None
    given = np.array([each.weight for each in events], np.float32)
    sizes = [data.feedback.untyped_weight if each.event is None else _type_weight(each.event, data) for each in events]
    types = np.array(sizes, np.float32)
    if data.events.types is not None:
        return event_amounts(types, given, data.feedback)[0]
    # The data has no types to weigh these against, so a type only says whether it is a like.
    usual = np.float32(data.median_weight)
    if data.weighting != "rating":
        return np.sign(types) * np.where(np.isnan(given), usual, given)
    latest = {row: rating for row, rating in zip(rows, given.tolist(), strict=True) if not np.isnan(rating)}
    ratings = [latest.get(row, usual if size > 0 else WORST_RATING) for row, size in zip(rows, types, strict=True)]
    return np.array(ratings, np.float32)
