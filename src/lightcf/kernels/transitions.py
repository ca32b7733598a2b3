"""Which items are taken close together in users' timelines, and which follow which."""

import numpy as np

from lightcf.kernels.compiling import kernel
from lightcf.kernels.heap import best_first, offer

REACH = 24  # events on either side of one that count as near it, which keeps the work linear


@kernel
def near_items(
    start: int,
    stop: int,
    item_starts: np.ndarray,
    item_events: np.ndarray,
    users: np.ndarray,
    items: np.ndarray,
    places: np.ndarray,
    weights: np.ndarray,
    norms: np.ndarray,
    out_items: np.ndarray,
    out_values: np.ndarray,
) -> None:
    """Fill each item's row with its nearest items, padded with -1, and three values for each.

    The values are its nearness, divided by the two items' `norms`; how often it comes later; and its chance of coming
    straight after. Events are sorted by user and time, and `item_events` lists each item's. Those with one time share
    a `place`, so neither follows the other.
    """
    near, after, straight = np.zeros((3, len(norms)), np.float32)
    met, best = np.empty(len(norms) + 1, np.int32), np.empty(out_items.shape[1], np.float32)
    for source in range(start, stop):
        count = 0
        for event in item_events[item_starts[source] : item_starts[source + 1]]:
            for other in range(max(event - REACH, 0), min(event + REACH + 1, len(items))):
                target = items[other]
                if users[other] == users[event] and target != source:
                    gap = places[other] - places[event]
                    share = weights[event] * weights[other] / np.sqrt(max(abs(gap), np.float32(1)))
                    met[count] = target
                    count += near[target] == 0
                    near[target] += share
                    later = share * (np.sign(gap) + 1) / 2
                    after[target] += later
                    straight[target] += later / max(gap * gap, np.float32(1))
        best[:], out_items[source] = -np.inf, -1
        for target in met[:count]:
            offer(best, out_items[source], (near[target] + after[target]) / np.sqrt(norms[target]), target)
        best_first(best, out_items[source])
        for column, target in enumerate(out_items[source]):
            if target >= 0:
                out_values[source, column, 0] = near[target] / (norms[source] * norms[target])
                out_values[source, column, 1] = np.log1p(after[target])
                out_values[source, column, 2] = straight[target] / norms[source] ** 2
        for target in met[:count]:
            near[target] = after[target] = straight[target] = 0
