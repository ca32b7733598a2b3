"""Distinct row numbers without sorting."""

import numpy as np

from lightcf.kernels.compiling import kernel


@kernel
def distinct(index: np.ndarray, slots: np.ndarray, values: np.ndarray, counts: np.ndarray, inverse: np.ndarray) -> int:
    """Like `np.unique`; returns how many values there are. `slots` goes from zeros to each row's position, or -1."""
    for row in index:
        slots[row] += 1
    found = 0
    for row in range(len(slots)):
        values[found], counts[found] = row, slots[row]
        present = slots[row] > 0
        slots[row] = found if present else -1
        found += present
    for n in range(len(index)):
        inverse[n] = slots[index[n]]
    return found
