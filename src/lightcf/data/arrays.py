"""Moving between Arrow, NumPy and Python without the calls that import pandas, which is slower than most reads."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from lightcf.ids import Ids, as_arrow


def as_numpy(values: pa.Array) -> np.ndarray:
    """View a vector of numbers that has no nulls."""
    return np.from_dlpack(values)


def text_array(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return pa.LargeStringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def numbered_ids(numbers: np.ndarray) -> Ids:
    return Ids(as_arrow(numbers).cast(pa.large_string()))


def take_or_null(values: pa.Array, rows: np.ndarray) -> pa.Array:
    """The values at `rows`, with null for -1."""
    padded = pa.concat_arrays([values, pa.nulls(1, values.type)])
    return padded.take(as_arrow(np.where(rows < 0, len(values), rows)))
