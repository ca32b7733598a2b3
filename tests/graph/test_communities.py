import numpy as np
from scipy.sparse import csr_array

from lightcf.kernels.communities import by_community


def test_each_communitys_rows_come_together():
    rng = np.random.default_rng(0)
    groups = rng.integers(8, size=300), rng.integers(8, size=200)
    matrix = csr_array((groups[0][:, None] == groups[1]) & (rng.random((300, 200)) < 0.7))
    for order, group in zip(by_community(matrix, matrix.T.tocsr()), groups, strict=True):
        assert sorted(order) == list(range(len(group)))
        assert np.count_nonzero(np.diff(group[order])) == 7
