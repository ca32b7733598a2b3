"""The dense product at the heart of the softmax and the filters, one register tile at a time.

BLAS would write every score to memory and read it back; here scores are used while still in the cache.
"""

from typing import Any

import numba
import numpy as np

from lightcf.kernels.processor import HAS_AVX_512
from lightcf.kernels.simd import filled, load

# Four vectors this wide, and one more for the operand, fill the processor's registers.
TILE = 64 if HAS_AVX_512 else 24


@numba.njit(inline="always")
def four_rows(left: np.ndarray, a: int, b: int, c: int, d: int, right: np.ndarray, first: int, step: int) -> Any:
    """Rows a, b, c and d of `left` times the matrix whose rows are the vectors `right[first::step]`."""
    sum_a = sum_b = sum_c = sum_d = filled(right, 0)
    for k in range(left.shape[1]):
        vector = load(right, first + k * step)
        sum_a += left[np.uint64(a), k] * vector
        sum_b += left[np.uint64(b), k] * vector
        sum_c += left[np.uint64(c), k] * vector
        sum_d += left[np.uint64(d), k] * vector
    return sum_a, sum_b, sum_c, sum_d
