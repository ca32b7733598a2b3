"""Exact top-k by dot product, in memory that does not grow with the number of scores."""

from functools import cached_property

import numpy as np

from lightcf.kernels.heap import best_first, holds, sink
from lightcf.kernels.simd import aligned, filled, lanes, largest, load, reaches, store
from lightcf.kernels.threads import kernel, spread
from lightcf.kernels.tiles import TILE, four_rows

USERS = 256  # share each tile of items while it is in the cache
ROUGH_FROM_BYTES = 1 << 19
ROUNDING = 0.001  # so that float32 error never lets the bound skip a score that belongs


@kernel
def _offer(
    found: np.ndarray, order: np.ndarray, allowed: np.ndarray, seen: np.ndarray, scores: np.ndarray, items: np.ndarray
) -> None:
    for lane, item in enumerate(order):
        beats = found[lane] >= scores[0] and (found[lane] > scores[0] or item < items[0])
        if beats and allowed[item] and not holds(seen, item):
            sink(scores, items, len(scores), found[lane], item)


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
    visits: np.ndarray,
    bounds: np.ndarray,
    scores: np.ndarray,
    items: np.ndarray,
    scratch: np.ndarray,
    found: np.ndarray,
) -> None:
    """No item of a tile scores more than its `bounds` times the user's length. `visits` has them falling."""
    active, norms = np.empty(USERS, np.int64), np.empty(USERS, np.float32)
    scores[start:stop], items[start:stop] = -np.inf, -1
    for first in range(start, stop, USERS):
        count = min(USERS, stop - first)
        for position in range(count):
            square = 0.0
            for value in users[first + position]:
                square += np.float64(value) * value
            active[position], norms[position] = first + position, np.sqrt(square)
        for tile in visits:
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


@kernel
def _rough_bounds(user: np.ndarray, codes: np.ndarray, steps: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """For each tile, the most that an item can score for each unit of the user's length."""
    bounds, dim, square = np.empty(len(steps), np.float32), len(user), 1e-30
    for value in user:
        square += np.float64(value) * value
    for tile in range(len(steps)):
        even = odd = filled(codes, 0)
        for k in range(0, dim - 1, 2):
            even += user[np.uint64(k)] * load(codes, tile * dim + k)
            odd += user[np.uint64(k + 1)] * load(codes, tile * dim + k + 1)
        if dim % 2:
            even += user[dim - 1] * load(codes, tile * dim + dim - 1)
        bounds[tile] = largest(even + odd) * steps[tile] / np.sqrt(square) + errors[tile]
    return bounds


class Catalogue:
    """Item vectors in tiles, longest first, so that a user's search ends once no other item can rank."""

    def __init__(self, vectors: np.ndarray) -> None:
        norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        self._order = np.argsort(-norms).astype(np.int32)
        self._longest = norms[self._order[::TILE]] * np.float32(1 + ROUNDING)
        self._tiles = aligned(len(self._longest), vectors.shape[1], TILE)
        self._tiles[:] = vectors[np.resize(self._order, (len(self._longest), TILE))].transpose(0, 2, 1)
        self._lanes, self._in_turn = lanes(self._tiles), np.arange(len(self._longest))

    @cached_property
    def _rough(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The tiles as bytes, each tile's step between byte values, and the longest error that leaves in an item."""
        steps = np.maximum(np.abs(self._tiles).max((1, 2)) / 127, np.float32(1e-30))
        codes = np.rint(self._tiles / steps[:, None, None]).astype(np.int8)
        return lanes(codes), steps, steps * np.float32(np.sqrt(codes.shape[1]) / 2) + ROUNDING * self._longest

    def top_k(
        self, users: np.ndarray, k: int, seen_spans: np.ndarray, seen: np.ndarray, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best k allowed items and their scores for each user vector, best first; -1 pads a short list.

        User n is never given the items `seen[seen_spans[n, 0]:seen_spans[n, 1]]`, which must be sorted.
        """
        shape = len(users), min(k, len(self._order))
        scores, items = np.empty(shape, np.float32), np.empty(shape, np.int32)
        visits, bounds = self._in_turn, self._longest
        if len(users) == 1 and self._tiles.nbytes > ROUGH_FROM_BYTES:
            # One user's time goes on reading memory. A quarter as much of it shows which few tiles can matter.
            bounds = _rough_bounds(users[0], *self._rough)
            visits = (-bounds).argsort()
        arguments = users, seen_spans, seen, allowed, self._lanes, self._order, visits, bounds, scores, items

        def run(start: int, stop: int) -> None:
            found = np.empty((4, TILE), np.float32)
            _search(start, stop, *arguments, found, lanes(found))

        spread(run, len(users), work=len(users) * self._tiles.size // 16)
        return items, scores
