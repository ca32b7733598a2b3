"""Exact top-k by dot product, in memory that does not grow with the number of scores.

The items are read as bytes, which is cheap and bounds each score from both sides. Only the few that may rank are then
scored exactly.
"""

import numpy as np

from lightcf.kernels.compiling import kernel
from lightcf.kernels.heap import best_first, holds, offer
from lightcf.kernels.simd import byte_dots, lanes, load, reaches, store
from lightcf.kernels.subsets import STEADY, Subsets
from lightcf.kernels.threads import parallel_for
from lightcf.kernels.tiles import TILE

USERS = 64  # share each tile of items while it is in the cache
ITEM_LEVELS = 127
ROUNDING = 0.001  # so that float32 error never lets a bound skip a score that belongs
HOPEFULS = 512  # for a user, that wait to be scored


@kernel
def _encode(
    start: int,
    stop: int,
    vectors: np.ndarray,
    order: np.ndarray,
    user_levels: int,
    codes: np.ndarray,
    steps: np.ndarray,
    errors: np.ndarray,
) -> None:
    """An item's error is the most that rounding it and the user can move its score, for each unit of user length."""
    dim = vectors.shape[1]
    for place in range(start, stop):
        vector, tile, lane, step, lost, kept = vectors[order[place]], place // TILE, place % TILE, 1e-30, 0.0, 0.0
        for value in vector:
            step = max(step, abs(value) * (1 / ITEM_LEVELS))
        for k in range(dim):
            code = np.rint(vector[k] * (1 / step))
            codes[tile, k // 2, 2 * lane + k % 2] = code
            lost += (vector[k] - code * step) ** 2
            kept += (code * step) ** 2
        steps[place], errors[place] = step, np.sqrt(lost) + np.sqrt(kept) * (ROUNDING + np.sqrt(dim) / 2 / user_levels)


@kernel
def _round(user: np.ndarray, levels: int, out: np.ndarray) -> tuple[float, float]:
    """Write the user's vector in whole steps, and return the step and the vector's length."""
    step, square = 1e-30, 0.0
    for value in user:
        step, square = max(step, abs(value) * (1 / levels)), square + np.float64(value) * value
    for column in range(len(user)):
        out[column] = np.rint(user[column] * (1 / step))
    return step, np.sqrt(square)


@kernel
def _score(
    user: np.ndarray, vectors: np.ndarray, found: np.ndarray, bar: float, scores: np.ndarray, items: np.ndarray
) -> None:
    """Offer the exact scores of those in `found`, rows of an item and its upper bound, that may reach the bar."""
    for n in range(len(found)):
        if found[n, 1] >= bar:
            item, score = int(found[n, 0]), np.float32(0)
            for k in range(len(user)):
                score += user[k] * vectors[item, k]
            offer(scores, items, score, item)


@kernel
def _search(
    start: int,
    stop: int,
    bounds: np.ndarray,
    bound_rows: np.ndarray,
    users: np.ndarray,
    seen_spans: np.ndarray,
    seen: np.ndarray,
    allowed: np.ndarray,
    scores: np.ndarray,
    items: np.ndarray,
    vectors: np.ndarray,
    order: np.ndarray,
    longest: np.ndarray,
    user_levels: int,
    codes: np.ndarray,
    steps: np.ndarray,
    errors: np.ndarray,
) -> None:
    """`bound_rows` is `bounds` as vectors. No item of a tile, or of a later one, is longer than its `longest`."""
    most, dim, k = min(USERS, stop - start), users.shape[1], scores.shape[1]
    rounded, active, sizes = np.empty((most, dim + 1), np.int16), np.empty(most, np.int64), np.empty(most, np.int64)
    user_steps, lengths = np.empty(most, np.float32), np.empty(most, np.float32)
    # Each user's heap of the best lower bounds, and the items whose upper bound reached it.
    floors, floor_items = np.empty((most, k), np.float32), np.empty((most, k), np.int32)
    hopefuls = np.empty((most, HOPEFULS, 2))
    scores[start:stop], items[start:stop] = -np.inf, -1
    for first in range(start, stop, USERS):
        count = present = min(USERS, stop - first)
        floors[:], floor_items[:], sizes[:] = -np.inf, -1, 0
        for n in range(count):
            active[n], (user_steps[n], lengths[n]) = n, _round(users[first + n], user_levels, rounded[n])
        for tile in range(len(longest)):
            before, count = count, 0
            for place in range(before):
                n = active[count] = active[place]
                count += lengths[n] * longest[tile] >= floors[n, 0]
            if count == 0:
                break
            for place in range(count):
                if place % 4 == 0 and place + 4 <= count:
                    four = active[place], active[place + 1], active[place + 2], active[place + 3]
                    sums = byte_dots(steps, codes, tile, rounded, four)
                    store(bound_rows, 0, sums[0])
                    store(bound_rows, 1, sums[1])
                    store(bound_rows, 2, sums[2])
                    store(bound_rows, 3, sums[3])
                elif place >= count - count % 4:
                    store(bound_rows, place % 4, byte_dots(steps, codes, tile, rounded, (active[place],))[0])
                n = active[place]
                rough = load(bound_rows, place % 4) * load(steps, tile) * user_steps[n]
                slack = lengths[n] * load(errors, tile)
                if not reaches(rough + slack, floors[n, 0]):
                    continue
                store(bound_rows, 4, rough - slack)
                store(bound_rows, 5, rough + slack)
                user = first + n
                for lane in range(min(TILE, len(order) - tile * TILE)):
                    if bounds[5, lane] < floors[n, 0]:
                        continue
                    item = order[tile * TILE + lane]
                    if allowed[item] and not holds(seen[seen_spans[user, 0] : seen_spans[user, 1]], item):
                        offer(floors[n], floor_items[n], bounds[4, lane], item)
                        hopefuls[n, sizes[n], 0], hopefuls[n, sizes[n], 1] = item, bounds[5, lane]
                        sizes[n] = (sizes[n] + 1) % HOPEFULS
                        if sizes[n] == 0:
                            _score(users[user], vectors, hopefuls[n], floors[n, 0], scores[user], items[user])
        for n in range(present):
            _score(
                users[first + n], vectors, hopefuls[n, : sizes[n]], floors[n, 0], scores[first + n], items[first + n]
            )
            best_first(scores[first + n], items[first + n])


class VectorIndex:
    """Item vectors in tiles, longest first, so that a user's search ends once no other item can rank."""

    def __init__(self, vectors: np.ndarray) -> None:
        self.vectors = np.ascontiguousarray(vectors)
        self._norms = np.sqrt(np.einsum("ij,ij->i", self.vectors, self.vectors))
        self._order = np.argsort(-self._norms).astype(np.int32)
        self._tables, self._subsets = self._tiled(None), Subsets()

    def _tiled(self, among: np.ndarray | None) -> tuple:
        vectors, dim = self.vectors, self.vectors.shape[1]
        order = self._order if among is None else self._order[among[self._order]]
        longest = self._norms[order[::TILE]] * np.float32(1 + ROUNDING)
        user_levels = min(2**15, 2**31 // (ITEM_LEVELS * dim)) - 1  # so that sums fit in 32 bits
        codes = np.zeros((len(longest), -(-dim // 2), 2 * TILE), np.int8)
        steps, errors = np.zeros((2, len(longest), TILE), np.float32)
        arguments = vectors, order, user_levels, codes, steps.ravel(), errors.ravel()
        parallel_for(_encode, len(order), *arguments, work=8 * len(order) * dim)
        return vectors, order, longest, user_levels, codes, lanes(steps), lanes(errors)

    def top_k(
        self, users: np.ndarray, k: int, seen_spans: np.ndarray, seen: np.ndarray, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best k allowed items and their scores for each user vector, best first; -1 pads a short list.

        User n is never given the items `seen[seen_spans[n, 0]:seen_spans[n, 1]]`, which must be sorted.
        """
        shape = len(users), min(k, len(self.vectors))
        scores, items = np.empty(shape, np.float32), np.empty(shape, np.int32)
        tables = (id(allowed) in STEADY and self._subsets.tables(allowed, len(users), self._tiled)) or self._tables

        def run(start: int, stop: int) -> None:
            bounds = np.empty((6, TILE), np.float32)
            _search(start, stop, bounds, lanes(bounds), users, seen_spans, seen, allowed, scores, items, *tables)

        parallel_for(run, len(users), work=(len(users) - 1) * self.vectors.size // 32)
        return items, scores
