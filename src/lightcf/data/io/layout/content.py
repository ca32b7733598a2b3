"""Telling columns by their first cells, where names do not."""

import re

from lightcf.data.event_types import USUAL, type_name
from lightcf.data.io.formats.table import Table
from lightcf.data.io.layout.header import is_number
from lightcf.data.options import hint
from lightcf.data.report import Report

# Research data that uses these has the user first. Exports with commas or semicolons come in any order.
CONVENTIONAL_SEPARATORS = ("::", " ", "\t")
EARLIEST_UNIX_TIME = 1e8
DAY = r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d"
DATE = r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?([-/.]\d\d?[-/.]|[- ][A-Za-z]{3,9}[- ])(\d\d){1,2})([ T]\d\d?:.*)?"
EVENT_TYPES = {name for _, *groups in USUAL for name in " ".join(groups).split()}


def holds_times(cells: list[str]) -> bool:
    """Whether these are dates, or Unix times since 2001."""
    return _holds(cells, rf"{DATE}|{DAY}|1\d{{9}}(\d{{3}})*(\.\d+)?")


def holds_event_types(cells: list[str]) -> bool:
    """Whether most of these are usual types of event."""
    usual = {cell for cell in set(cells) if not is_number(cell) and type_name(cell) in EVENT_TYPES}
    return 2 * sum(cell in usual for cell in cells) > len(cells)


def by_content(cells: list[list[str]], given: dict[str, int], table: Table, report: Report) -> dict[str, int]:
    """The roles of nameless columns: two ids, then perhaps a weight and a time. Dates and types may be anywhere."""
    columns = _evident(cells, given) | given
    free = [column for column, filled in enumerate(cells) if (filled or column < 2) and column not in columns.values()]
    ids = [columns[role] for role in ("user", "item") if role in columns]
    extras = [column for column in free if column > 1]
    if max(ids, default=0) > 1 or not {0, 1} <= {*free, *ids}:
        return columns
    if len(extras) > 2 or not all(is_number(cell) for column in extras for cell in cells[column]):
        return columns
    for column in extras:
        is_time = all(
            cell.isdecimal() and (int(cell) > EARLIEST_UNIX_TIME or re.fullmatch(DAY, cell)) for cell in cells[column]
        )
        columns.setdefault("time" if is_time or "weight" in columns else "weight", column)
    if ids:
        user = given["user"] if "user" in given else 1 - given["item"]
        return columns | {"user": user, "item": 1 - user}
    if not any(cells[2:]) or table.separator in CONVENTIONAL_SEPARATORS:
        report.remark(f"With no column names, the user is taken to come first; if not, pass {hint('user', 2)}.")
        return columns | {"user": 0, "item": 1}
    return columns


def suggestion(cells: list[list[str]], columns: dict[str, int]) -> str:
    """Options for the ids that `columns` lacks. They point to the columns that look most like ids."""

    def doubt(column: int) -> tuple[bool, ...]:
        has_fractions = any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", cell) for cell in cells[column])
        is_id = column in (columns.get("user"), columns.get("item"))
        return is_id, column in columns.values(), not cells[column], _holds(cells[column], DATE), has_fractions

    missing = [role for role in ("user", "item") if role not in columns]
    likely = sorted(sorted(range(len(cells)), key=doubt)[: len(missing)])
    return " and ".join(hint(role, column + 1) for role, column in zip(missing, likely, strict=True))


def _evident(cells: list[list[str]], given: dict[str, int]) -> dict[str, int]:
    """The columns of times and of event types, in a table that has more than its two ids."""
    if sum(map(bool, cells)) < 3:
        return {}
    free = [column for column in range(len(cells)) if column not in given.values()]
    times = [column for column in free if holds_times(cells[column])]
    # Ten digits in one of the first columns are as likely an ISBN, unless the numbers after them are no ratings.
    is_rated = _holds(cells[2], r"(10|\d)([.,]\d+)?")
    times = [column for column in times if column > 1 or _holds(cells[column], f"{DATE}|{DAY}") or not is_rated]
    times = times or [column for column in free if column < 2 and _are_moments(cells[column])]
    types = [column for column in free if holds_event_types(cells[column])]
    return {role: found[-1] for role, found in (("time", times), ("event", types)) if found}


def _are_moments(cells: list[str]) -> bool:
    """Whether these are Unix times since 1990 rather than long ids, which come again or have an ISBN's check digit."""
    if not _holds(cells, r"(6[4-9]\d{7}|[7-9]\d{8}|1\d{9}(\d{3})*)(\.\d+)?") or len(set(cells)) < 0.9 * len(cells):
        return False
    checks = (sum(place * int(digit) for place, digit in enumerate(reversed(cell), 1)) % 11 for cell in cells)
    return not _holds(cells, r"\d{9,10}") or any(checks)


def _holds(cells: list[str], pattern: str) -> bool:
    return bool(cells) and all(re.fullmatch(pattern, cell) for cell in cells)
