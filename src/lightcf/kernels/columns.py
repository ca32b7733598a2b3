"""Exact top-k from a table of scores that has a row for each item and a column for each user."""

import numpy as np

from lightcf.kernels.compiling import kernel
from lightcf.kernels.heap import best_first, holds, sink
from lightcf.kernels.simd import lanes, load, reaches


@kernel
def _scan(
    table: np.ndarray,
    rows: np.ndarray,
    order: np.ndarray,
    seen_spans: np.ndarray,
    seen: np.ndarray,
    bars: np.ndarray,
    bar_row: np.ndarray,
    scores: np.ndarray,
    places: np.ndarray,
) -> None:
    """`rows` and `bar_row` are `table` and `bars` as vectors. A bar is what a user's next item must beat."""
    for place, item in enumerate(order):
        if reaches(load(rows, item), load(bar_row, 0)):
            for user in range(len(scores)):
                if table[item, user] > bars[user] and not holds(seen[seen_spans[user, 0] : seen_spans[user, 1]], item):
                    sink(scores[user], places[user], scores.shape[1], table[item, user], place)
                    bars[user] = scores[user, 0]
    for user in range(len(scores)):
        best_first(scores[user], places[user])


def top_of_columns(
    table: np.ndarray, k: int, order: np.ndarray, seen_spans: np.ndarray, seen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each span, its column's best k of the items in `order` that are not in `seen[span]`; -1 pads a short list.

    Among equal scores the earlier in `order` wins. It is quickest with likely items first.
    """
    shape = len(seen_spans), min(k, len(table))
    scores, places = np.full(shape, -np.inf, np.float32), np.full(shape, -1, np.int32)
    bars = np.full(table.shape[1], np.inf, np.float32)
    bars[: len(scores)] = -np.inf
    _scan(table, lanes(table), order, seen_spans, seen, bars, lanes(bars), scores, places)
    items = np.full(shape, -1, np.int32)
    items[places >= 0] = order[places[places >= 0]]
    return items, scores
