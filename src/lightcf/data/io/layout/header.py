"""Finding where the data starts among a file's first rows, and whether a row of names precedes it."""

import re
from statistics import median_low

from lightcf.data.io.formats.table import preview
from lightcf.data.io.names import named, recognised
from lightcf.data.options import ROLES, ReadOptions, hint
from lightcf.data.report import Report
from lightcf.errors import LightcfError

MOST_TITLE_ROWS = 30


def is_number(cell: str) -> bool:
    return re.fullmatch(r"[-+]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?", cell) is not None


def _given_name(options: ReadOptions, role: str) -> str | None:
    given = getattr(options, role)
    return given if isinstance(given, str) and not given.isdecimal() and not options.declines(role) else None


def named_row(rows: list[list[str]], options: ReadOptions, report: Report) -> int | None:
    """The row that names the most roles, and two at least: a lone `book` may well be an id."""

    def roles_named(row: list[str]) -> int:
        columns = set()
        for role in ROLES:
            given = _given_name(options, role) or report.choices.get(role)
            chosen = named(row, given) if isinstance(given, str) and given != "none" else []
            # `event` and `invoice` are likely cells too, so they count only when chosen.
            columns.update((chosen or ([] if role in ("event", "basket") else recognised(row, role)))[:1])
        return len(columns)

    scores = [roles_named(row) for row in rows[:MOST_TITLE_ROWS]]
    return scores.index(max(scores)) if scores and max(scores) >= 2 else None


def names_items(rows: list[list[str]]) -> bool:
    """Whether a row names the ids and the titles of a table of items. In the first row, one of the two will do."""
    counts = (
        bool(recognised(row, "item") or named(row, "id")) + bool(recognised(row, "title")) if len(row) > 1 else 0
        for row in rows[:MOST_TITLE_ROWS]
    )
    return any(count > bool(number) for number, count in enumerate(counts))


def find_header(
    rows: list[list[str]], options: ReadOptions, report: Report, source: str
) -> tuple[list[str] | None, int]:
    """The column names, if there are any, and the row at which the data starts."""
    if options.header is not False and (found := named_row(rows, options, report)) is not None:
        return rows[found], found + 1
    first = first_full_row(rows)
    has_header = options.header
    if has_header is None and any(_given_name(options, role) for role in ROLES):
        has_header = True
    if has_header is None:
        has_header = _looks_like_names(rows[first], [row for row in rows[first + 1 :] if any(row)])
    if has_header is None and isinstance(report.choices.get("user"), int):  # the earlier data had no names
        has_header = False
    if has_header is None:
        raise LightcfError(
            f"Cannot tell whether the first row of {source} is column names or data:{preview(rows[first:])}\n"
            f"Pass {hint('header', False)} if it is data. If it is names, pass {hint('header', True)} "
            f"with {hint('user')} and {hint('item')}."
        )
    return (rows[first], first + 1) if has_header else (None, first)


def first_full_row(rows: list[list[str]]) -> int:
    """Skip a title and export details: rows of one cell, or of text that is narrower than the table."""
    filled = [sum(map(bool, row)) for row in rows]
    usual = median_low(filter(None, filled))
    for index, row in enumerate(rows):
        if filled[index] >= usual or (filled[index] >= 2 and looks_like_data(row, rows[index + 1 :])):
            return index
    return 0


def looks_like_data(row: list[str], below: list[list[str]]) -> bool:
    """Some cell is a number, comes again in its column, or has its digits where a later cell has them."""

    def shape(cell: str) -> str:
        return re.sub(r"\d+", "0", cell)

    return any(
        is_number(cell) or any(shape(cell) == shape(later[column]) for later in below if column < len(later))
        for column, cell in enumerate(row)
        if cell
    )


def _looks_like_names(row: list[str], below: list[list[str]]) -> bool | None:
    if looks_like_data(row, below):
        return False
    columns = ([later[column] for later in below if column < len(later)] for column in range(len(row)))
    heads_numbers = (cells and all(map(is_number, cells)) for name, cells in zip(row, columns, strict=True) if name)
    return True if any(heads_numbers) and not re.search(r"\d", "".join(row)) else None
