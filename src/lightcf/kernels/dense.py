"""The product of two dense matrices, of which one or both are tall.

It runs on the kernels' own threads, where BLAS would bring others that compete with them, and on some processors
it is twice as fast as BLAS.
"""

import numpy as np

from lightcf.kernels.compiling import kernel
from lightcf.kernels.simd import filled, load, store, windows
from lightcf.kernels.threads import parallel_for
from lightcf.kernels.tiles import TILE, four_rows

WIDTHS = [width for width in (TILE, 32, 8, 1) if width <= TILE]  # each is compiled when first needed
ROWS, DEPTH = 128, 128  # of a block, whose part of each operand stays in the cache


@kernel
def multiply_rows(
    start: int,
    stop: int,
    left: np.ndarray,
    right: np.ndarray,
    out: np.ndarray,
    columns: int,
    panels: np.ndarray,
    add: bool,
) -> None:
    """`right` and `out` are windows on tables of `columns` columns, and `panels` the first column of each window."""
    for first in range(start, stop, ROWS):
        last = min(first + ROWS, stop) - 1
        for offset in range(0, left.shape[1], DEPTH):
            block = left[:, offset : offset + DEPTH]
            for panel in panels:
                for row in range(first, last + 1, 4):
                    b, c, d = min(row + 1, last), min(row + 2, last), min(row + 3, last)
                    sums = four_rows(block, row, b, c, d, right, offset * columns + panel, columns)
                    places = row * columns + panel, b * columns + panel, c * columns + panel, d * columns + panel
                    # All are read before any is written, since the last rows may be one and the same.
                    w = x = y = z = filled(out, 0)
                    if add or offset:
                        w, x, y, z = (
                            load(out, places[0]),
                            load(out, places[1]),
                            load(out, places[2]),
                            load(out, places[3]),
                        )
                    store(out, places[0], w + sums[0])
                    store(out, places[1], x + sums[1])
                    store(out, places[2], y + sums[2])
                    store(out, places[3], z + sums[3])


def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray | None = None, *, add: bool = False) -> np.ndarray:
    """`left @ right` in float32, written or added to `out`. `left` may be any view, such as a transpose."""
    right, done, columns = np.ascontiguousarray(right, np.float32), 0, right.shape[1]
    out = np.empty((len(left), columns), np.float32) if out is None else out
    if left.shape[1] != len(right) or out.shape != (len(left), columns):  # the kernel trusts these
        raise ValueError(f"{left.shape} times {right.shape} does not give {out.shape}")
    if columns == 1 or not left.size:  # one column would fill one lane of the kernel's registers
        out[:] = np.einsum("ij,jk", left, right) + (out if add else 0)
        return out
    for width in WIDTHS:
        if len(panels := np.arange(done, columns - width + 1, width)):
            done += width * len(panels)
            arguments = left, windows(right, width), windows(out, width), columns, panels, add
            work = left.size * max(width, 8) * len(panels) // 16
            parallel_for(multiply_rows, len(left), *arguments, work=work, parts=4 if len(left) > len(right) else 1)
    return out


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Return the vectors at unit length. Zeros stay."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-12))
