"""Applying rules to ranked lists. A list is a row of items and one of scores, best first and padded with item -1."""

import numpy as np

from lightcf.kernels.compiling import kernel


@kernel
def _boosted(score: float, factor: float, log_odds: bool) -> np.float32:
    if log_odds:
        return np.float32(score + np.log(factor))
    return np.float32(score * factor if score > 0 else score / factor)


@kernel
def boosted_table(table: np.ndarray, factors: np.ndarray, log_odds: bool) -> np.ndarray:
    """Boost each row of a table of scores by its own factor."""
    out = np.empty_like(table)
    for item in range(len(table)):
        for person in range(table.shape[1]):
            out[item, person] = _boosted(table[item, person], factors[item], log_odds)
    return out


@kernel
def merge_boosted(
    items: np.ndarray, scores: np.ndarray, more_items: np.ndarray, more: np.ndarray, factor: float, log_odds: bool
) -> None:
    """Merge lists of other items, boosted by one factor, into lists of the same length."""
    for person in range(len(items)):
        kept_items, kept, old, new = items[person].copy(), scores[person].copy(), 0, 0
        for place in range(len(kept)):
            score = _boosted(more[person, new], factor, log_odds)
            if more_items[person, new] >= 0 and (kept_items[old] < 0 or score > kept[old]):
                items[person, place], scores[person, place], new = more_items[person, new], score, new + 1
            else:
                items[person, place], scores[person, place], old = kept_items[old], kept[old], old + 1


@kernel
def joined(
    spans: np.ndarray, seen: np.ndarray, more_spans: np.ndarray, more: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A filter's `spans` and `seen`, with more items for each list."""
    size = (spans[:, 1] - spans[:, 0]).sum() + (more_spans[:, 1] - more_spans[:, 0]).sum()
    out_spans, out, stop = np.empty_like(spans), np.empty(size, np.int32), 0
    for person in range(len(spans)):
        a, b, start = spans[person, 0], more_spans[person, 0], stop
        while a < spans[person, 1] or b < more_spans[person, 1]:
            if b == more_spans[person, 1] or (a < spans[person, 1] and seen[a] < more[b]):
                out[stop], a = seen[a], a + 1
            else:
                out[stop], b = more[b], b + 1
            stop += 1
        out_spans[person, 0], out_spans[person, 1] = start, stop
    return out_spans, out


@kernel
def choose(
    pools: np.ndarray,
    values: np.ndarray,
    k: int,
    window: int,
    diversity: float,
    vectors: np.ndarray,
    starts: np.ndarray,
    groups: np.ndarray,
    limits: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a list from each pool and its scores, and the rows that `fill` returns. The pools may be reordered."""
    items, scores = np.full((len(pools), k), -1, np.int32), np.full((len(pools), k), -np.inf, np.float32)
    if diversity:
        _diversify(pools, values, (starts, groups, limits), k, window, vectors, diversity)
    return items, scores, fill(pools, values, k, (starts, groups, limits), items, scores)


@kernel
def _diversify(
    items: np.ndarray, scores: np.ndarray, caps: tuple, k: int, window: int, vectors: np.ndarray, diversity: float
) -> None:
    """Move to the front of each list the `k` of its first `window` items that maximal marginal relevance picks.

    Relevance is the score, scaled to run from 0 to 1 over the window. Likeness is the highest cosine to a picked item.
    An item that would break one of the `caps`, which `fill` describes, is not picked.
    """
    starts, groups, limits = caps
    room, units = limits.copy(), np.empty((vectors.shape[1], window), np.float32)
    merits, likeness, cosines = np.empty(window), np.empty(window, np.float32), np.empty(window, np.float32)
    for person in range(len(items)):
        size = _length(items[person, :window])
        pool, values, picked = items[person, :size].copy(), scores[person, :size].copy(), 0
        for place in range(size):
            merits[place] = (1 - diversity) * (values[place] - values[-1]) / (values[0] - values[-1] + 1e-30)
            for column in range(len(units)):
                units[column, place] = vectors[pool[place], column]
        _normalise_columns(units, size)
        likeness[:] = 0
        while picked < k:
            best, highest = -1, -np.inf
            for place in range(size):
                merit = merits[place] - diversity * likeness[place]
                if merit > highest and _fits(pool[place], starts, groups, room):
                    best, highest = place, merit
            if best < 0:
                break
            items[person, picked], scores[person, picked], picked = pool[best], values[best], picked + 1
            merits[best], cosines[:] = -np.inf, 0
            _count(pool[best], starts, groups, room, -1)
            for column in range(len(units)):
                part = units[column, best]
                for place in range(size):
                    cosines[place] += part * units[column, place]
            for place in range(size):
                likeness[place] = max(likeness[place], cosines[place])
        for item in items[person, :picked]:
            _count(item, starts, groups, room, 1)
        for place in range(size):
            if merits[place] != -np.inf:
                items[person, picked], scores[person, picked], picked = pool[place], values[place], picked + 1


@kernel
def _normalise_columns(table: np.ndarray, count: int) -> None:
    scales = np.full(count, 1e-24, np.float32)
    for row in range(len(table)):
        for column in range(count):
            scales[column] += table[row, column] * table[row, column]
    scales[:] = np.float32(1) / np.sqrt(scales)
    for row in range(len(table)):
        for column in range(count):
            table[row, column] *= scales[column]


@kernel
def fill(
    pools: np.ndarray, values: np.ndarray, least: int, caps: tuple, items: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """Extend each list by those of its pool, in order, that break no cap. Return the lists that need a further pool.

    Item n is in `groups[starts[n]:starts[n + 1]]`, and a list may hold `limits[group]` items of a group. A pool of
    fewer than `least` items is all that there is.
    """
    starts, groups, limits = caps
    room, short = limits.copy(), np.zeros(len(items), np.bool_)
    for person in range(len(items)):
        size = before = _length(items[person])
        for item in items[person, :size]:
            _count(item, starts, groups, room, -1)
        for place, item in enumerate(pools[person]):
            if item < 0 or size == items.shape[1]:
                break
            if _fits(item, starts, groups, room) and item not in items[person, :before]:
                items[person, size], scores[person, size], size = item, values[person, place], size + 1
                _count(item, starts, groups, room, -1)
        for item in items[person, :size]:
            _count(item, starts, groups, room, 1)
        short[person] = size < items.shape[1] and _length(pools[person]) >= least
    return np.flatnonzero(short)


@kernel
def _length(items: np.ndarray) -> int:
    size = 0
    while size < len(items) and items[size] >= 0:
        size += 1
    return size


@kernel
def _fits(item: int, starts: np.ndarray, groups: np.ndarray, room: np.ndarray) -> bool:
    fits = True
    for place in range(starts[item], starts[item + 1]):
        fits &= room[groups[place]] > 0
    return fits


@kernel
def _count(item: int, starts: np.ndarray, groups: np.ndarray, room: np.ndarray, change: int) -> None:
    for place in range(starts[item], starts[item + 1]):
        room[groups[place]] += change
