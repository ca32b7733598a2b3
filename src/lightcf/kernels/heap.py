"""The best few of many scored items, in a heap that keeps its worst entry at the root.

Among equal scores the lower item wins.
"""

import numpy as np

from lightcf.kernels.compiling import kernel


@kernel
def sink(scores: np.ndarray, items: np.ndarray, size: int, score: float, item: int) -> None:
    """Replace the root."""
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
def offer(scores: np.ndarray, items: np.ndarray, score: float, item: int) -> None:
    if score > scores[0] or (score == scores[0] and item < items[0]):
        sink(scores, items, len(scores), score, item)


@kernel
def best_first(scores: np.ndarray, items: np.ndarray) -> None:
    """Turn the heap into a sorted list."""
    for size in range(len(scores) - 1, 0, -1):
        worst = scores[0], items[0]
        sink(scores, items, size, scores[size], items[size])
        scores[size], items[size] = worst


@kernel
def holds(ordered: np.ndarray, item: int) -> bool:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ordered[middle] < item else (low, middle)
    return low < len(ordered) and ordered[low] == item
