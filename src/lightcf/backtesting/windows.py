"""Cutting the end of a log into windows, each with its past and what its users took."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from lightcf.data import Interactions
from lightcf.data.aggregate import is_positive
from lightcf.data.horizons import default_horizon, horizon_seconds, last_time, spoken
from lightcf.data.options import hint
from lightcf.errors import LightcfError
from lightcf.evaluation.holdout import Holdout

FEWEST_USERS = 5  # to score in a window


@dataclass(frozen=True)
class Window:
    """The time from `start` up to but without `end`.

    Attributes:
        holdout: The events before `start`, and what their users took in the window. Its items are a fitted model's:
            those of the events, and then those that only the catalogue has.
        new_users: How many users liked their first item in the window. They are not scored.
    """

    start: datetime
    end: datetime
    holdout: Holdout
    new_users: int

    @property
    def horizon(self) -> float:
        """The window's length in seconds."""
        return (self.end - self.start).total_seconds()

    @property
    def label(self) -> str:
        """When it starts, as exactly as tells it from its neighbours."""
        return f"{self.start:%Y-%m-%d}" if self.end - self.start >= timedelta(1) else f"{self.start:%Y-%m-%d %X}"


def rolling_windows(
    data: Interactions, count: int, horizon: str | timedelta | float | None, repeats: bool
) -> tuple[Window | None, list[Window]]:
    """The last `count` windows, oldest first, and the one before them if the log has room for it."""
    if (times := data.events.times) is None:
        raise LightcfError(f"A backtest needs the time of each event. Name the column with {hint('time')}.")
    if not (usual := default_horizon(times)):
        raise LightcfError(
            "A backtest needs the time of each event, and nearly all of this log's times are the same or empty. "
            f"Name another column with {hint('time')}."
        )
    seconds = usual if horizon is None else horizon_seconds(horizon)
    end, first = last_time(times) + 1, np.fmin.reduce(times[is_positive(data.events, data.feedback)], initial=np.inf)
    if end - count * seconds <= first:
        raise LightcfError(
            f"The log spans {spoken(max(end - first, 0))}, which leaves nothing to learn from before {count:,} × "
            f"{spoken(seconds)}. Pass fewer windows or a shorter horizon."
        )

    def window(back: int) -> Window | None:
        start = end - back * seconds
        return _window(data, start, end - (back - 1) * seconds, repeats) if start > first else None

    windows = []
    for back in range(count, 0, -1):
        if (found := window(back)) is None:
            raise LightcfError(
                f"The log is too short or too thin: in the {spoken(seconds)} from "
                f"{datetime.fromtimestamp(end - back * seconds, UTC):%Y-%m-%d}, fewer than {FEWEST_USERS} returning "
                f"users liked {'anything' if repeats else 'an item that was new to them'}. "
                f"Pass fewer windows or another horizon{'' if repeats else ', or allow repeats'}."
            )
        windows.append(found)
    return window(count + 1), windows


def _window(data: Interactions, start: float, end: float, repeats: bool) -> Window | None:
    """None if there are too few users to score."""
    opens, closes = (datetime.fromtimestamp(moment, UTC) for moment in (start, end))
    assert data.events.times is not None
    if not is_positive(data.events, data.feedback)[data.events.times >= opens.timestamp()].any():
        return None
    past, later = data.split(opens, by="time")
    assert later.events.times is not None
    past = past.compact().with_new_items()
    during = Interactions.of(later.events[later.events.times < closes.timestamp()], data.feedback)
    # All the log's items have a column here, so that one which the past lacks counts as a miss.
    items = during.items.extended(past.items)
    taken = during.aligned(past.users, items).matrix.astype(bool)
    returning = np.flatnonzero((np.diff(taken.indptr) > 0) & (np.diff(past.matrix.indptr) > 0))
    if not repeats:
        taken = taken > past.aligned(past.users, items).seen.astype(bool)
    sizes = np.diff(taken.indptr)
    if len(users := returning[sizes[returning] > 0]) < FEWEST_USERS:
        return None
    holdout = Holdout(past, users, taken[users][:, items.rows(past.items)], sizes[users], repeats=repeats)
    return Window(opens, closes, holdout, int(np.count_nonzero(np.diff(during.matrix.indptr))) - len(returning))
