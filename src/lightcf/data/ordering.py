"""Sorting rows by several columns. `np.lexsort` takes ten times as long, since it cannot use the vectorised sorts."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

BLOCK, THREADS = 1 << 17, 4


def run_starts(values: np.ndarray) -> np.ndarray:
    """Mark each value that differs from the one before it."""
    is_first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_first[1:])
    return is_first


def sort_rows(keys: np.ndarray, *columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort `keys` in place, breaking ties by each column in turn, with NaN first.

    The keys are int64 and not negative. Returns the rows' order, and a mark on the first of each run of equal rows.
    """
    order = _sort_keys(keys)
    is_first = run_starts(keys)
    for column in columns:
        tied = np.flatnonzero(~(is_first & np.append(is_first[1:], True)))
        values = np.fmax(column[order[tied]], -np.inf)
        by_value = values.argsort()
        by_run = by_value[_sort_keys(is_first[tied].cumsum()[by_value])]
        order[tied] = order[tied[by_run]]
        is_first[tied] |= run_starts(values[by_run])
    return order, is_first


def sort_texts(bounds: np.ndarray, content: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort the strings `content[bounds[n]:bounds[n + 1]]` by length and then by their bytes. Returns as `sort_rows`."""
    padded = np.append(content, np.zeros(4, np.uint8))
    words = np.ndarray(len(padded) - 3, ">u4", padded, strides=1)  # the four bytes from each position on
    lengths = np.diff(bounds)
    order = _sort_keys(lengths)
    is_first, starts = run_starts(lengths), bounds[order]
    for offset in range(0, lengths.max(initial=0), 4):
        if not len(tied := np.flatnonzero(~(is_first & np.append(is_first[1:], True)) & (lengths > offset))):
            break
        keys = is_first[tied].cumsum() << 32 | words[starts[tied] + offset] >> 8 * np.maximum(
            offset + 4 - lengths[tied], 0
        )
        if (keys[1:] < keys[:-1]).any():  # a common prefix needs no sorting
            by_key = keys.argsort()
            keys, order[tied], starts[tied] = keys[by_key], order[tied[by_key]], starts[tied[by_key]]
        is_first[tied] |= run_starts(keys)
    return order, is_first


def gathered(column: np.ndarray, order: np.ndarray) -> np.ndarray:
    """`column[order]`. A long one waits on memory for each entry, so threads share it."""
    out = np.empty(len(order), column.dtype)

    def gather(start: int) -> None:
        column.take(order[start : start + BLOCK], out=out[start : start + BLOCK], mode="wrap")  # "raise" would buffer

    with ThreadPoolExecutor(THREADS) as pool:
        list((pool.map if len(order) > BLOCK else map)(gather, range(0, len(order), BLOCK)))
    return out


def _sort_keys(keys: np.ndarray) -> np.ndarray:
    """Sort in place, and return the stable order. Sorting numbers that carry their position beats `argsort`."""
    bits = len(keys).bit_length()
    if (excess := int(keys.max(initial=0)).bit_length() + bits - 63) > 0:
        order = _sort_keys(keys & ((1 << excess) - 1))
        order = order[_sort_keys(keys[order] >> excess)]
        keys[:] = gathered(keys, order)
        return order
    keys <<= bits
    keys |= np.arange(len(keys), dtype=np.int32)
    keys.sort()
    order = np.bitwise_and(keys, (1 << bits) - 1, out=np.empty(len(keys), np.int32), casting="unsafe")
    keys >>= bits
    return order
