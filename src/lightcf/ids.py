"""The map between the user's own ids and row numbers."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa


def as_arrow(values: np.ndarray) -> pa.Array:
    """Wrap a vector of numbers. `pa.array` would import pandas, which costs more than a whole command."""
    values = np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])


def id_text(value: object) -> str:
    """Spell an id as a file would: text is untouched, and a whole number stored as a float loses its `.0`."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


class Ids:
    """Distinct ids as opaque text, in row order. Immutable."""

    def __init__(self, text: pa.Array) -> None:
        self.text = text if text.type == pa.large_string() else text.cast(pa.large_string())

    def __len__(self) -> int:
        return len(self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ids) and self.text.equals(other.text)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.text.to_pylist())}

    def rows(self, ids: "Ids | Iterable[object]") -> np.ndarray:
        """The row of each id, or -1 where it is unknown."""
        names = ids.text.to_pylist() if isinstance(ids, Ids) else map(id_text, ids)
        return np.array([self._rows.get(name, -1) for name in names], np.int32)

    def take(self, rows: np.ndarray) -> pa.Array:
        return self.text.take(as_arrow(rows))
