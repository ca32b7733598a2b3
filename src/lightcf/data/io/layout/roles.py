"""Choosing the user, item, weight, time, event and basket columns."""

import re
from dataclasses import dataclass, replace
from typing import Any

from lightcf.data.io.formats.table import NESTED, Table, preview
from lightcf.data.io.layout.content import by_content, holds_event_types, holds_times, suggestion
from lightcf.data.io.layout.header import find_header
from lightcf.data.io.names import DOUBTFUL, named, plain, recognised
from lightcf.data.io.values.cells import MISSING
from lightcf.data.options import ROLES, ReadOptions, hint
from lightcf.data.report import Report, counted
from lightcf.errors import LightcfError

FLAGS = {"0", "1", "0.0", "1.0", "true", "false", "yes", "no", "y", "n"}
SHAPES = {"weight": r"[-+−]?[.,]?\d[\d\s.,'’]*([eE][-+]?\d+)?", "time": r".*\d.*"}  # noqa: RUF001


@dataclass(frozen=True)
class Layout:
    """A table's column `names`, the row of its head at which the data `start`s, and each role's column."""

    names: list[str] | None
    start: int
    columns: dict[str, int]

    def name(self, role: str) -> str | None:
        return self.names[self.columns[role]] or None if self.names and role in self.columns else None


def find_layout(table: Table, options: ReadOptions, report: Report) -> Layout | None:
    """Settle a table's layout and enter it in the report. None for a table with no data."""
    if not any(map(any, table.head)):
        return None
    names, start = find_header(table.head, options, report, table.source) if table.names is None else (table.names, 0)
    if not (rows := [row for row in table.head[start:] if any(row)]):
        return None
    width = len(names) if names else max(column + 1 for row in rows for column, cell in enumerate(row) if cell)
    shown = f"{table.source}, which starts:{preview([names or [], *rows])}\n"
    if width < 2:
        raise LightcfError(f"There is only one column in {shown}If there are more, pass {hint('separator')}.")

    options = _with_earlier_choices(options, report.choices, names, width)
    unset = [role for role in ROLES if getattr(options, role) is None]
    given = (role for role in ROLES if role not in unset and not options.declines(role))
    columns = {role: _given(role, getattr(options, role), names or [], width, shown) for role in given}
    if len(set(columns.values())) < len(columns):
        raise LightcfError(f"One column was given for two roles in {shown}Give each role its own column.")
    cells = _columns(rows, width)
    usual = _by_name(names, cells, unset, columns, shown) if names else by_content(cells, columns, table, report)
    columns |= {role: column for role, column in usual.items() if role in unset and column not in columns.values()}
    if missing := [role for role in ("user", "item") if role not in columns]:
        raise LightcfError(
            f"Cannot tell which column holds the {' and which the '.join(missing)} in {shown}Pass "
            f"{suggestion(cells, columns)}, with the right {'names or ' if names else ''}positions for your data."
        )

    layout = Layout(names, start, {role: columns[role] for role in ROLES if role in columns})
    _enter(layout, cells, options, report)
    if titles := sum(map(any, table.head[: max(start - bool(names), 0)])):
        report.remark(f"Skipped {counted(titles, 'row')} above the table.")
    return layout


def _columns(rows: list[list[str]], width: int) -> list[list[str]]:
    """Each column's filled cells, in the rows of the usual length."""
    usual = sorted(map(len, rows))[len(rows) // 2]
    rows = [row for row in rows if len(row) == usual]
    return [[row[column] for row in rows if column < usual and row[column]] for column in range(width)]


def _enter(layout: Layout, cells: list[list[str]], options: ReadOptions, report: Report) -> None:
    names = layout.names or [""] * len(cells)
    labels = [name or f"column {column + 1}" for column, name in enumerate(names)]
    spare = [column for column, name in enumerate(names) if column not in layout.columns.values()]
    spare = [column for column in spare if names[column] or cells[column]]
    report.columns = {role: labels[column] for role, column in layout.columns.items()} | report.columns
    report.unused = list(dict.fromkeys([*report.unused, *(labels[column] for column in spare)]))
    report.choices |= {role: "none" for role in ROLES if options.declines(role)}
    report.choices |= {role: names[column] or column + 1 for role, column in layout.columns.items()}
    may_be_rated = any(not layout.names or _may_be_ratings(cells[column]) for column in spare)
    if may_be_rated and options.weight is None and not {"weight", "event"} & layout.columns.keys():
        report.remark(f"Every row counts as a like. If a column holds ratings, pass {hint('weight')}.")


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


def _by_name(
    names: list[str], cells: list[list[str]], roles: list[str], given: dict[str, int], shown: str
) -> dict[str, int]:
    columns = dict(given)
    for role in roles:
        free = [
            name if column not in columns.values() and _fits(role, name, cells[column]) else ""
            for column, name in enumerate(names)
        ]
        found = recognised(free, role)
        if role == "event" and len(found) > 1:
            found = [column for column in found if holds_event_types(cells[column])] or found
        if role == "time" and found and plain(names[found[0]]) == "date":  # a whole time tells more than its day
            found = [column for column in named(free, "time") if holds_times(cells[column])] or found
        if len(found) > 1 and role != "basket":
            raise LightcfError(
                f"The {role} could be {' or '.join(repr(names[column]) for column in found)} in {shown}"
                f"Choose one, as in {hint(role, found[0] + 1)}."
            )
        if found:
            columns[role] = found[0]
    return columns


def _fits(role: str, name: str, cells: list[str]) -> bool:
    """Whether a column's first cells allow a role. A film's `Action` flag and its `type` are no event types."""
    if role in ("event", "basket") and NESTED in cells:
        return False
    if plain(name) in DOUBTFUL.get(role, ()):
        filled = [cell for cell in cells if cell.lower() not in MISSING]
        return 2 * sum(bool(re.fullmatch(SHAPES[role], cell)) for cell in filled) >= len(filled)
    if role == "event" and plain(name) == "type":
        return holds_event_types(cells)
    return role != "event" or plain(name) != "action" or not {cell.lower() for cell in cells} <= FLAGS
