"""Moving between Arrow, NumPy and Python without the calls that import pandas, which is slower than most reads."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.ids import Ids, as_arrow, id_text, text_array


def as_numpy(values: pa.Array) -> np.ndarray:
    """View a vector of numbers that has no nulls."""
    return np.from_dlpack(values)


def as_floats(values: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Cast to float64, with NaN for null."""
    floats = pc.coalesce(values.cast(pa.float64(), safe=False), as_arrow(np.array([np.nan]))[0])
    return as_numpy(floats.combine_chunks() if isinstance(floats, pa.ChunkedArray) else floats)


def as_mask(flags: pa.Array) -> np.ndarray:
    """Booleans for NumPy, with False for null."""
    return as_numpy(pc.coalesce(flags, as_arrow(np.zeros(1, bool))[0]).cast(pa.uint8())).astype(bool)


def cells_array(cells: Any) -> pa.Array | pa.ChunkedArray:
    """A pandas column or a sequence of cells, as text if it mixes numbers and text, as workbooks and SQLite may."""
    try:
        return pa.array(cells)
    except pa.ArrowException, OverflowError, TypeError:
        gaps = cells.isna() if hasattr(cells, "isna") else (cell is None for cell in cells)
        return text_array(["" if gap else id_text(cell) for cell, gap in zip(cells, gaps, strict=True)])


def as_table(source: Any) -> pa.Table:
    """Collect anything that offers an Arrow stream."""
    return pa.RecordBatchReader.from_stream(source).read_all()


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string())


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def decoded(column: pa.Array) -> pa.Array:
    """The same values in a type that all compute functions take: no categories, views or untyped nulls."""
    if pa.types.is_dictionary(column.type):
        plain = pa.large_string() if column.type.value_type == pa.string_view() else column.type.value_type
        return column.cast(pa.dictionary(column.type.index_type, plain)).cast(plain)
    if isinstance(column.type, pa.BaseExtensionType):
        return text_array(["" if cell is None else str(cell) for cell in column.to_pylist()])
    return column.cast(pa.large_string()) if column.type in (pa.string_view(), pa.null()) else column


def distinct(column: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The distinct values, null included, and each cell's position among them."""
    chunks = column.dictionary_encode(null_encoding="encode").chunks
    return chunks[-1].dictionary, np.concatenate([as_numpy(chunk.indices) for chunk in chunks])


def numbered_ids(numbers: np.ndarray) -> Ids:
    return Ids(as_arrow(numbers).cast(pa.large_string()))


def take_or_null(values: pa.Array, rows: np.ndarray) -> pa.Array:
    """The values at `rows`, with null for -1."""
    return values.take(_rows_or_null(rows))


def null_where(values: pa.Array, mask: np.ndarray) -> pa.Array:
    """The values, with null where a boolean mask marks them."""
    if not mask.any():
        return values
    return values.take(_rows_or_null(np.where(mask, -1, np.arange(len(values)))))


def _rows_or_null(rows: np.ndarray) -> pa.Array:
    numbers = as_arrow(rows)
    return pa.Array.from_buffers(numbers.type, len(rows), [as_arrow(rows >= 0).buffers()[1], numbers.buffers()[1]])
