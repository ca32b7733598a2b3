"""Turning a loaded column into times: seconds since 1970 in UTC, with NaN where one is missing."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa

from lightcf.data.arrays import as_floats, as_table, distinct
from lightcf.data.io.sql import connect
from lightcf.data.io.weights import MISSING
from lightcf.data.options import hint
from lightcf.errors import LightcfError

LATEST_SECONDS = 1e11  # Beyond the year 5000, so larger numbers count a finer unit.
SERIAL_DAYS = 25569, 73051  # 1970 and 2100.
CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%d-%b-%y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y")
DAY_FIRST = ("%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y", "%d.%m.%y", "%d.%m.%Y", *NAMED_MONTHS)
MONTH_FIRST = ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y")

_QUERY = """
    SELECT cell, lower(cell) IN (SELECT unnest($missing)) AS is_missing, epoch(coalesce(
        CASE WHEN $iso AND regexp_matches(cell, '^\\d{4}') THEN try_cast(cell AS TIMESTAMPTZ) END,
        try_strptime(cell, $formats))) AS seconds
    FROM (SELECT trim(coalesce(value::VARCHAR, '')) AS cell FROM cells)
"""


def parse_times(column: pa.ChunkedArray, name: str, time_format: str | None) -> np.ndarray:
    kind = column.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return _seconds(column.cast(pa.timestamp("us", getattr(kind, "tz", None)), safe=False))
    if time_format is None:
        with suppress(pa.ArrowException):
            return _unix_seconds(as_floats(column))
        for zone in (None, "UTC"):
            with suppress(pa.ArrowException):
                return _seconds(column.cast(pa.timestamp("us", zone)))
    values, codes = distinct(column)
    return _typed_times(values, name, time_format)[codes]


def without_serial_days(times: np.ndarray) -> np.ndarray:
    """Convert the values of a date column if they are a spreadsheet's day numbers."""
    first, last = SERIAL_DAYS
    is_serial = first <= np.nanmin(times) and np.nanmax(times) < last
    return np.round((times - first) * 86400) if is_serial else times


def _seconds(timestamps: pa.ChunkedArray) -> np.ndarray:
    return as_floats(timestamps.cast(pa.int64())) / 1e6


def _unix_seconds(numbers: np.ndarray) -> np.ndarray:
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    while np.fmax.reduce(numbers, initial=0) > LATEST_SECONDS:
        numbers /= 1000
    return numbers


def _typed_times(values: pa.Array, name: str, time_format: str | None) -> np.ndarray:
    """Times as people type them. Day and month come in the order under which all of them make sense."""
    import duckdb

    connection = connect().register("cells", pa.Table.from_arrays([values], ["value"]))
    remedy = f"Describe the spelling, as in {hint('time_format', '%d/%m/%Y')}, or pass {hint('time', 'none')}."
    if time_format:
        attempts = [[time_format + clock for clock in (CLOCKS if "%M" not in time_format else [""])]]
    else:
        attempts = [[day + clock for day in days for clock in CLOCKS] for days in (DAY_FIRST, MONTH_FIRST)]
    readings, misfits = [], []
    for formats in attempts:
        try:
            parameters = {"missing": list(MISSING), "iso": not time_format, "formats": formats}
            parsed = as_table(connection.sql(_QUERY, params=parameters))
        except duckdb.Error:
            raise LightcfError(f"Cannot read {name} with the time format {time_format!r}. {remedy}") from None
        seconds = as_floats(parsed["seconds"])
        unread = np.flatnonzero(np.isnan(seconds) & (as_floats(parsed["is_missing"]) == 0))
        if len(unread):
            misfits.append(unread)
        else:
            readings.append(seconds)
    if not readings:
        if not time_format:
            with suppress(ValueError):  # Numbers after all, with gaps or spaces among them.
                cells = parsed["cell"].to_pylist()
                return _unix_seconds(np.array([np.nan if cell.lower() in MISSING else float(cell) for cell in cells]))
        cell = parsed["cell"][int(min(misfits, key=len)[0])].as_py()
        raise LightcfError(f"{name} holds {cell[:60]!r}, which is not a time that can be read. {remedy}")
    if len(unclear := np.flatnonzero(np.abs(readings[0] - readings[-1]) > 0)):
        cell = parsed["cell"][int(unclear[0])].as_py()
        mark, year = "/" if "/" in cell else "-", "%Y" if re.match(r"\d+\D\d+\D\d{4}", cell) else "%y"
        day_first, month_first = mark.join(["%d", "%m", year]), mark.join(["%m", "%d", year])
        raise LightcfError(
            f"In {name}, {cell!r} could have the day or the month first. Say which, with "
            f"{hint('time_format', day_first)} or {hint('time_format', month_first)}."
        )
    return readings[0]
