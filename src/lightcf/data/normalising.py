"""The degree normalisation that graph models share."""

import numpy as np
from scipy.sparse import csr_array


def normalised(matrix: csr_array) -> csr_array:
    """Divide each entry by the square roots of its row's and its column's sum."""
    by_user = np.repeat(matrix.sum(1, dtype=np.float64), np.diff(matrix.indptr))
    by_user *= matrix.sum(0, dtype=np.float64)[matrix.indices]
    np.divide(matrix.data, np.sqrt(by_user, out=by_user), out=by_user)
    return csr_array((by_user, matrix.indices, matrix.indptr), matrix.shape)
