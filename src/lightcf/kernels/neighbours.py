"""Each item's nearest items by shared users."""

import numpy as np

from lightcf.kernels.compiling import kernel
from lightcf.kernels.heap import sink

type Matrix = tuple[np.ndarray, np.ndarray, np.ndarray]  # in CSR form: row starts, columns and values


@kernel
def nearest(
    start: int,
    stop: int,
    by_item: Matrix,
    by_user: Matrix,
    source_sizes: np.ndarray,
    target_sizes: np.ndarray,
    shrink: float,
    scores: np.ndarray,
    items: np.ndarray,
) -> None:
    """Fill heaps, which start at zero, with the highest of overlap / (source size · target size + shrink)."""
    overlaps, met = np.zeros(len(items), np.float32), np.empty(len(items) + 1, np.int32)
    for source in range(start, stop):
        count = 0
        for edge in range(by_item[0][source], by_item[0][source + 1]):
            user, weight = by_item[1][edge], by_item[2][edge]
            for other in range(np.uint64(by_user[0][user]), np.uint64(by_user[0][user + 1])):
                target = np.uint32(by_user[1][other])
                met[count] = target
                count += overlaps[target] == 0
                overlaps[target] += max(weight * by_user[2][other], np.float32(1e-30))
        for target in met[:count]:
            score = np.float32(overlaps[target] / (source_sizes[source] * target_sizes[target] + shrink))
            if target != source and score > scores[source, 0]:
                sink(scores[source], items[source], scores.shape[1], score, target)
            overlaps[target] = 0
