"""Dates as people and programs spell them, with their time zones."""

import re

import numpy as np
import pyarrow as pa

from lightcf.data.arrays import as_floats, as_table, distinct
from lightcf.data.io.formats.databases import connect
from lightcf.data.options import UTC_OFFSET, ReadOptions, hint
from lightcf.data.report import Report
from lightcf.errors import LightcfError

CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%d-%b-%y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%a, %d %b %Y")
UNAMBIGUOUS = [day + clock for day in (*NAMED_MONTHS, "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d") for clock in CLOCKS]
UNAMBIGUOUS += ["%a %b %d %H:%M:%S %Y", "%d/%b/%Y:%H:%M:%S", "%Y%m%dT%H%M%S", "%Y%m%d %H:%M:%S", "%Y-%m-%d %H:%M:%S,%g"]
ORDERS = {
    "day": ("%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y", "%d.%m.%y", "%d.%m.%Y"),
    "month": ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y"),
}
# Hours ahead of UTC. DuckDB's own reading is not used: it takes BST for Bangladesh. CST, IST and AST have several.
ZONES = {
    **{"": 0, "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
    **{"MSK": 3, "WAT": 1, "CAT": 2, "SAST": 2, "EAT": 3, "PKT": 5, "WIB": 7, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9},
    **{"AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "ADT": -3},
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10},
}
ZONED = (  # the end of a clock, its zone, a name that only repeats the zone, and a year that comes last
    r"(?i)(\d:\d\d(?:[.,]\d+)?(?: ?[ap]m)?) ?((?:utc|gmt)? ?[-+]\d\d?(?::?\d\d)?|z|[a-z]{3,4})"
    r"(?: \(.*\)| [a-z]{3,4})?( \d{4}$|$)"
)

_QUERY = r"""
    SELECT zone, epoch(coalesce(
        CASE WHEN $iso AND regexp_matches(bare, '^\d{4}[^a-zA-Z]*(T[^a-zA-Z]*)?$') THEN try_cast(bare AS TIMESTAMP) END,
        CASE WHEN $iso AND regexp_matches(bare, '^\d{4}.* \w+/\w') THEN try_cast(bare AS TIMESTAMPTZ)::TIMESTAMP END,
        try_strptime(bare, $formats))) AS seconds
    FROM (SELECT upper(regexp_extract(cell, $zoned, 2)) AS zone, regexp_replace(cell, $zoned, '\1\3') AS bare
          FROM (SELECT replace(replace(value, chr(8239), ' '), chr(160), ' ') AS cell FROM cells))
"""


def parse_dates(
    values: pa.Array, time_format: str | None, name: str, options: ReadOptions, report: Report
) -> np.ndarray:
    """Seconds since 1970. With no `time_format`, day and month come in the order under which all values make sense."""
    if values.null_count == len(values):
        return np.full(len(values), np.nan)
    remedy = f"Describe the spelling, as in {hint('time_format', '%d/%m/%Y')}, or pass {hint('time', 'none')}."
    parsed = _attempts(values, time_format, name, remedy)
    readings = {order: as_floats(table["seconds"]) for order, table in parsed.items()}
    is_filled = as_floats(values.is_valid()) > 0
    misfits = {order: np.flatnonzero(np.isnan(seconds) & is_filled) for order, seconds in readings.items()}
    if not (orders := [order for order in readings if not len(misfits[order])]):
        cell = values[int(min(misfits.values(), key=len)[0])].as_py()
        raise LightcfError(f"{name} holds {cell[:60]!r}, which is not a time that can be read. {remedy}")
    if len(orders) == 1 and orders[0]:
        report.conventions["date_order"] = orders[0]
    order = report.conventions.get("date_order") if len(orders) > 1 else orders[0]
    if order is None and len(unclear := np.flatnonzero(np.abs(readings["day"] - readings["month"]) > 0)):
        raise _ambiguous(values[int(unclear[0])].as_py(), name)
    order = order or orders[0]
    zones, codes = distinct(parsed[order]["zone"])
    given = report.convention("utc_offset", options)
    return readings[order] - np.array([_offset(zone or "", given, name) for zone in zones.to_pylist()])[codes]


def _attempts(values: pa.Array, time_format: str | None, name: str, remedy: str) -> dict[str, pa.Table]:
    """Each value's zone, and its seconds as if that were UTC, under each order of day and month that is to be tried."""
    import duckdb

    if time_format is None:
        formats = {
            order: [day + clock for day in days for clock in CLOCKS] + UNAMBIGUOUS for order, days in ORDERS.items()
        }
    else:
        start = re.match(r"%-?([dm])\W%", time_format)
        bare = re.sub(r" ?%[zZ]|(?<=%[SMfpg]) ?(Z|[A-Z]{3,4}|[-+]\d\d:?\d\d)$", "", time_format)
        order = {"d": "day", "m": "month"}[start[1]] if start else ""
        formats = {order: [bare + clock for clock in (CLOCKS if "%M" not in bare else [""])]}
    with connect().register("cells", pa.Table.from_arrays([values], ["value"])) as connection:
        try:
            parameters = {"iso": time_format is None, "zoned": ZONED}
            return {
                order: as_table(connection.sql(_QUERY, params=parameters | {"formats": patterns}))
                for order, patterns in formats.items()
            }
        except duckdb.Error:
            raise LightcfError(f"Cannot read {name} with the time format {time_format!r}. {remedy}") from None


def _offset(zone: str, given: str | None, name: str) -> float:
    """How many seconds a zone is ahead of UTC."""
    if zone in ZONES:
        return ZONES[zone] * 3600
    if not (parts := re.search(UTC_OFFSET, zone) or re.search(UTC_OFFSET, given or "")):
        raise LightcfError(
            f"{name} has times in {zone}, which is ambiguous: that abbreviation does not name one time zone. "
            f"Say how far it is ahead of UTC, as in {hint('utc_offset', '+05:30')}."
        )
    return int(f"{parts[1]}1") * (int(parts[2]) * 3600 + int(parts[3] or 0) * 60)


def _ambiguous(cell: str, name: str) -> LightcfError:
    mark, year = "/" if "/" in cell else "-", "%Y" if re.match(r"\d+\D\d+\D\d{4}", cell) else "%y"
    day_first, month_first = mark.join(["%d", "%m", year]), mark.join(["%m", "%d", year])
    return LightcfError(
        f"In {name} {cell!r} could have the day or the month first. Say which, with "
        f"{hint('time_format', day_first)} or {hint('time_format', month_first)}."
    )
