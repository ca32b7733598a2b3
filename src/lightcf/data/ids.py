"""The map between the user's own ids and row numbers."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.texts import HashedRows, Texts
from lightcf.errors import LightcfError

TEXT = pa.large_string()
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\u2060\ufeff"  # the last have no width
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
    """One id or any collection of them, as text.

    A single row or column counts as a list. So do a dict's keys, apart from those whose value is False.
    """
    if isinstance(ids, str):
        return [str(ids)]
    if isinstance(ids, list):
        if ids and type(ids[0]) is not str and all(map(_is_collection, ids)):
            rows = [id_list(each) for each in ids]
            # A lone tuple may be an id and its weight.
            if all(len(row) == 1 for row in rows) or (len(rows) == 1 and not isinstance(ids[0], tuple)):
                return [name for row in rows for name in row]
        return [each if type(each) is str else _one_id(each) for each in ids]
    if isinstance(ids, Ids):
        return ids.text.to_pylist()
    if hasattr(ids, "columns"):
        raise LightcfError("A table is not a list of ids. Pass one of its columns.")
    if isinstance(ids, pa.Array | pa.ChunkedArray):
        return id_list(ids.to_pylist())
    if isinstance(ids, np.ndarray) and (ids.dtype.kind in "iu" or not ids.ndim):
        return id_list(ids.tolist())
    if isinstance(ids, Mapping):
        if not any(map(_is_collection, ids.values())):
            return id_list([key for key, value in ids.items() if value is not False and value is not np.False_])
        if len(ids) == 1 and re.fullmatch(r"(?i)(user|item|product|id)[_ ]?(id)?s?", str(*ids)):
            return id_list(*ids.values())
        raise LightcfError("A dict of lists is not one list of ids. Pass one of its lists at a time.")
    return id_list(list(ids) if _is_collection(ids) else [ids])  # type: ignore[call-overload]


def _is_collection(value: object) -> bool:
    return hasattr(value, "__iter__") and not isinstance(value, str | bytes)


def _one_id(value: object) -> str:
    if type(value) is int:
        return str(value)
    if isinstance(value, bool | np.bool_):
        raise LightcfError("True and False are not ids. Pass the ids that the mask selects.")
    if hasattr(value, "__fspath__"):
        raise LightcfError(f"{value} is a path, not an id. Read its ids with lightcf.read_ids.")
    if _is_collection(value):
        raise LightcfError(
            "A list of ids cannot hold further lists or pairs. Pass one flat list at a time, "
            "or a history with weights as a dict of item: weight."
        )
    return id_text(value)


def cleaned(name: str) -> str:
    """An id without the spaces around it, and with its accents composed."""
    return unicodedata.normalize("NFC", name.strip(SPACES))


def canonical(name: str) -> str:
    """`cleaned`, and a whole number without the `.0` that a float gave it."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", cleaned(name))


class Ids:
    """Distinct ids as opaque text, in row order. Immutable.

    An id that is not found as it is spelled is looked up by its `canonical` spelling.
    """

    def __init__(self, text: pa.Array) -> None:
        self.text = text if text.type == TEXT else text.cast(TEXT)

    def __len__(self) -> int:
        return len(self.text)

    def __iter__(self) -> Iterator[str]:
        return iter(self.text.to_pylist())

    def __contains__(self, name: object) -> bool:
        return self.row(id_text(name)) >= 0

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Ids) and self.text.equals(other.text))

    def __repr__(self) -> str:
        return f"Ids({len(self):,}: {', '.join(map(repr, self.text[:3].to_pylist()))}{', …' * (len(self) > 3)})"

    def rows(self, ids: object) -> np.ndarray:
        """The row of each id, or -1 where it is unknown."""
        if not isinstance(ids, Ids):
            return np.array([self.row(name) for name in id_list(ids)], np.int32)
        rows = _positions(ids.text, self.text)
        if (rows < 0).any() and (self._respelled or ids._respelled):
            rows = np.where(rows < 0, _positions(ids._canonical_text(), self._canonical_text()), rows)
        return rows

    def matching(self, names: object) -> np.ndarray:
        """Mark the rows of these ids, and of their twins that differ only in spaces or in how accents are encoded."""
        found = np.zeros(len(self) + 1, bool)
        wanted = {cleaned(name) for name in id_list(names)}
        found[self.rows(names)] = found[self.rows(wanted)] = True
        found[[row for row in self._respelled if cleaned(self.text[row].as_py()) in wanted]] = True
        return found[:-1]

    def unknown(self, names: list[str]) -> list[str]:
        return [name for name in names if name not in self]

    def take(self, rows: np.ndarray) -> pa.Array:
        return TAKE.call([self.text, as_arrow(rows)])

    def where(self, kept: np.ndarray) -> Ids:
        """Those that a boolean mask marks."""
        return self if kept.all() else Ids(self.take(np.flatnonzero(kept)))

    def extended(self, more: Ids) -> Ids:
        """These ids in their rows, then those of `more` that are new."""
        is_new = self.rows(more) < 0
        return Ids(pa.concat_arrays([self.text, more.where(is_new).text])) if is_new.any() else self

    def row(self, name: str) -> int:
        """The row of one id, or -1."""
        row = self._rows.get(name)
        if row is None:
            row = self._rows.get(canonical(name))
        return -1 if row is None else row

    def packed(self) -> dict[str, object]:
        """The attributes of a copy for processes to share: it finds rows more slowly, but without a dict."""
        rows = HashedRows.of(self.text, {name: row for row, name in self._respelled.items()})
        return {"text": self.text, "_respelled": self._respelled, "_rows": rows}

    @cached_property
    def cells(self) -> Texts:
        """`text`, for reading a few."""
        return Texts(self.text)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in self._respelled.items()} | {name: row for row, name in enumerate(self)}

    @cached_property
    def _respelled(self) -> dict[int, str]:
        """The canonical spelling, by row, of the ids that have another."""
        rows = np.from_dlpack(pc.indices_nonzero(pc.match_substring_regex(self.text, r"\.0+$|[^ -~]|^ | $")))
        names = zip(rows.tolist(), self.take(rows).to_pylist(), strict=True)
        return {row: spelling for row, name in names if (spelling := canonical(name)) != name}

    def _canonical_text(self) -> pa.Array:
        is_respelled = np.zeros(len(self), bool)
        is_respelled[list(self._respelled)] = True
        return pc.replace_with_mask(self.text, as_arrow(is_respelled), text_array(list(self._respelled.values())))


def _positions(names: pa.Array, among: pa.Array) -> np.ndarray:
    return np.from_dlpack(pc.coalesce(pc.index_in(names, among), as_arrow(np.array([-1], np.int32))[0]))
