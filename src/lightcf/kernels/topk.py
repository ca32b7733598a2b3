"""Exact top-k by dot product, in memory that does not grow with the number of scores."""

from functools import cached_property

import numpy as np

from lightcf.kernels.bytewise import MOST_COLUMNS, ROUNDING, Bytewise
from lightcf.kernels.heap import best_first, holds, offer
from lightcf.kernels.simd import aligned, lanes, load, reaches, store
from lightcf.kernels.threads import kernel, spread
from lightcf.kernels.tiles import TILE, four_rows

USERS = 256  # share each tile of items while it is in the cache


@kernel
def _offer(
    found: np.ndarray, order: np.ndarray, allowed: np.ndarray, seen: np.ndarray, scores: np.ndarray, items: np.ndarray
) -> None:
    for lane, item in enumerate(order):
        if found[lane] >= scores[0] and allowed[item] and not holds(seen, item):
            offer(scores, items, found[lane], item)


@kernel
def _search(
    start: int,
    stop: int,
    users: np.ndarray,
    seen_spans: np.ndarray,
    seen: np.ndarray,
    allowed: np.ndarray,
    tiles: np.ndarray,
    order: np.ndarray,
    bounds: np.ndarray,
    scores: np.ndarray,
    items: np.ndarray,
    scratch: np.ndarray,
    found: np.ndarray,
) -> None:
    """No item of a tile scores more than its `bounds` times the user's length, and the bounds fall."""
    active, norms = np.empty(USERS, np.int64), np.empty(USERS, np.float32)
    scores[start:stop], items[start:stop] = -np.inf, -1
    for first in range(start, stop, USERS):
        count = min(USERS, stop - first)
        for position in range(count):
            square = 0.0
            for value in users[first + position]:
                square += np.float64(value) * value
            active[position], norms[position] = first + position, np.sqrt(square)
        for tile in range(len(bounds)):
            before, count = count, 0
            for user in active[:before]:
                active[count] = user
                count += norms[user - first] * bounds[tile] >= scores[user, 0]
            if count == 0:
                break
            for j in range(0, count, 4):
                a, b, c, d = (
                    active[j],
                    active[min(j + 1, count - 1)],
                    active[min(j + 2, count - 1)],
                    active[min(j + 3, count - 1)],
                )
                sums = four_rows(users, a, b, c, d, tiles, tile * users.shape[1], 1)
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
        best_first(scores[user], items[user])


class Catalogue:
    """Item vectors in tiles, longest first, so that a user's search ends once no other item can rank."""

    def __init__(self, vectors: np.ndarray) -> None:
        self._vectors, norms = np.ascontiguousarray(vectors), np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        self._order = np.argsort(-norms).astype(np.int32)
        self._longest = norms[self._order[::TILE]] * np.float32(1 + ROUNDING)

    @cached_property
    def _tiles(self) -> np.ndarray:
        tiles = aligned(len(self._longest), self._vectors.shape[1], TILE)
        tiles[:] = self._vectors[np.resize(self._order, (len(tiles), TILE))].transpose(0, 2, 1)
        return lanes(tiles)

    @cached_property
    def _bytewise(self) -> Bytewise:
        return Bytewise(self._vectors, self._order, self._longest)

    def top_k(
        self, users: np.ndarray, k: int, seen_spans: np.ndarray, seen: np.ndarray, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best k allowed items and their scores for each user vector, best first; -1 pads a short list.

        User n is never given the items `seen[seen_spans[n, 0]:seen_spans[n, 1]]`, which must be sorted.
        """
        k = min(k, len(self._order))
        if len(users) == 1 and users.shape[1] <= MOST_COLUMNS:
            items, scores = self._bytewise.top_k(users[0], k, seen[seen_spans[0, 0] : seen_spans[0, 1]], allowed)
            return items[None], scores[None]
        scores, items = np.empty((len(users), k), np.float32), np.empty((len(users), k), np.int32)
        arguments = users, seen_spans, seen, allowed, self._tiles, self._order, self._longest, scores, items

        def run(start: int, stop: int) -> None:
            found = np.empty((4, TILE), np.float32)
            _search(start, stop, *arguments, found, lanes(found))

        spread(run, len(users), work=len(users) * self._vectors.size // 16)
        return items, scores
