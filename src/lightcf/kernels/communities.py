"""An order of a sparse matrix's rows in which neighbours read the same rows of a table, and so hit the cache."""

import numpy as np
from scipy.sparse import csr_array

from lightcf.kernels.compiling import kernel
from lightcf.kernels.threads import parallel_for

ROUNDS = 3


@kernel
def _vote(start: int, stop: int, starts: np.ndarray, columns: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None:
    """Give each row the commonest of its columns' labels."""
    votes = np.zeros(labels.max() + 1, np.int32)
    for row in range(start, stop):
        own, most = columns[starts[row] : starts[row + 1]], 0
        for column in own:
            votes[labels[column]] += 1
            if votes[labels[column]] > most:
                most, out[row] = votes[labels[column]], labels[column]
        for column in own:
            votes[labels[column]] = 0


def by_community(matrix: csr_array, transpose: csr_array) -> list[np.ndarray]:
    """Orders for the rows of both, by label propagation. No result depends on them."""
    rows, columns = (np.arange(size, dtype=np.int32) for size in matrix.shape)
    for side, labels, out in ((matrix, columns, rows), (transpose, rows, columns)) * ROUNDS:
        parallel_for(_vote, len(out), side.indptr, side.indices, labels, out, work=16 * side.nnz)
    return [np.argsort(labels, kind="stable") for labels in (rows, columns)]
