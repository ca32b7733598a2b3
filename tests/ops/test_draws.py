import numpy as np
import pytest
import torch
from comparing import follows
from hypothesis import given
from hypothesis import strategies as st

from lightcf.ops import Draws


@pytest.fixture
def draws(path):
    torch.manual_seed(0)
    return Draws(np.random.default_rng(0), torch.empty(0, device=path))


def patterns(masks):
    """How often each pattern of bits occurs among the rows, and how many bits each pattern sets."""
    width = masks.shape[1]
    codes = masks.cpu().numpy() @ (1 << np.arange(width))
    return np.bincount(codes, minlength=1 << width), np.bitwise_count(np.arange(1 << width)).astype(int)


def test_uniform_numbers_are_even_and_independent_of_their_neighbours(draws):
    values = draws.uniform(20_000, 2).cpu().numpy()
    assert 0 <= values.min() <= values.max() < 1
    assert follows(np.histogram2d(*values.T, 10, [(0, 1)] * 2)[0], np.ones(100))


def test_integers_cover_exactly_their_range(draws):
    assert follows(np.bincount(draws.integers(2, 6, 4000).cpu(), minlength=7), [0, 0, 1, 1, 1, 1, 0])


@pytest.mark.parametrize("keep", [0.3, 0.8])
def test_bernoulli_keeps_each_entry_independently(draws, keep):
    counts, bits = patterns(draws.bernoulli(keep, 20_000, 4))
    assert follows(counts, keep**bits * (1 - keep) ** (4 - bits))
    assert not follows(counts, (keep + 0.02) ** bits * (0.98 - keep) ** (4 - bits))


@pytest.mark.parametrize("kept", [2, 3, 4])
def test_every_subset_of_an_exact_count_is_equally_likely(draws, kept):
    counts, bits = patterns(torch.stack([draws.exact_count(kept, 6) for _ in range(4000)]))
    assert follows(counts, bits == kept)


def test_a_long_exact_mask_favours_no_place(draws):
    counts = sum(draws.exact_count(700, 2000).long() for _ in range(200))
    assert follows(counts.view(20, -1).sum(1).cpu(), np.ones(20))


@given(rows=st.integers(1, 700), share=st.floats(0, 1))
def test_an_exact_count_is_exact(draws, rows, share):
    kept = round(2 * rows * share)
    mask = draws.exact_count(kept, rows, 2)
    assert (mask.shape, mask.sum()) == ((rows, 2), kept)
