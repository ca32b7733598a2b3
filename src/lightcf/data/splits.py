"""Choosing which events to hold out."""

from datetime import UTC, date, datetime
from numbers import Real
from typing import Literal

import numpy as np

from lightcf.data.events import Events
from lightcf.data.options import hint
from lightcf.data.ordering import run_starts
from lightcf.errors import LightcfError

type SplitBy = Literal["random", "last", "time"]
type Goal = Literal["missing", "next", "upcoming"]

GOALS: dict[str, Goal] = {"random": "missing", "last": "next", "time": "upcoming"}  # what each split tests


def check_split(events: Events, test: float | date, by: SplitBy) -> None:
    if by not in ("random", "last", "time"):
        raise LightcfError(f"Unknown split {by!r}. Pass by='random', 'last' or 'time'.")
    if isinstance(test, date):
        if by != "time":
            raise LightcfError("A date is one cut-off for all users. Pass by='time' with it.")
    elif not isinstance(test, Real) or not (0 < test < 1 or (isinstance(test, int | np.integer) and test >= 1)):
        raise LightcfError(f"test must be a share between 0 and 1 or a whole number, not {test!r}.")
    if by != "random" and events.times is None:
        raise LightcfError(f"A split by {by!r} needs times. Read the data with {hint('time')}.")


def random_pairs(events: Events, liked: np.ndarray, test: float, rng: np.random.Generator) -> np.ndarray:
    """Mark all the events of some of each user's pairs, among those that `liked` marks."""
    is_first = events.pair_starts()
    units = is_first.copy()
    units[is_first] = liked
    starts, is_test = events.starts_among(units), np.zeros(len(liked), bool)
    is_test[liked] = _highest(rng.permutation(starts[-1]), starts, test, rng)
    return is_test if is_first.all() else is_test[is_first.cumsum(dtype=np.int32) - 1]


def latest_events(events: Events, positive: np.ndarray, test: float, rng: np.random.Generator) -> np.ndarray:
    """Mark each user's latest `positive` events, and all others from the first of those on.

    A pair's events at one moment count as one and stay together.
    """
    assert events.times is not None
    times = np.fmax(events.times, -np.inf)
    is_first = events.pair_starts() | run_starts(times)
    moments = is_first.cumsum(dtype=np.int32) - 1
    chosen = np.zeros(np.count_nonzero(is_first), bool)
    chosen[moments[positive]] = True
    starts, chosen_times = events.starts_among(is_first & chosen[moments]), times[is_first][chosen]
    # Ties are shuffled, or the items of a last order would be held out by their ids.
    ranks = rng.permutation(len(chosen_times))
    ranks[ranks[chosen_times[ranks].argsort(kind="stable")]] = np.arange(len(ranks))
    held = _highest(ranks, starts, test, rng)
    is_test = np.zeros(len(chosen), bool)
    is_test[chosen] = held
    if chosen.all():
        return is_test[moments]
    cutoffs = np.full(len(events.users), np.inf)
    np.minimum.at(cutoffs, np.arange(len(cutoffs)).repeat(np.diff(starts))[held], chosen_times[held])
    return np.where(chosen[moments], is_test[moments], times >= events.per_user(cutoffs))


def later_events(events: Events, positive: np.ndarray, test: float | date) -> np.ndarray:
    """Mark the events from one moment on: a date, or that of a share or a count of the `positive` events."""
    assert events.times is not None
    times = np.fmax(events.times[positive], -np.inf)
    if isinstance(test, date):
        moment = test if isinstance(test, datetime) else datetime(test.year, test.month, test.day)
        cutoff = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    else:
        count = int(test) if test >= 1 else max(round(len(times) * test), 1)
        cutoff = np.partition(times, -count)[-count] if count < len(times) else -np.inf
    if not (times < cutoff).any() or not (times >= cutoff).any():
        raise LightcfError("All likes lie on one side of the time cut-off. Change test, or pass by='random'.")
    return events.times >= cutoff


def _highest(ranks: np.ndarray, starts: np.ndarray, test: float, rng: np.random.Generator) -> np.ndarray:
    """Mark a share or a count of each row's highest ranks, and never all. One sort orders all rows at once."""
    degrees = np.diff(starts)
    wanted = test if test >= 1 else (degrees * test + rng.random(len(degrees))).astype(np.int64)
    counts = np.minimum(wanted, np.maximum(degrees - 1, 0))
    ranks |= np.repeat(np.arange(len(degrees), dtype=np.int64) << 32, degrees)
    highest_kept = np.sort(ranks)[(starts[1:] - counts - 1)[degrees > 0]]
    return ranks > np.repeat(highest_kept, degrees[degrees > 0])
