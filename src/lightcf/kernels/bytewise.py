"""Exact top-k for one user, whose time goes on reading memory.

The items are read as bytes, which bounds each score from both sides. Only the few that may rank are scored exactly.
"""

import numpy as np

from lightcf.kernels.heap import best_first, holds, offer
from lightcf.kernels.simd import byte_dots, lanes, load, reaches, store
from lightcf.kernels.threads import kernel
from lightcf.kernels.tiles import TILE

ITEM_LEVELS, USER_LEVELS = 127, 8191
MOST_COLUMNS = 2048  # whose sum fits in 32 bits
ROUNDING = 0.001  # so that float32 error never lets a bound skip a score that belongs


@kernel
def _encode(vectors: np.ndarray, order: np.ndarray, codes: np.ndarray, steps: np.ndarray, errors: np.ndarray) -> None:
    """An item's error is the most that rounding it and the user can move its score, for each unit of user length."""
    dim = vectors.shape[1]
    for place, item in enumerate(order):
        step, lost, kept = 1e-30, 0.0, 0.0
        for value in vectors[item]:
            step = max(step, abs(value) / ITEM_LEVELS)
        for k in range(dim):
            code = np.rint(vectors[item, k] / step)
            codes[place // TILE, k // 2, 2 * (place % TILE) + k % 2] = code
            lost += (vectors[item, k] - code * step) ** 2
            kept += (code * step) ** 2
        steps[place], errors[place] = step, np.sqrt(lost) + np.sqrt(kept) * (ROUNDING + np.sqrt(dim) / 2 / USER_LEVELS)


@kernel
def _search(
    user: np.ndarray,
    seen: np.ndarray,
    allowed: np.ndarray,
    k: int,
    bounds: np.ndarray,
    bound_rows: np.ndarray,
    vectors: np.ndarray,
    order: np.ndarray,
    longest: np.ndarray,
    codes: np.ndarray,
    steps: np.ndarray,
    errors: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    items, scores = np.empty(k, np.int32), np.empty(k, np.float32)
    items[:], scores[:] = -1, -np.inf
    step, square, rounded = 1e-30, 0.0, np.empty(len(user) + 1, np.int16)
    for value in user:
        step, square = max(step, abs(value) / USER_LEVELS), square + np.float64(value) * value
    for column in range(len(rounded)):
        rounded[column] = np.rint(user[column] / step) if column < len(user) else 0
    hopefuls, hopes, count = np.empty(len(order), np.int32), np.empty(len(order), np.float32), 0
    for tile in range(len(steps)):  # the heap holds the best lower bounds
        if np.sqrt(square) * longest[tile] < scores[0]:
            break
        rough, slack = (
            byte_dots(steps, codes[tile], rounded) * load(steps, tile) * step,
            np.sqrt(square) * load(errors, tile),
        )
        if reaches(rough + slack, scores[0]):
            store(bound_rows, 0, rough - slack)
            store(bound_rows, 1, rough + slack)
            for lane, item in enumerate(order[tile * TILE : (tile + 1) * TILE]):
                if bounds[1, lane] >= scores[0] and allowed[item] and not holds(seen, item):
                    hopefuls[count], hopes[count], count = item, bounds[1, lane], count + 1
                    offer(scores, items, bounds[0, lane], item)
    bar = scores[0]
    items[:], scores[:] = -1, -np.inf
    for n in range(count):
        if hopes[n] >= bar:
            score = np.float32(0)
            for column in range(len(user)):
                score += user[column] * vectors[hopefuls[n], column]
            offer(scores, items, score, hopefuls[n])
    best_first(scores, items)
    return items, scores


class Bytewise:
    """No item in a tile of `order`, or after it, is longer than the tile's `longest`."""

    def __init__(self, vectors: np.ndarray, order: np.ndarray, longest: np.ndarray) -> None:
        tiles = -(-len(order) // TILE)
        codes = np.zeros((tiles, -(-vectors.shape[1] // 2), 2 * TILE), np.int8)
        steps, errors = np.zeros((2, tiles, TILE), np.float32)
        _encode(vectors, order, codes, steps.reshape(-1), errors.reshape(-1))
        self._tables = vectors, order, longest, codes, lanes(steps), lanes(errors)

    def top_k(self, user: np.ndarray, k: int, seen: np.ndarray, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        bounds = np.empty((2, TILE), np.float32)
        return _search(user, seen, allowed, k, bounds, lanes(bounds), *self._tables)
