"""Turning a column of ids, of any type, into text ids and row numbers."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import as_floats, as_numpy, distinct, is_text
from lightcf.errors import LightcfError
from lightcf.ids import Ids, as_arrow, id_text, text_array

MANY_ROWS = 300_000  # fewer are numbered by Arrow in less time than it takes to load the kernel


class IdColumn:
    """Takes a column batch by batch."""

    def __init__(self, role: str) -> None:
        self._role = role
        self._interner: Any = None
        self._texts: list[pa.Array] = []
        self._numbers: list[np.ndarray] = []
        self._rest: list[pa.Array] = []  # not numbered yet

    def add(self, cells: pa.Array) -> None:
        self._rest.append(cells)
        if is_text(cells.type) and (self._interner or sum(map(len, self._rest)) > MANY_ROWS):
            from lightcf.kernels.interning import Interner

            self._interner = self._interner or Interner()
            while self._rest:
                self._intern(_filled(self._rest.pop(0)))

    def _intern(self, text: pa.Array) -> None:
        _, offsets, content = text.buffers()
        bounds = np.frombuffer(offsets, np.int32 if text.type == pa.string() else np.int64)[text.offset :]
        numbers, firsts = self._interner.numbers(bounds[: len(text) + 1], np.frombuffer(content, np.uint8))
        self._numbers.append(numbers)
        self._texts.append(text.take(as_arrow(firsts)).cast(pa.large_string()))

    def finish(self) -> tuple[Ids, np.ndarray]:
        """The distinct ids, and each cell's row among them: -1 where it is empty."""
        texts = self._texts
        if self._rest:
            values, numbers = distinct(pa.chunked_array(self._rest))
            self._numbers.append(numbers + sum(map(len, texts)))
            texts.append(_as_text(values, self._role))
        text = pc.utf8_trim_whitespace(pa.concat_arrays([text_array([]), *texts]))
        if len(broken := text.filter(pc.match_substring_regex(text, "\n"))):
            raise LightcfError(f"The {self._role} id {broken[0].as_py()[:60]!r} spans lines. Close its quotes.")
        ids, rows = _sorted_distinct(text)
        cell_rows, start = np.empty(sum(map(len, self._numbers)), np.int32), 0
        while self._numbers:
            numbers = self._numbers.pop(0)
            rows.take(numbers, out=cell_rows[start : start + len(numbers)], mode="wrap")  # "raise" would buffer.
            start += len(numbers)
        return ids, cell_rows


def _sorted_distinct(text: pa.Array) -> tuple[Ids, np.ndarray]:
    """Ids sort by length and then by text. That needs no locale and keeps whole numbers in their order."""
    keys = pa.Table.from_arrays([pc.binary_length(text), text], ["length", "text"])
    order = pc.sort_indices(keys, [("length", "ascending"), ("text", "ascending")])
    text = text.take(order)
    is_first = pc.not_equal(text, pa.concat_arrays([text_array([""]), text])[:-1])
    rows = np.empty(len(text), np.int32)
    rows[as_numpy(order)] = as_numpy(is_first.cast(pa.int32())).cumsum() - 1
    return Ids(text.filter(is_first)), rows


def _filled(text: pa.Array) -> pa.Array:
    return pc.coalesce(text, text_array([""]).cast(text.type)[0]) if text.null_count else text


def _as_text(values: pa.Array, role: str) -> pa.Array:
    if is_text(values.type) or pa.types.is_integer(values.type):
        return _filled(values.cast(pa.large_string()))
    if pa.types.is_floating(values.type):
        exact_below = 2.0 ** (np.finfo(f"float{values.type.bit_width}").nmant + 1)
        if (np.abs(as_floats(values)) >= exact_below).any():
            raise LightcfError(f"The {role} ids are floats too large to be exact. Load that column as text.")

    def spelled(value: object) -> str:
        if isinstance(value, bytes):
            return value.decode(errors="backslashreplace")
        return "" if value is None or value != value else id_text(value)

    return text_array([spelled(value) for value in values.to_pylist()])
