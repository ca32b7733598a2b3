"""A distinct name for each column of a catalogue."""

from collections import Counter
from itertools import count

from lightcf.data.catalogue import Catalogue
from lightcf.data.io.formats.table import Table, preview
from lightcf.data.io.items.layout import ItemLayout
from lightcf.data.io.names import named, plain
from lightcf.data.report import Report
from lightcf.errors import LightcfError

UNNAMED = "", "unnamed0", "indexlevel0"


def column_names(
    table: Table, layout: ItemLayout, earlier: Catalogue | None, report: Report, may_be_bare: bool
) -> dict[int, str]:
    """The names of the columns to read, by position. Those of an `earlier` catalogue keep their spelling.

    A table that `may_be_bare` needs only the ids.
    """
    rows = [row for row in table.head[layout.start :] if any(row)]
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda width: (widths[width], width))
    if width < 2 and not may_be_bare:
        raise LightcfError(
            f"{table.source} has one column:{preview(table.head)}\nA catalogue needs the items' ids and at least one "
            "more, such as their titles. If it has them, part them with commas, semicolons or tabs."
        )
    written, names = [*(layout.names or []), *[""] * width][:width], dict[int, str]()
    for position, cell in enumerate(written):
        is_unnamed = layout.names and plain(cell) in UNNAMED and position != layout.key
        if is_unnamed and all(row[position].isdecimal() or not row[position] for row in rows if len(row) == width):
            continue  # a data frame's index, or what follows a trailing separator
        name = cell.strip() or ("title" if position == layout.title else f"column_{position + 1}")
        if earlier is not None:
            name = _as_before(name, position == layout.title, written, earlier)
        if name in names.values():
            free = next(each for number in count(2) if (each := f"{name}_{number}") not in {*written, *names.values()})
            report.remark(f"{table.source} has several columns named {name!r}. Column {position + 1} is now {free!r}.")
            name = free
        names[position] = name
    return names


def position_of(name: str, names: dict[int, str], source: str) -> int:
    if not (found := named(list(names.values()), str(name))):
        raise LightcfError(f"{source} has no column {name!r}. Choose one of {list(names.values())}.")
    return list(names)[found[0]]


def _as_before(name: str, is_title: bool, written: list[str], earlier: Catalogue) -> str:
    """`Price` is the known `price`, and `name` the known `title`. A description is no title if there is a better."""
    known = list(earlier.columns)
    if match := named(known, name):
        return name if known[match[0]] in written else known[match[0]]
    if is_title and earlier.title and plain(name) != "description" and not named(written, earlier.title):
        return earlier.title
    return name
