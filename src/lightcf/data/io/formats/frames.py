"""Tables in memory: pandas, Polars, a DuckDB relation, any Arrow stream, a dict of columns."""

import sys
from collections.abc import Iterator
from itertools import chain
from typing import Any

import pyarrow as pa

from lightcf.data.arrays import as_table, cells_array
from lightcf.data.io.formats.table import HEAD_ROWS, Table, batches, head_of, loaded_table, reading
from lightcf.errors import LightcfError

SOURCE = "the table"


def frame_table(frame: Any) -> Table:
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(frame, pandas.DataFrame):
        return _pandas_table(frame)
    if polars and isinstance(frame, polars.LazyFrame):
        return _lazy_table(frame, polars)
    if isinstance(frame, dict):
        remedy = "Pass columns of one length and one type each."
        with reading(SOURCE, TypeError, ValueError, OverflowError, remedy=remedy):
            return loaded_table(SOURCE, "table", pa.table({name: _by_row(cells) for name, cells in frame.items()}))
    if hasattr(frame, "__arrow_c_stream__"):
        return _stream_table(frame)
    raise LightcfError(
        f"Cannot read a {type(frame).__name__}. Pass a path or a list of them, a pandas, Polars, DuckDB or Arrow "
        "table, a dict of columns or a SciPy sparse matrix."
    )


def _by_row(cells: Any) -> Any:
    """A matrix is a column of vectors."""
    return list(cells) if getattr(cells, "ndim", 1) == 2 else cells


def _pandas_table(frame: Any) -> Table:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()

    def converted(rows: Any, columns: list[int] | range) -> pa.Table:
        return pa.table({str(column): cells_array(rows.iloc[:, column]) for column in columns})

    width = frame.shape[1]
    names = [] if list(frame.columns) == list(range(width)) else [str(name) for name in frame.columns]
    head = head_of(converted(frame.head(HEAD_ROWS), range(width)).columns)
    return Table(SOURCE, "table", head, lambda columns, start: batches(converted(frame, columns)), names)


def _lazy_table(frame: Any, polars: Any) -> Table:
    """Only the chosen columns are computed."""

    def collected(query: Any) -> pa.Table:
        with reading(SOURCE, polars.exceptions.PolarsError, remedy="Correct its query."):
            return as_table(query.collect())

    def load(columns: list[int], start: int) -> Iterator[list[pa.Array]]:
        return batches(collected(frame.select(polars.nth(columns))))

    first = collected(frame.head(HEAD_ROWS))
    return Table(SOURCE, "table", head_of(first.columns), load, first.column_names)


def _stream_table(frame: Any) -> Table:
    """A stream can be read only once, so the batches that give the head are kept."""
    remedy = "Pass a table, not a column, and check what produces it."
    first: list[pa.RecordBatch] = []
    with reading(SOURCE, Exception, remedy=remedy):  # each producer has errors of its own
        stream = pa.RecordBatchReader.from_stream(frame)
        while sum(map(len, first)) < HEAD_ROWS and (batch := next(stream, None)) is not None:
            first.append(batch)

    def load(columns: list[int], start: int) -> Iterator[list[pa.Array]]:
        with reading(SOURCE, Exception, remedy=remedy):
            for batch in chain(first, stream):
                yield from batches(pa.Table.from_batches([batch.select(columns)]))

    head = head_of(pa.Table.from_batches(first, stream.schema).columns)
    return Table(SOURCE, "table", head, load, stream.schema.names)
