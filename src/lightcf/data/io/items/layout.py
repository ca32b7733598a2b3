"""Finding the header, the ids and the titles of a table of items."""

import re
from dataclasses import dataclass

from lightcf.data.ids import Ids
from lightcf.data.io.formats.table import Table
from lightcf.data.io.layout.header import MOST_TITLE_ROWS, first_full_row, looks_like_data
from lightcf.data.io.names import USUAL, named, plain, recognised

ID_NAMES = set().union(*USUAL["item"], *USUAL["title"], {"id"})


@dataclass(frozen=True)
class ItemLayout:
    """`names` is None without a header. `title` is None where no name shows it. The data begins at row `start`."""

    names: list[str] | None
    key: int
    title: int | None
    start: int


def item_layout(table: Table, items: Ids, item_column: str, header: bool | None = None) -> ItemLayout:
    """The ids are in the `item_column`, else in one with a usual name, else in the one that holds the log's `items`."""
    if table.names is not None:
        names, start = table.names or None, 0
    else:
        names, start = _header(table.head, items, item_column, header)
    rows, labels = [row for row in table.head[start:] if any(row)], names or []

    def holds_items(column: int) -> bool:
        return 2 * len({row[column] for row in rows if column < len(row) and row[column] in items}) > len(rows)

    if not (keys := named(labels, item_column)):
        keys = _usual_keys(labels)
        others = [column for column, name in enumerate(labels) if plain(name) in ID_NAMES]
        if not keys:  # A blank name among others is a data frame's index.
            keys = [column for column, name in enumerate(labels or (rows or [[]])[0]) if name] or [0]
        keys = [column for column in (*keys, *others) if holds_items(column)] or keys
    titles = recognised([name * (column != keys[0]) for column, name in enumerate(labels)], "title")
    if names is None and any(len(row) > 1 and re.search(r"[^\W\d]{2}", row[1]) for row in rows):
        titles = [1]  # as in MovieLens
    return ItemLayout(names, keys[0], titles[0] if titles else None, start)


def _usual_keys(names: list[str]) -> list[int]:
    keys = recognised(names, "item")
    if not keys or keys == recognised(names, "title"):  # `product_name` is the id only if nothing else is
        coded = [column for column, name in enumerate(names) if plain(name).endswith(("id", "ids", "code", "key"))]
        keys = named(names, "id") or keys or (coded if recognised(names, "title") else [])
    return keys


def _header(rows: list[list[str]], items: Ids, item_column: str, header: bool | None) -> tuple[list[str] | None, int]:
    """The names, if there are any, and the row at which the data starts. Rows above the table are skipped."""
    if not any(map(any, rows)):
        return None, len(rows)
    for row, names in enumerate(rows[: MOST_TITLE_ROWS * (header is not False)]):
        has_title = bool(recognised(names, "title"))
        if names and names[0] in items and not has_title:
            break  # The data has begun, and a cell such as "Movie" is no name.
        is_first = not any(len(above) >= len(names) and all(above) for above in rows[:row])
        if len(names) > 1 and (named(names, item_column) or _usual_keys(names)) and (has_title or is_first):
            return names, row + 1
    first = first_full_row(rows)
    if header is None:
        header = rows[first][0] not in items and not looks_like_data(rows[first], rows[first + 1 :])
    return (rows[first], first + 1) if header else (None, first)
