"""Polynomials in MᵀM for a sparse matrix M, applied as sparse products so that MᵀM is never formed."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lightcf.kernels.communities import by_community
from lightcf.kernels.product import product
from lightcf.kernels.simd import aligned
from lightcf.kernels.tiles import TILE


class Gram:
    """P = MᵀM. Polynomials are Chebyshev series in I − 2P/top, which stay accurate in float32 at any degree."""

    def __init__(self, matrix: csr_array) -> None:
        matrix = matrix.astype(np.float32, copy=False)
        self.shape = matrix.shape
        sides = matrix, matrix.T.tocsr()
        orders = by_community(*sides)
        middle, self._slots = (np.argsort(order).astype(np.int32) for order in orders)
        there, back = (side[order] for side, order in zip(sides, orders, strict=True))
        self._there = there.indptr, self._slots[there.indices], there.data
        self._back = back.indptr, middle[back.indices], back.data

    def scratch(self, width: int) -> list[np.ndarray]:
        return [aligned(self.shape[side], width) for side in (0, 1, 1)]

    def series(
        self,
        coefficients: np.ndarray,
        places: tuple[Any, Any],
        values: np.ndarray,
        scratch: list[np.ndarray],
        top: float = 1,
    ) -> np.ndarray:
        """The series times a table that is zero but for `table[places] = values`. The result lies in `scratch`."""
        (middle, current, earlier), places = scratch, (self._slots[places[0]], places[1])
        current[:] = 0
        current[places] = float(coefficients[-1]) * values
        for order in reversed(range(len(coefficients) - 1)):  # Clenshaw's recurrence
            factor, keep = 2 if order else 1, -1 if order < len(coefficients) - 2 else 0
            product(*self._there, current, middle, cached=True)
            terms: dict[str, Any] = {"base": current, "base_scale": factor, "out_scale": keep}
            product(*self._back, middle, earlier, scale=-2 * factor / top, cached=True, **terms)
            current, earlier = earlier, current
            if coefficients[order]:
                current[places] += float(coefficients[order]) * values
        return current.take(self._slots, 0, earlier, "clip")  # the default mode would buffer the result

    def applied(self, coefficients: np.ndarray, table: np.ndarray, top: float = 1) -> np.ndarray:
        """The series times a table of any width."""
        out, scratch = aligned(*table.shape), self.scratch(TILE)
        for first in range(0, table.shape[1], TILE):
            part = table[:, first : first + TILE]
            used = np.s_[:, : part.shape[1]]
            out[:, first : first + TILE] = self.series(coefficients, used, part, scratch, top)[used]
        return out
