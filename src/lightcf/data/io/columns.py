"""Choosing the user, item, weight and time columns."""

import re
from dataclasses import dataclass, replace
from typing import Any

from lightcf.data.io.header import find_header, is_number
from lightcf.data.io.names import named, recognised
from lightcf.data.io.table import Table, preview
from lightcf.data.options import ROLES, ReadOptions, hint
from lightcf.data.report import Report, counted
from lightcf.errors import LightcfError

# Research data that uses these has the user first. Exports with commas or semicolons come in any order.
CONVENTIONAL_SEPARATORS = ("::", " ", "\t")
EARLIEST_UNIX_TIME = 1e8
DAY = r"(19|20)\d\d[01]\d[0-3]\d"


@dataclass(frozen=True)
class Layout:
    names: list[str] | None
    start: int
    columns: dict[str, int]

    def name(self, role: str) -> str | None:
        return self.names[self.columns[role]] or None if self.names and role in self.columns else None


def find_layout(table: Table, options: ReadOptions, report: Report) -> Layout:
    if not any(map(any, table.head)):
        raise LightcfError(f"{report.source} is empty. It needs a row per interaction, with a user and an item.")
    names, start = (table.names, 0) if table.names is not None else find_header(table.head, options, report.source)
    rows = [row for row in table.head[start:] if any(row)]
    if not rows:
        raise LightcfError(f"{report.source} has column names but no data. It needs a row per interaction.")
    width = len(names) if names else max(column + 1 for row in rows for column, cell in enumerate(row) if cell)
    shown = f"{report.source}, which starts:{preview([names or [], *rows])}\n"
    if width < 2:
        raise LightcfError(f"There is only one column in {shown}If there are more, pass {hint('separator')}.")

    options = _with_earlier_choices(options, report.choices, names, width)
    choices = {role: getattr(options, role) for role in ROLES}
    unset = [role for role in ROLES if choices[role] is None]
    columns = {
        role: _given(role, choice, names or [], width, shown)
        for role, choice in choices.items()
        if role not in unset and not options.declines(role)
    }
    if len(set(columns.values())) < len(columns):
        raise LightcfError(f"One column was given for two roles in {shown}Give each role its own column.")
    usual = _by_name(names, unset, columns, shown) if names else _by_position(table, rows, columns, report)
    columns |= {role: column for role, column in usual.items() if role in unset and column not in columns.values()}
    if missing := [role for role in ("user", "item") if role not in columns]:
        remedy = " and ".join(hint(role, ROLES.index(role) + 1) for role in missing)
        raise LightcfError(
            f"Cannot tell which column holds the {' and which the '.join(missing)} in {shown}"
            f"Pass {remedy}, with the right {'names or ' if names else ''}positions for your data."
        )

    layout = Layout(names, start, {role: columns[role] for role in ROLES if role in columns})
    report.columns = {role: layout.name(role) or f"column {column + 1}" for role, column in layout.columns.items()}
    report.choices = {role: "none" for role in ROLES if options.declines(role)}
    report.choices |= {role: layout.name(role) or column + 1 for role, column in layout.columns.items()}
    if titles := sum(map(any, table.head[: max(start - bool(names), 0)])):
        report.remarks.append(f"Skipped {counted(titles, 'row')} above the table.")
    spare = (
        [row[column] for row in rows if column < len(row)] for column in range(width) if column not in columns.values()
    )
    if "weight" in unset and "weight" not in columns and any(not names or _may_be_ratings(cells) for cells in spare):
        report.remarks.append(f"Every row counts as a like. If a column holds ratings, pass {hint('weight')}.")
    return layout


def _with_earlier_choices(
    options: ReadOptions, earlier: dict[str, str | int], names: list[str] | None, width: int
) -> ReadOptions:
    """Read later data by the training data's columns, where it has them and no option says otherwise."""

    def applies(choice: str | int) -> bool:
        if isinstance(choice, int):
            return not names and choice <= width and options.user is None and options.item is None
        return choice == "none" or len(named(names or [], choice)) == 1

    given = [getattr(options, role) for role in ROLES]
    inherited: dict[str, Any] = {
        role: choice
        for role, choice in earlier.items()
        if getattr(options, role) is None and applies(choice) and (choice == "none" or choice not in given)
    }
    return replace(options, **inherited)


def _may_be_ratings(cells: list[str]) -> bool:
    return all(re.fullmatch(r"(10|\d)([.,][05])?|", cell) for cell in cells)


def _given(role: str, choice: str | int, names: list[str], width: int, shown: str) -> int:
    matches = named(names, choice) if isinstance(choice, str) else []
    if len(matches) == 1:
        return matches[0]
    if str(choice).isdecimal() and 1 <= int(choice) <= width:
        return int(choice) - 1
    raise LightcfError(
        f"There is {'more than one' if matches else 'no'} column {choice!r} in {shown}"
        f"Give {hint(role)} {f'one of the names {names} or ' if names else ''}a position from 1 to {width}."
    )


def _by_name(names: list[str], roles: list[str], given: dict[str, int], shown: str) -> dict[str, int]:
    free = ["" if column in given.values() else name for column, name in enumerate(names)]
    candidates = {role: recognised(free, role) for role in roles}
    for role, columns in candidates.items():
        if len(columns) > 1:
            raise LightcfError(
                f"The {role} could be {' or '.join(repr(names[column]) for column in columns)} in {shown}"
                f"Choose one, as in {hint(role, columns[0] + 1)}."
            )
    return {role: columns[0] for role, columns in candidates.items() if columns}


def _by_position(table: Table, rows: list[list[str]], given: dict[str, int], report: Report) -> dict[str, int]:
    """Without names: two ids, then perhaps a weight and a time."""
    width = sorted(len(row) for row in rows)[len(rows) // 2]
    extras = {column: [row[column] for row in rows if len(row) == width and row[column]] for column in range(2, width)}
    extras = {column: cells for column, cells in extras.items() if cells}
    if len(extras) > 2 or not all(is_number(cell) for cells in extras.values() for cell in cells):
        return {}
    if given.get("user", 0) > 1 or given.get("item", 0) > 1:
        return {}
    columns: dict[str, int] = {}
    for column, cells in extras.items():
        is_time = all(
            cell.isdecimal() and (int(cell) > EARLIEST_UNIX_TIME or re.fullmatch(DAY, cell)) for cell in cells
        )
        columns.setdefault("time" if is_time or "weight" in columns else "weight", column)
    if "user" in given or "item" in given:
        user = given["user"] if "user" in given else 1 - given["item"]
        return columns | {"user": user, "item": 1 - user}
    if not extras or table.separator in CONVENTIONAL_SEPARATORS:
        report.remarks.append(f"With no column names, the user is taken to come first; if not, pass {hint('user', 2)}.")
        return columns | {"user": 0, "item": 1}
    return columns
