"""Turning a column into times: seconds since 1970 in UTC, with NaN where one is missing."""

import re
import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import as_floats, as_mask, as_numpy, is_text
from lightcf.data.ids import TEXT, as_arrow
from lightcf.data.io.values.cells import cast_or_none, joined, tidied
from lightcf.data.io.values.dates import parse_dates
from lightcf.data.io.values.time_numbers import CALENDAR, in_whole_microseconds, sample_median, to_seconds
from lightcf.data.options import ReadOptions, hint
from lightcf.data.report import Report, counted
from lightcf.errors import LightcfError

NUMBER = r"^[-+]?\d+([.,]\d*)?([eE][-+]?\d+)?$"
MONTH = r"(19|20)\d\d(0[1-9]|1[0-2])"
DECADE = 3653 * 86400
YEAR_1900 = -2208988800
ZERO = as_arrow(np.zeros(1, np.int64))[0]


class TimeColumn:
    """Takes a column batch by batch. `is_date` says that its name promises days."""

    def __init__(self, name: str, is_date: bool, options: ReadOptions, report: Report) -> None:
        self._name, self._is_date, self._options, self._report = name, is_date, options, report
        self._format = report.convention("time_format", options)
        self._batches: list[np.ndarray | pa.Array] = []
        self._strays: int | np.integer = 0
        self._is_number: list[np.ndarray] = []

    def add(self, cells: pa.Array) -> None:
        """Numbers and ISO times are converted at once, since their text takes more memory than all the rest."""
        if pa.types.is_time(cells.type):
            raise LightcfError(f"{self._name} holds times of day with no date. Pass another {hint('time')}.")
        if not pa.types.is_temporal(cells.type) and self._format is not None:
            cells = cells.cast(TEXT)
        elif is_text(cells.type):
            cells = _plain(cells)
        is_moment = pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)
        self._is_number.append(np.broadcast_to(not is_moment and not is_text(cells.type), len(cells)))
        if is_moment:
            microseconds = cells.cast(pa.timestamp("us", getattr(cells.type, "tz", None)), safe=False)
            counts = microseconds.view(pa.int64())
            self._batches.append((as_floats(counts) if counts.null_count else as_numpy(counts)) / 1e6)
        elif pa.types.is_duration(cells.type):
            self._batches.append(as_floats(cells.cast(pa.duration("us"), safe=False).cast(pa.int64())) / 1e6)
        elif cells.type in (pa.int64(), pa.uint64()):
            numbers = in_whole_microseconds(as_numpy(pc.coalesce(cells, ZERO.cast(cells.type)))).astype(np.float64)
            numbers[as_mask(cells.is_null())] = np.nan
            self._batches.append(numbers)
        else:
            self._batches.append(cells if is_text(cells.type) else as_floats(cells))

    def finish(self) -> np.ndarray:
        is_number = np.concatenate([np.zeros(0, bool), *self._is_number])
        times = joined(self._batches, self._parsed)
        if is_number.any():
            chosen = slice(None) if is_number.all() else is_number
            times[chosen] = self._seconds(times[chosen])
        if not is_number.all() or CALENDAR[0] <= sample_median(times) < CALENDAR[1]:
            is_stray = _stand_ins(times)
            times[is_stray] = np.nan
            self._strays += np.count_nonzero(is_stray)
        if self._strays:
            self._report.remark(
                f"{self._name} has {counted(self._strays, 'time')} that cannot be real, such as 0 or one in the far "
                "future. Those rows are kept, with no time."
            )
        return times

    def _seconds(self, numbers: np.ndarray) -> np.ndarray:
        seconds = to_seconds(numbers, self._is_date)
        self._strays += np.count_nonzero(np.isnan(seconds)) - np.count_nonzero(np.isnan(numbers))
        if self._is_date and 0 < (usual := sample_median(seconds)) < CALENDAR[0] and usual == sample_median(numbers):
            pattern = "%Y%m" if re.fullmatch(MONTH, f"{usual:.0f}") else "%y%m%d"
            self._report.remark(
                f"{self._name} holds numbers such as {usual:.10g}, which are read only as an order. If they are "
                f"dates, describe their spelling, as in {hint('time_format', pattern)}."
            )
        return seconds

    def _parsed(self, values: pa.Array) -> np.ndarray:
        values = tidied(values)
        if self._format is not None:
            try:
                return parse_dates(values, self._format, self._name, self._options, self._report)
            except LightcfError:
                if self._options.time_format is not None:  # else it is the training data's, and this file differs
                    raise
        is_number = as_mask(pc.match_substring_regex(values, NUMBER))
        numbers, times = pc.replace_substring(values.filter(as_arrow(is_number)), ",", "."), np.empty(len(values))
        times[is_number] = self._seconds(as_floats(numbers))
        times[~is_number] = parse_dates(
            values.filter(as_arrow(~is_number)), None, self._name, self._options, self._report
        )
        return times


def _plain(text: pa.Array) -> pa.Array:
    """The cells as numbers or as timestamps if Arrow can read them all so, and else as tidied text."""
    for tidy in (False, True):
        text = tidied(text) if tidy else text
        for kind in (pa.int64(), pa.float64(), pa.timestamp("us"), pa.timestamp("us", "UTC")):
            if (converted := cast_or_none(text, kind)) is not None:
                return converted
    return text


def _stand_ins(times: np.ndarray) -> np.ndarray:
    """Mark what systems write for "never" and "unknown". A time in the future must also be far from the others."""
    usual = sample_median(times, below=CALENDAR[1])
    is_stray = (times > min(np.fmax(time.time(), usual + DECADE), CALENDAR[1])) | (times <= YEAR_1900)
    if usual >= CALENDAR[0]:
        is_stray |= (times == 0) | (times == -1)
    return is_stray
