"""Lengths of time: reading them, saying them, and how far ahead a log lets one look."""

import math
import re
from datetime import timedelta
from numbers import Real

import numpy as np

from lightcf.errors import LightcfError

DAY = 86400.0
UNITS = {"second": 1.0, "minute": 60.0, "hour": 3600.0, "day": DAY, "week": 7 * DAY, "month": 30 * DAY}
UNITS["year"] = 365 * DAY
SHORT = {"s": "second", "sec": "second", "min": "minute", "h": "hour", "hr": "hour", "": "day", "d": "day"}
SHORT |= {"w": "week", "wk": "week", "mo": "month", "y": "year", "yr": "year"}  # "m" could be minutes or months
CROWD = 10  # so many events close together are no strays
DURATION = re.compile(r"(\d+\.?\d*|\.\d+)\s*([a-z]*)")


def horizon_seconds(horizon: str | timedelta | float) -> float:
    """The seconds in a length of time such as "14d", "36h", "2w" or "90 min". A bare number is days."""
    seconds = math.nan
    if isinstance(horizon, timedelta):
        seconds = horizon.total_seconds()
    elif isinstance(horizon, Real) and not isinstance(horizon, bool):
        seconds = float(horizon) * DAY
    elif isinstance(horizon, str) and (match := DURATION.fullmatch(horizon.strip().lower())):
        unit = match[2].removesuffix("s") if len(match[2]) > 2 else match[2]
        seconds = float(match[1]) * UNITS.get(SHORT.get(unit, unit), math.nan)
    if not 0 < seconds < math.inf:
        raise LightcfError(
            f"The horizon must be a length of time above 0, such as 14d, 36h, 2w or 90min, not {horizon!r}. "
            "A bare number is days."
        )
    return seconds


def default_horizon(times: np.ndarray) -> float:
    """The seconds that the last tenth of the events span, or 0 if the times carry no information.

    `times` are Unix seconds, NaN where unknown. They carry none if nine in ten are unknown or the same, as an
    export date is. If the last tenth share one time, the horizon is the step from the time before.
    """
    known = times[np.isfinite(times)]
    if len(known) < max(2, len(times) / 10):
        return 0.0
    middle, cut = np.quantile(known, [0.5, 0.9])
    if np.count_nonzero(known == middle) >= 0.9 * len(known):
        return 0.0
    end = last_time(known)
    return float(end - (cut if cut < end else known[known < end].max(initial=known.min())))


def last_time(times: np.ndarray) -> float:
    """When a log ends, apart from stray times beyond the rest. Some time must be known.

    A stray is one of a few that lie far out, or has far fewer events just before it than is usual.
    """
    known = times[np.isfinite(times)]
    strays = min(max(5, len(known) // 100), len(known) // 20)
    middle, tenth, late = np.quantile(known, [0.5, 0.9, 1 - strays / max(len(known) - 1, 1)], method="nearest")
    if middle == late:
        middle = known[known < late].max(initial=known.min())
    tail = np.sort(known[(known >= tenth) & (known <= late + (late - middle) / 2)])
    if len(tail) <= 2 * CROWD:
        return float(tail[-1])
    longest = (late - tenth) * max(0.1, 5 * CROWD / len(tail))
    crowded = tail[CROWD:][tail[CROWD:] - tail[:-CROWD] <= longest]
    return float(crowded.max(initial=late))


def spoken(seconds: float) -> str:
    """A length of time as a person would round it: "19 days", "3 weeks" or "36 hours"."""
    if seconds >= 13.5 * DAY and (days := round(seconds / DAY)) % 7 == 0 and days < 90:
        return f"{days // 7} weeks"
    least = {"year": 2, "month": 3, "day": 2, "hour": 2, "minute": 2}
    unit = next((unit for unit, count in least.items() if seconds >= count * UNITS[unit]), "second")
    unit = next((each for each in least if abs(seconds / UNITS[each] - 1) < 0.02 and each != "month"), unit)
    count = round(seconds / UNITS[unit])
    return f"{count} {unit}{'' if count == 1 else 's'}"
