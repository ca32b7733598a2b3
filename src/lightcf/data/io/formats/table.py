"""What every tabular format is reduced to."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from lightcf.data.arrays import decoded
from lightcf.data.options import hint
from lightcf.errors import LightcfError

HEAD_ROWS = 200
BATCH_ROWS = 1 << 17
NESTED = "[…]"  # stands for a list or a record among the first rows


@dataclass(frozen=True)
class Table:
    """A source whose columns are loaded only once they have been chosen.

    `head` holds the first rows as text. `names` is None where a header, if there is one, is still among them.
    `load(columns, start)` gives those columns from row `start` of the head to the end, in batches.
    Where a row may lack a column, as in JSON, `present(columns)` marks for each the rows that have it.
    """

    source: str
    format: str
    head: list[list[str]]
    load: Callable[[list[int], int], Iterable[list[pa.Array]]]
    names: list[str] | None = None
    separator: str | None = None
    sheets: list[str] = field(default_factory=list)  # all those of its workbook
    present: Callable[[list[int]], list[np.ndarray]] | None = None


def loaded_table(source: str, format: str, table: pa.Table, *, has_names: bool = True) -> Table:
    def load(columns: list[int], start: int) -> Iterator[list[pa.Array]]:
        return batches(table.slice(start).select(columns))

    return Table(source, format, head_of(table.columns), load, table.column_names if has_names else None)


def batches(table: pa.Table) -> Iterator[list[pa.Array]]:
    return (batch.columns for batch in table.to_batches(BATCH_ROWS))


def head_of(columns: Iterable[pa.Array | pa.ChunkedArray]) -> list[list[str]]:
    """The first rows as text."""
    return [list(row) for row in zip(*(_shown(column[:HEAD_ROWS]) for column in columns), strict=True)]


def _shown(column: pa.Array | pa.ChunkedArray) -> list[str]:
    """Times never become Python's, which cannot hold them all and need a database of zones that Windows lacks."""
    column = decoded(column)
    if pa.types.is_nested(column.type):
        return [NESTED] * len(column)
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))
    if pa.types.is_temporal(column.type) and not pa.types.is_interval(column.type):
        column = column.cast(pa.string())
    return ["" if cell is None else str(cell).strip() for cell in column.to_pylist()]


def preview(rows: list[list[str]]) -> str:
    """The first rows for a message, with control characters made harmless."""
    lines = [" | ".join(row) for row in rows if any(row)][:4]
    return "".join(f"\n  {repr(line[:110])[1:-1]}" for line in lines)


@contextmanager
def reading(what: str, *errors: type[Exception], remedy: str = "") -> Iterator[None]:
    """Turn a library's `errors` into one that says `what` could not be read."""
    try:
        yield
    except LightcfError:
        raise
    except (*errors, pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError):
            raise
        cause = str(error).strip().partition("\n")[0].partition(" Try ")[0].rstrip(". ")
        remedy = remedy or f"Export it again, or pass {hint('format')}."
        raise LightcfError(f"Cannot read {what}: {cause}. {remedy}") from None


class UnchosenTable(LightcfError):
    """A file holds these `tables`, and none of them was chosen."""

    def __init__(self, message: str, tables: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.tables = list(tables)
