"""Exact top-k by dot product, in memory that does not grow with the number of scores."""

import numpy as np

from lightcf.kernels.simd import aligned, lanes, load, reaches, store
from lightcf.kernels.threads import kernel, spread
from lightcf.kernels.tiles import TILE, four_rows

USERS = 256  # share each tile of items while it is in the cache
ROUNDING = 1.001  # so that float32 error never lets the bound skip a score that belongs


@kernel
def _sink(scores: np.ndarray, items: np.ndarray, size: int, score: float, item: int) -> None:
    """Replace the root of a heap that keeps its worst entry there. Among equal scores the lower item wins."""
    parent = 0
    while 2 * parent + 1 < size:
        child = 2 * parent + 1
        if child + 1 < size and (scores[child + 1], items[child]) < (scores[child], items[child + 1]):
            child += 1
        if (score, items[child]) <= (scores[child], item):
            break
        scores[parent], items[parent] = scores[child], items[child]
        parent = child
    scores[parent], items[parent] = score, item


@kernel
def _offer(
    found: np.ndarray, order: np.ndarray, allowed: np.ndarray, seen: np.ndarray, scores: np.ndarray, items: np.ndarray
) -> None:
    for lane, item in enumerate(order):
        if found[lane] >= scores[0] and (found[lane] > scores[0] or item < items[0]) and allowed[item]:
            low, high = 0, len(seen)
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if seen[middle] < item else (low, middle)
            if low == len(seen) or seen[low] != item:
                _sink(scores, items, len(scores), found[lane], item)


@kernel
def _search(
    start: int,
    stop: int,
    users: np.ndarray,
    seen_spans: np.ndarray,
    seen: np.ndarray,
    allowed: np.ndarray,
    tiles: np.ndarray,
    longest: np.ndarray,
    order: np.ndarray,
    scores: np.ndarray,
    items: np.ndarray,
    scratch: np.ndarray,
    found: np.ndarray,
) -> None:
    active, norms = np.empty(USERS, np.int64), np.empty(USERS, np.float32)
    scores[start:stop], items[start:stop] = -np.inf, -1
    for first in range(start, stop, USERS):
        count = min(USERS, stop - first)
        for position in range(count):
            square = 0.0
            for value in users[first + position]:
                square += np.float64(value) * value
            active[position], norms[position] = first + position, np.sqrt(square)
        for tile in range(len(longest)):
            before, count = count, 0
            for user in active[:before]:
                active[count] = user
                count += norms[user - first] * longest[tile] >= scores[user, 0]
            for j in range(0, count, 4):
                a, b, c, d = (
                    active[j],
                    active[min(j + 1, count - 1)],
                    active[min(j + 2, count - 1)],
                    active[min(j + 3, count - 1)],
                )
                sums = four_rows(users, a, b, c, d, tiles, tile * users.shape[1])
                store(found, 0, sums[0])
                store(found, 1, sums[1])
                store(found, 2, sums[2])
                store(found, 3, sums[3])
                for row in range(min(4, count - j)):
                    user = active[j + row]
                    if reaches(load(found, row), scores[user, 0]):
                        own = seen[seen_spans[user, 0] : seen_spans[user, 1]]
                        _offer(
                            scratch[row],
                            order[tile * TILE : (tile + 1) * TILE],
                            allowed,
                            own,
                            scores[user],
                            items[user],
                        )
    for user in range(start, stop):
        for size in range(scores.shape[1] - 1, 0, -1):
            worst = scores[user, 0], items[user, 0]
            _sink(scores[user], items[user], size, scores[user, size], items[user, size])
            scores[user, size], items[user, size] = worst


class Catalogue:
    """Item vectors laid out for search: longest first, so that a user's search ends once no other item can rank."""

    def __init__(self, vectors: np.ndarray) -> None:
        count, dim = vectors.shape
        norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        order = np.argsort(-norms).astype(np.int32)
        longest = norms[order[::TILE]] * np.float32(ROUNDING)
        tiles = aligned(len(longest), dim, TILE)
        tiles[:] = vectors[np.resize(order, (len(longest), TILE))].transpose(0, 2, 1)
        self._count, self._layout = count, (lanes(tiles), longest, order)

    def top_k(
        self, users: np.ndarray, k: int, seen_spans: np.ndarray, seen: np.ndarray, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best k allowed items and their scores for each user vector, best first; -1 pads a short list.

        User n is never given the items `seen[seen_spans[n, 0]:seen_spans[n, 1]]`, which must be sorted.
        """
        shape = len(users), min(k, self._count)
        scores, items = np.empty(shape, np.float32), np.empty(shape, np.int32)

        def run(start: int, stop: int) -> None:
            found = np.empty((4, TILE), np.float32)
            _search(start, stop, users, seen_spans, seen, allowed, *self._layout, scores, items, found, lanes(found))

        spread(run, len(users), work=len(users) * self._count * users.shape[1] // 16)
        return items, scores
