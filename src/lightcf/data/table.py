"""What every tabular format is reduced to."""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa

HEAD_ROWS = 200


@dataclass(frozen=True)
class Table:
    """A source whose columns are loaded only once they have been chosen.

    `head` holds the first rows as text. `names` is None where a header, if there is one, is still among them.
    `load(columns, start)` gives those columns from row `start` of the head to the end of the source.
    """

    format: str
    head: list[list[str]]
    load: Callable[[list[int], int], list[pa.ChunkedArray]]
    names: list[str] | None = None
    separator: str | None = None


def head_of(table: pa.Table) -> list[list[str]]:
    columns = (column.to_pylist() for column in table.slice(0, HEAD_ROWS).columns)
    return [["" if cell is None else str(cell).strip() for cell in row] for row in zip(*columns, strict=True)]


def preview(rows: list[list[str]]) -> str:
    """The first rows for a message, with control characters made harmless."""
    lines = [" | ".join(row) for row in rows if any(row)][:4]
    return "".join(f"\n  {repr(line[:110])[1:-1]}" for line in lines)
