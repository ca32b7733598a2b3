"""Dropout masks, and the graph weights that follow from them."""

import numpy as np

from lightcf.kernels.compiling import kernel
from lightcf.kernels.random import below, fraction

BLOCK = 256


@kernel
def bernoulli(start: int, stop: int, key: int, keep: float, mask: np.ndarray) -> None:
    part = mask[start:stop]
    for n in range(len(part)):
        part[n] = fraction(key, start + n) < np.float32(keep)


@kernel
def exact_count(key: int, kept: int, order: np.ndarray, mask: np.ndarray) -> None:
    """Keep exactly `kept` entries, by a partial Fisher–Yates shuffle of `order` that draws the smaller set."""
    size = len(mask)
    drawn_are_kept = 2 * kept <= size
    for n in range(size):
        order[n], mask[n] = n, not drawn_are_kept
    swaps = min(kept, size - kept)
    partners = np.empty(BLOCK, np.uint32)
    for first in range(0, swaps, BLOCK):
        # Drawing a block of partners apart from the swaps lets the draws vectorise.
        for n in range(BLOCK):
            partners[n] = first + n + below(key, first + n, size - first - n)
        for n in range(min(BLOCK, swaps - first)):
            mask[np.uint32(order[partners[n]])] = drawn_are_kept
            order[partners[n]] = order[np.uint32(first + n)]


@kernel
def apply(start: int, stop: int, values: np.ndarray, mask: np.ndarray, scale: float, out: np.ndarray) -> None:
    for n in range(np.uint64(start), np.uint64(stop)):
        out[n] = values[n] * np.float32(scale) * mask[n]


@kernel
def mask_weights(
    start: int,
    stop: int,
    weights: np.ndarray,
    pairs: np.ndarray,
    mask: np.ndarray,
    scale: float,
    forward: np.ndarray,
    backward: np.ndarray,
) -> None:
    """Weights of the masked graph and of its transpose, which may be one array if the mask has one column.

    `pairs` gives the row of `mask` for each entry of the users' half, and then of the items'. That row says whether
    the user hears from the item, and whether the item hears from the user.
    """
    for side in (0, 1):
        offset, there, back = side * len(mask), mask[:, -side], mask[:, side - 1]
        for entry in range(np.uint64(offset + start), np.uint64(offset + stop)):
            weight, pair = weights[entry] * np.float32(scale), np.uint32(pairs[entry])
            forward[entry], backward[entry] = weight * there[pair], weight * back[pair]
