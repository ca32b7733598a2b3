"""Numbering distinct strings as they stream past.

Arrow's `dictionary_encode` waits for three cache misses a string, and needs a whole column in memory. Here each
step of a hash table runs over a batch at once, so the misses overlap, and a batch can be freed when it is done.
"""

import numpy as np
import pyarrow as pa

from lightcf.ids import as_arrow

LONGEST_BYTES = 64
_FACTORS = np.random.default_rng(0).integers(2**63, size=LONGEST_BYTES // 8, dtype=np.uint64) * 2 + 1
_MASKS = (np.tri(LONGEST_BYTES + 1, LONGEST_BYTES, -1, np.uint8) * 255).view(np.uint64)


class Interner:
    """Equal numbers mean equal strings, exactly. A string may get a second number after the table has grown."""

    def __init__(self, bits: int = 22) -> None:
        self.strings: list[pa.Array] = []
        self._count = 0
        self._keys = np.zeros((0, 0), np.uint64)
        self._restart(bits)

    def numbers(self, text: pa.Array) -> np.ndarray:
        """For each string, its place in `strings` once those are joined. Takes no nulls, nor overlong strings."""
        while self._count - self._forgotten + len(text) > len(self._table) // 2:
            self._restart(self._bits + 2)
        keys = _keys(text, self._keys.shape[1])
        self._reserve(self._count + len(keys), keys.shape[1])
        hashes = np.zeros(len(keys), np.uint64)
        for word, factor in zip(keys.T, _FACTORS, strict=False):
            hashes += (word ^ (word >> 32)) * factor
        slots = (hashes >> (64 - self._bits)).view(np.int64)

        numbers, rows = np.empty(len(keys), np.int32), np.arange(len(keys))
        while len(rows):
            found = self._table.take(slots)
            if len(free := np.flatnonzero(found == 0)):
                # Where several strings want one free slot, the last to write gets it.
                wanted = slots[free]
                self._table[wanted] = free
                winners = free[self._table.take(wanted) == free]
                self._add(text.take(as_arrow(rows[winners])), keys[winners], slots[winners])
                found[free] = self._table.take(wanted)
            found -= 1
            numbers[rows] = found
            differs = np.zeros(len(rows), bool)
            for word_differs in (self._keys.take(found, axis=0) != keys).T:
                differs |= word_differs
            again = np.flatnonzero(differs)
            rows, keys, slots = rows[again], keys[again], (slots[again] + 1) % len(self._table)
        return numbers

    def _add(self, text: pa.Array, keys: np.ndarray, slots: np.ndarray) -> None:
        start, self._count = self._count, self._count + len(keys)
        self._keys[start : self._count] = keys
        self._table[slots] = np.arange(start, self._count) + 1
        self.strings.append(text)

    def _restart(self, bits: int) -> None:
        self._bits, self._forgotten, self._table = bits, self._count, np.zeros(1 << bits, np.int32)

    def _reserve(self, count: int, width: int) -> None:
        if count > len(self._keys) or width > self._keys.shape[1]:
            old, self._keys = self._keys[: self._count], np.zeros((4 * count, width), np.uint64)
            self._keys[: len(old), : old.shape[1]] = old


def _keys(text: pa.Array, least_width: int) -> np.ndarray:
    """Each string as a row of 8-byte words. UTF-8 has no byte 255, so once inverted only the padding is zero."""
    _, offsets, content = text.buffers()
    bounds = np.frombuffer(offsets, np.int32 if text.type == pa.string() else np.int64)
    bounds = bounds[text.offset : text.offset + len(text) + 1].astype(np.int64)
    lengths = np.diff(bounds)
    width = max(least_width, -(-lengths.max() // 8), 1)
    inverted = np.empty(bounds[-1] - bounds[0] + 8 * width, np.uint8)
    np.invert(np.frombuffer(content, np.uint8)[bounds[0] : bounds[-1]], out=inverted[: -8 * width])
    windows = np.ndarray(len(inverted) - 8 * width + 1, f"V{8 * width}", inverted, strides=1)
    keys = windows[bounds[:-1] - bounds[0]].view(np.uint64).reshape(-1, width)
    keys &= _MASKS[:, :width].take(lengths, axis=0)
    return keys
