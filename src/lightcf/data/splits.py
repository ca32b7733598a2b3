"""Choosing which pairs to hold out."""

from datetime import UTC, date, datetime
from numbers import Real
from typing import Literal

import numpy as np

from lightcf.data.options import hint
from lightcf.errors import LightcfError, whole_number

type SplitBy = Literal["random", "last", "time"]


def held_out(
    starts: np.ndarray, times: np.ndarray | None, test: float | datetime, seed: int, by: SplitBy
) -> np.ndarray:
    """Mark the test pairs among those of a CSR matrix with the row pointers `starts`."""
    if by not in ("random", "last", "time"):
        raise LightcfError(f"Unknown split {by!r}. Pass by='random', 'last' or 'time'.")
    if isinstance(test, date) and not isinstance(test, datetime):
        test = datetime(test.year, test.month, test.day)
    if isinstance(test, datetime):
        if by != "time":
            raise LightcfError("A date is one cut-off for all users. Pass by='time' with it.")
    elif not isinstance(test, Real) or not (0 < test < 1 or (isinstance(test, int | np.integer) and test >= 1)):
        raise LightcfError(f"test must be a share between 0 and 1 or a whole number of pairs, not {test!r}.")
    if by != "random" and times is None:
        raise LightcfError(f"A split by {by!r} needs times. Read the data with {hint('time')}.")

    rng = np.random.default_rng(whole_number("seed", seed, 0))
    if times is None or by == "random":
        ranks = rng.permutation(starts[-1])
    else:
        times = np.nan_to_num(times, nan=-np.inf)
        if by == "time":
            return times >= _cutoff(times, test)
        # Ties are shuffled, or the items of a last order would be held out by their ids.
        shuffled = rng.permutation(len(times))
        ranks = np.empty_like(shuffled)
        ranks[shuffled[times[shuffled].argsort(kind="stable")]] = np.arange(len(times))
    assert not isinstance(test, datetime)
    degrees = np.diff(starts)
    wanted = test if test >= 1 else (degrees * test + rng.random(len(degrees))).astype(np.int64)
    return _highest(ranks, starts, np.minimum(wanted, np.maximum(degrees - 1, 0)))


def _highest(ranks: np.ndarray, starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Mark each row's `counts` highest ranks. One sort of plain integers orders all rows at once."""
    degrees = np.diff(starts)
    ranks |= np.repeat(np.arange(len(degrees), dtype=np.int64) << 32, degrees)
    highest_kept = np.sort(ranks)[(starts[1:] - counts - 1)[degrees > 0]]
    return ranks > np.repeat(highest_kept, degrees[degrees > 0])


def _cutoff(times: np.ndarray, test: float | datetime) -> float:
    if isinstance(test, datetime):
        cutoff = test.replace(tzinfo=test.tzinfo or UTC).timestamp()
    else:
        count = int(test) if test >= 1 else max(round(len(times) * test), 1)
        cutoff = np.partition(times, -count)[-count] if count < len(times) else -np.inf
    if not (times < cutoff).any() or not (times >= cutoff).any():
        raise LightcfError("All pairs lie on one side of the time cut-off. Change test, or pass by='random'.")
    return cutoff
