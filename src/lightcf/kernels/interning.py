"""Numbering distinct strings as they stream past.

Arrow's `dictionary_encode` waits for three cache misses a string, and needs a whole column in memory. Here the
misses are prefetched, and a batch can be freed when it is done.
"""

import numpy as np

from lightcf.kernels.random import bits
from lightcf.kernels.simd import prefetch
from lightcf.kernels.threads import kernel

LOOKAHEAD = 16


@kernel
def _pack(bounds: np.ndarray, windows: np.ndarray, records: np.ndarray, hashes: np.ndarray) -> None:
    """Lay strings out as records of 8-byte words: the length, then the text padded with zeros."""
    end = 0
    for n in range(len(hashes)):
        length = bounds[n + 1] - bounds[n]
        records[end], digest = length, np.uint64(length)
        for offset in range(0, length, 8):
            end += 1
            records[end] = windows[bounds[n] + offset] & (~np.uint64(0) >> np.uint64(8 * max(0, offset + 8 - length)))
            digest = bits(digest ^ records[end], 1)
        hashes[n], end = digest >> np.uint64(32), end + 1


@kernel
def _number(
    records: np.ndarray,
    hashes: np.ndarray,
    table: np.ndarray,
    known: np.ndarray,
    used: int,
    count: int,
    out: np.ndarray,
    firsts: np.ndarray,
) -> tuple[int, int]:
    """A slot of `table` is 0, or the place in `known` of a record, which is preceded by its number and hash."""
    mask, last, start, before = len(table) - 1, len(hashes) - 1, 0, count
    for n in range(len(hashes)):
        prefetch(table, hashes[min(n + 2 * LOOKAHEAD, last)] & mask)
        ahead = np.int64(table[hashes[min(n + LOOKAHEAD, last)] & mask])
        prefetch(known, ahead - 1)
        prefetch(known, ahead + 3)
        size, slot = 1 + (int(np.int64(records[start])) + 7) // 8, hashes[n] & mask
        while True:
            place, same = int(table[slot]), 0
            if place == 0:
                place = table[slot] = used + 1
                known[used] = np.int64(hashes[n]) << 32 | count
                for word in range(size):
                    known[place + word] = records[start + word]
                firsts[count - before] = n
                used, count = place + size, count + 1
                break
            while same < size and known[place + same] == records[start + same]:
                same += 1
            if same == size:
                break
            slot = (slot + 1) & mask
        out[n], start = np.int32(known[place - 1]), start + size
    return used, count


@kernel
def _rehash(old: np.ndarray, known: np.ndarray, table: np.ndarray) -> None:
    for place in old:
        if place:
            slot = np.int64(known[place - 1] >> np.uint64(32)) & (len(table) - 1)
            while table[slot]:
                slot = (slot + 1) & (len(table) - 1)
            table[slot] = place


class Interner:
    """Numbers strings from 0 in order of first appearance. Equal numbers mean equal bytes, exactly."""

    def __init__(self, slots: int = 1 << 19) -> None:
        self._table, self._known = np.zeros(slots, np.uint32), np.empty(0, np.uint64)
        self._used = self.count = 0

    def numbers(self, bounds: np.ndarray, content: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The number of each string `content[bounds[n]:bounds[n + 1]]`, and the n of those never seen before."""
        rows, padded = len(bounds) - 1, np.append(content[bounds[0] : bounds[-1]], np.zeros(8, np.uint8))
        windows = np.ndarray(len(padded) - 7, "<u8", padded, strides=1)
        records, hashes = np.empty(len(padded) // 8 + 2 * rows, np.uint64), np.empty(rows, np.uint32)
        _pack(bounds.astype(np.int64) - bounds[0], windows, records, hashes)
        self._reserve(self.count + rows, self._used + len(records) + rows)
        out, firsts, before = np.empty(rows, np.int32), np.empty(rows, np.int32), self.count
        self._used, self.count = _number(records, hashes, self._table, self._known, self._used, self.count, out, firsts)
        return out, firsts[: self.count - before]

    def _reserve(self, strings: int, words: int) -> None:
        if words >= 2**32:
            raise MemoryError("the distinct ids take more than 32 GB")
        if words > len(self._known):
            old, self._known = self._known[: self._used], np.empty(3 * words, np.uint64)
            self._known[: len(old)] = old
        if 2 * strings > len(self._table):
            crowded, self._table = self._table, np.zeros(4 << strings.bit_length(), np.uint32)
            _rehash(crowded, self._known, self._table)
