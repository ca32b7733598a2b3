"""Inputs for tests, and comparisons with dense formulas and expected frequencies."""

import numpy as np
import torch
from scipy.stats import chisquare

UNLIKELY = 1e-4  # a p-value; seeds are fixed, so a test that passes once always does


def normal(*shape, seed=0):
    return torch.from_numpy(np.random.default_rng(seed).standard_normal(shape, np.float32))


def index(values, device="cpu"):
    return torch.tensor(values, dtype=torch.int32, device=device)


def assert_matches(function, formula, tables, device, tolerance=2e-5):
    """`function` in float32 on `device` has the value and the gradients of `formula` in float64."""

    def outputs(compute, *place):
        inputs = [table.detach().to(*place).requires_grad_() for table in tables]
        value = compute(*inputs)
        pull = normal(value.numel(), seed=99).view(value.shape).to(*place)
        return [part.detach().to_dense().cpu().double() for part in (value, *torch.autograd.grad(value, inputs, pull))]

    found, expected = outputs(function, device, torch.float32), outputs(formula, "cpu", torch.float64)
    torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance)


def follows(counts, weights):
    """Whether `counts` could be draws in proportion to `weights`, by a chi-square test."""
    counts, weights = np.ravel(counts), np.ravel(weights)
    possible = weights > 0
    expected = weights[possible] * counts.sum() / weights.sum()
    assert expected.min() >= 5, "too few draws to tell"
    return not counts[~possible].any() and chisquare(counts[possible], expected).pvalue > UNLIKELY
