import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lightcf.kernels.dense import multiply
from lightcf.ops import inner, times


@given(st.integers(0, 300), st.integers(0, 300), st.integers(1, 140), st.booleans())
def test_the_dense_product_matches_numpy(rows, depth, columns, add):
    rng = np.random.default_rng(0)
    left, right, out = (rng.random(shape, np.float32) for shape in ((depth, rows), (depth, columns), (rows, columns)))
    wanted = left.T @ right + add * out
    np.testing.assert_allclose(multiply(left.T, right, out, add=add), wanted, rtol=1e-4)


def test_dense_gradients_match_pytorch(path):
    torch.manual_seed(0)
    inputs = [torch.randn(shape, device=path, requires_grad=True) for shape in ((131, 9), (9, 33), (131, 8))]
    table, matrix, other = inputs
    ours, theirs = inner(times(table, matrix), other), (table @ matrix).T @ other
    for found, wanted in zip(*(torch.autograd.grad(x.square().sum(), inputs) for x in (ours, theirs)), strict=True):
        torch.testing.assert_close(found, wanted, rtol=1e-3, atol=0.05)


@pytest.mark.parametrize("width", [4, 12])
def test_shapes_that_do_not_fit_are_refused(width):
    with pytest.raises(ValueError, match="does not give"):
        times(torch.ones(2, width), torch.ones(8, 8))
