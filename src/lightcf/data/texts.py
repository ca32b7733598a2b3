"""Single cells of a text column, read in place. Arrow's own calls cost more than a short list does."""

from zlib import crc32

import numpy as np
import pyarrow as pa


class Texts:
    """A column of text, indexed by row."""

    def __init__(self, column: pa.Array) -> None:
        self.column = column = column if column.type == pa.large_string() else column.cast(pa.large_string())
        known, starts, utf8 = (memoryview(each or b"").cast("B") for each in column.buffers())
        self._known, self._utf8 = known if column.null_count else None, utf8
        self._first, self._starts = column.offset, starts.cast("q")[column.offset :]

    def __reduce__(self) -> tuple:
        return Texts, (self.column,)

    def __getitem__(self, row: int) -> str | None:
        return self.take([row])[0]

    def take(self, rows: list[int]) -> list[str | None]:
        known, starts, utf8, first = self._known, self._starts, self._utf8, self._first
        return [
            None
            if known and not known[(row + first) >> 3] >> (row + first & 7) & 1
            else utf8[starts[row] : starts[row + 1]].tobytes().decode()
            for row in rows
        ]


class HashedRows:
    """Finds the rows of distinct ids as a dict would, but lies in arrays, which processes can share."""

    def __init__(self, texts: Texts, slots: np.ndarray, others: dict[str, int]) -> None:
        self._texts, self._array, self._slots, self._others = texts, slots, slots.data, others

    def __reduce__(self) -> tuple:
        return HashedRows, (self._texts, self._array, self._others)

    @classmethod
    def of(cls, column: pa.Array, others: dict[str, int]) -> HashedRows:
        """Index the ids of a column. `others` has the rows of more spellings."""
        slots = np.full(3 * len(column) + 1, -1, np.int32)
        table, size = slots.data, len(slots)
        for row, name in enumerate(column.to_pylist()):
            slot = crc32(name.encode()) % size
            while table[slot] >= 0:
                slot = (slot + 1) % size
            table[slot] = row
        return cls(Texts(column), slots, others)

    def get(self, name: str) -> int | None:
        slots = self._slots
        slot = crc32(name.encode(errors="replace")) % len(slots)
        while (row := slots[slot]) >= 0:
            if self._texts[row] == name:
                return row
            slot = (slot + 1) % len(slots)
        return self._others.get(name)
