"""Numbering distinct strings as they stream past.

Arrow's `dictionary_encode` waits for three cache misses a string, and needs a whole column in memory. Here the
misses are prefetched, and a batch can be freed when it is done.
"""

import numba
import numpy as np

from lightcf.kernels.compiling import kernel
from lightcf.kernels.random import bits
from lightcf.kernels.simd import prefetch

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
            digest = ((digest >> np.uint64(29)) ^ digest ^ records[end]) * np.uint64(0x9E3779B97F4A7C15)
        hashes[n], end = bits(digest, 1) >> np.uint64(32), end + 1


@numba.njit(inline="always")
def _probe(table: np.ndarray, digest: int, start: int) -> int:
    """The first slot from `start` on that is empty or has this hash."""
    slot = np.int64(start)
    while table[np.uint64(slot + 1)] and table[np.uint64(slot)] != digest:
        slot = (slot + 2) & (len(table) - 1)
    return int(slot)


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
    """A slot of `table` is a hash and the place in `known` of a record, which follows its number. Place 0 is none."""
    mask, last, start, before = len(table) - 1, len(hashes) - 1, 0, count
    for n in range(len(hashes)):
        # A string's slot is fetched first, and a little later the record that it points to.
        prefetch(table, 2 * hashes[min(n + 2 * LOOKAHEAD, last)] & mask)
        digest = hashes[min(n + LOOKAHEAD, last)]
        ahead = np.int64(table[np.uint64(_probe(table, digest, 2 * digest & mask) + 1)])
        prefetch(known, ahead - 1)
        prefetch(known, ahead + 3)
        size, slot = 1 + (int(np.int64(records[start])) + 7) // 8, int(2 * hashes[n] & mask)
        while True:
            slot = _probe(table, hashes[n], slot)
            place, differences = int(table[slot + 1]), np.uint64(0)
            if place == 0:
                place = used + 1
                table[slot], table[slot + 1], known[used], firsts[count - before] = hashes[n], place, count, n
                for word in range(size):
                    known[place + word] = records[start + word]
                used, count = place + size, count + 1
                break
            for word in range(size):
                differences = known[np.uint64(place + word)] ^ records[np.uint64(start + word)]
                if differences:
                    break
            if not differences:
                break
            slot = (slot + 2) & mask
        out[n], start = known[np.uint64(place - 1)], start + size
    return used, count


@kernel
def _rehash(old: np.ndarray, table: np.ndarray) -> None:
    for entry in range(0, len(old), 2):
        if old[entry + 1]:
            slot = 2 * old[entry] & (len(table) - 1)
            while table[slot + 1]:
                slot = (slot + 2) & (len(table) - 1)
            table[slot], table[slot + 1] = old[entry], old[entry + 1]


class Interner:
    """Numbers strings from 0 in order of first appearance. Equal numbers mean equal bytes, exactly."""

    def __init__(self, slots: int = 1 << 18) -> None:
        self._table, self._known = np.zeros(2 * slots, np.uint32), np.empty(0, np.uint64)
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
        if 4 * strings > len(self._table):
            crowded, self._table = self._table, np.zeros(4 << strings.bit_length(), np.uint32)
            _rehash(crowded, self._table)
