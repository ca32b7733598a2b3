"""The map between the user's own ids and row numbers."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.errors import LightcfError

TEXT = pa.large_string()
TAKE = pc.get_function("array_take")  # without the checks of its Python wrapper, which take longer than a short list


def as_arrow(values: np.ndarray) -> pa.Array:
    """Wrap a vector of numbers. `pa.array` would import pandas, which costs more than a whole command."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(data)])


def text_array(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.array([0, *accumulate(map(len, encoded))], np.int64)
    return pa.LargeStringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def repeated_text(text: str | None, count: int) -> pa.Array:
    if text is None:
        return pa.nulls(count, TEXT)
    encoded = text.encode(errors="replace")
    buffers = [None, pa.py_buffer(_offsets(len(encoded), count)), pa.py_buffer(encoded * count)]
    return pa.Array.from_buffers(TEXT, count, buffers)


@lru_cache(8)
def _offsets(size: int, count: int) -> bytes:
    return (size * np.arange(count + 1, dtype=np.int64)).tobytes()


def id_text(value: object) -> str:
    """Spell an id as a file would: text is untouched, and a whole number stored as a float loses its `.0`."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return value.decode() if isinstance(value, bytes) else str(value)


def id_list(ids: object) -> list[str]:
    """One id or any collection of them, as text."""
    if isinstance(ids, str):
        return [str(ids)]
    if isinstance(ids, list):
        return [each if type(each) is str else id_text(each) for each in ids]
    if isinstance(ids, Ids):
        return ids.text.to_pylist()
    if hasattr(ids, "columns"):
        raise LightcfError("A table is not a list of ids. Pass one of its columns.")
    if isinstance(ids, pa.Array | pa.ChunkedArray):
        return id_list(ids.to_pylist())
    return id_list(list(ids) if isinstance(ids, Iterable) and not isinstance(ids, bytes) else [ids])


class Ids:
    """Distinct ids as opaque text, in row order. Immutable."""

    def __init__(self, text: pa.Array) -> None:
        self.text = text if text.type == TEXT else text.cast(TEXT)

    def __len__(self) -> int:
        return len(self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ids) and self.text.equals(other.text)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.text.to_pylist())}

    def rows(self, ids: object) -> np.ndarray:
        """The row of each id, or -1 where it is unknown."""
        return np.array([self._rows.get(name, -1) for name in id_list(ids)], np.int32)

    def unknown(self, names: list[str]) -> list[str]:
        return [name for name in names if name not in self._rows]

    def take(self, rows: np.ndarray) -> pa.Array:
        return TAKE.call([self.text, as_arrow(rows)])

    def extended(self, more: Ids) -> Ids:
        """These ids in their rows, then those of `more` that are new."""
        return Ids(pa.concat_arrays([self.text, more.take(np.flatnonzero(self.rows(more) < 0))]))
