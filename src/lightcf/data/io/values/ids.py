"""Turning a column of ids, of any type, into text ids and row numbers."""

from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import as_floats, as_mask, distinct, is_text
from lightcf.data.events import Labels
from lightcf.data.ids import SPACES, TEXT, Ids, as_arrow, id_text, text_array
from lightcf.data.io.values.guests import PLACEHOLDER
from lightcf.data.ordering import sort_texts
from lightcf.errors import LightcfError

MANY_ROWS = 300_000  # fewer are numbered by Arrow in less time than it takes to load the kernel
WHOLE_FLOAT = r"^(-?\d+)\.0+$"


class IdColumn:
    """Takes a column batch by batch. The batches may differ in type. `known` ids keep their spelling."""

    def __init__(self, role: str, known: Ids | None = None) -> None:
        self._role, self._known = role, known
        self._interner: Any = None
        self._interned: list[pa.Array] = []  # the distinct texts, in the interner's order
        self._batches: list[pa.Array | np.ndarray] = []  # cells, or their numbers once interned
        self._text_rows = 0

    def add(self, cells: pa.Array) -> None:
        self._text_rows += len(cells) * is_text(cells.type)
        self._batches.append(cells)
        if self._text_rows > MANY_ROWS:
            for row in range(len(self._batches) - 1 if self._interner else 0, len(self._batches)):
                if isinstance(batch := self._batches[row], pa.Array) and is_text(batch.type):
                    self._batches[row] = self._intern(_filled(batch))

    def _intern(self, text: pa.Array) -> np.ndarray:
        from lightcf.kernels.interning import Interner

        self._interner = self._interner or Interner()
        _, offsets, content = text.buffers()
        bounds = np.frombuffer(offsets, np.int32 if text.type == pa.string() else np.int64)[text.offset :]
        numbers, firsts = self._interner.numbers(bounds[: len(text) + 1], np.frombuffer(content, np.uint8))
        self._interned.append(text.take(as_arrow(firsts)).cast(TEXT))
        return numbers

    def finish(self) -> Labels:
        """The distinct ids, cleaned, and each cell's row among them: -1 where it is empty."""
        texts, numbered = self._interned, list[np.ndarray]()
        for kind, batches in groupby(self._batches, lambda batch: getattr(batch, "type", None)):
            if kind is None:
                numbered += batches
            else:
                values, numbers = distinct(pa.chunked_array(batches))
                numbered.append(numbers + sum(map(len, texts)))
                texts.append(_as_text(values, self._role))
        self._batches, self._interner = [], None
        text = pc.utf8_trim_whitespace(pa.concat_arrays([text_array([]), *texts]))
        text = _respelled(text, cleaned_text(text), self._known)
        if self._role in ("user", "item") and len(broken := text.filter(pc.match_substring_regex(text, "\n"))):
            raise LightcfError(f"The {self._role} id {broken[0].as_py()[:60]!r} spans lines. Close its quotes.")
        ids, rows = _sorted_distinct(text)
        cell_rows, start = np.empty(sum(map(len, numbered)), np.int32), 0
        while numbered:
            numbers = numbered.pop(0)
            rows.take(numbers, out=cell_rows[start : start + len(numbers)], mode="wrap")  # "raise" would buffer.
            start += len(numbers)
        return Labels(ids, cell_rows)


def cleaned_text(text: pa.Array) -> pa.Array:
    """`ids.cleaned` for a whole array."""
    text = pc.utf8_trim(text, SPACES)
    return text if as_mask(pc.string_is_ascii(text)).all() else pc.utf8_normalize(text, "NFC")


def whole_floats(ids: Ids) -> np.ndarray:
    """Mark the ids such as `12347.0`."""
    return as_mask(pc.match_substring_regex(ids.text, WHOLE_FLOAT))


def without_float_endings(labels: Labels, files: list[slice], known: Ids | None) -> Labels:
    """Turn `12347.0` into `12347`, unless one of the `files` has such ids beside others. Then they are meant."""
    if not (is_float := whole_floats(labels.ids)).any():
        return labels
    is_other = ~is_float & ~as_mask(pc.match_substring_regex(labels.ids.text, PLACEHOLDER))
    is_other |= ~is_float & as_mask(pc.utf8_is_digit(labels.ids.text))
    kinds = np.append(is_float + np.int8(2) * is_other, 0).astype(np.int8)[labels.rows]
    if any(np.bitwise_or.reduce(kinds[rows]) == 3 for rows in files):
        return labels
    shortened = pc.replace_substring_regex(labels.ids.text, WHOLE_FLOAT, r"\1")
    ids, rows = _sorted_distinct(_respelled(labels.ids.text, shortened, known))
    return Labels(ids, np.append(rows, np.int32(-1))[labels.rows])


def _respelled(text: pa.Array, spellings: pa.Array, known: Ids | None) -> pa.Array:
    """An id that the training data has exactly so stays as it is, for its new spelling may be another of them."""
    if known is None or text.equals(spellings):
        return spellings
    return pc.if_else(pc.is_in(text, known.text), text, spellings)


def _sorted_distinct(text: pa.Array) -> tuple[Ids, np.ndarray]:
    """Ids sort by length and then by text. That needs no locale and keeps whole numbers in their order."""
    _, offsets, content = text.buffers()
    bounds = np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1]
    order, is_first = sort_texts(bounds, np.frombuffer(content or b"", np.uint8))
    is_first &= np.diff(bounds)[order] > 0
    rows = np.empty(len(text), np.int32)
    rows[order] = is_first.cumsum() - 1
    return Ids(text.take(as_arrow(order[is_first]))), rows


def _filled(text: pa.Array) -> pa.Array:
    return pc.coalesce(text, text_array([""]).cast(text.type)[0]) if text.null_count else text


def _as_text(values: pa.Array, role: str) -> pa.Array:
    if is_text(values.type) or pa.types.is_integer(values.type):
        return _filled(values.cast(TEXT))
    if pa.types.is_floating(values.type):
        exact_below = 2.0 ** (np.finfo(f"float{values.type.bit_width}").nmant + 1)
        if (np.abs(as_floats(values)) >= exact_below).any():
            raise LightcfError(f"The {role} ids are floats too large to be exact. Load that column as text.")

    def spelled(value: object) -> str:
        if isinstance(value, bytes):
            return value.decode(errors="backslashreplace")
        return "" if value is None or value != value else id_text(value)

    return text_array([spelled(value) for value in values.to_pylist()])
