"""What every tabular format is reduced to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pyarrow as pa

HEAD_ROWS = 200
BATCH_ROWS = 1 << 17


@dataclass(frozen=True)
class Table:
    """A source whose columns are loaded only once they have been chosen.

    `head` holds the first rows as text. `names` is None where a header, if there is one, is still among them.
    `load(columns, start)` gives those columns from row `start` of the head to the end, in batches.
    """

    format: str
    head: list[list[str]]
    load: Callable[[list[int], int], Iterable[pa.RecordBatch]]
    names: list[str] | None = None
    separator: str | None = None


def loaded_table(format: str, table: pa.Table, *, has_names: bool = True) -> Table:
    def load(columns: list[int], start: int) -> list[pa.RecordBatch]:
        return table.slice(start).select(columns).to_batches(BATCH_ROWS)

    return Table(format, head_of(table), load, table.column_names if has_names else None)


def head_of(table: pa.Table) -> list[list[str]]:
    # Python's own times cannot hold every Arrow time.
    columns = (
        (column.cast(pa.string()) if pa.types.is_temporal(column.type) else column).to_pylist()
        for column in table.slice(0, HEAD_ROWS).columns
    )
    return [["" if cell is None else str(cell).strip() for cell in row] for row in zip(*columns, strict=True)]


def preview(rows: list[list[str]]) -> str:
    """The first rows for a message, with control characters made harmless."""
    lines = [" | ".join(row) for row in rows if any(row)][:4]
    return "".join(f"\n  {repr(line[:110])[1:-1]}" for line in lines)
