import pytest
import torch
from comparing import assert_matches, normal
from hypothesis import example, given
from hypothesis import strategies as st

from lightcf.ops import cosine_softmax, distinct, logsumexp, softmax


def check(anchors, candidates, device, temperature=0.7, bias=None, skip_own=False, tolerance=1e-4):
    def dense(a, c):
        logits = a @ c.mT / temperature + (0 if bias is None else bias.unsqueeze(-2))
        own = torch.eye(*logits.shape[-2:], dtype=torch.bool)
        return logits.masked_fill(own & skip_own, -torch.inf).logsumexp(-1)

    def blocked(a, c):
        return logsumexp(a, c, temperature, bias=None if bias is None else bias.to(device), skip_own=skip_own)

    assert_matches(blocked, dense, [anchors, candidates], device, tolerance)


@given(
    groups=st.sampled_from([(), (1,), (3,)]),
    anchors=st.integers(1, 200),
    candidates=st.integers(2, 200),
    dim=st.integers(1, 13),
    biased=st.booleans(),
    skip_own=st.booleans(),
)
@example(groups=(), anchors=192, candidates=192, dim=8, biased=False, skip_own=True)
@example(groups=(2,), anchors=193, candidates=97, dim=5, biased=True, skip_own=True)
def test_any_shape(path, groups, anchors, candidates, dim, biased, skip_own):
    bias = normal(*groups, candidates, seed=2) if biased else None
    check(normal(*groups, anchors, dim), normal(*groups, candidates, dim, seed=1), path, 2, bias, skip_own)


@pytest.mark.parametrize("left_out", [slice(0, None, 2), slice(0, 150), slice(1, None)])
def test_an_infinite_bias_leaves_candidates_out(path, left_out):
    bias = normal(200, seed=2)
    bias[left_out] = -torch.inf
    check(normal(30, 8), normal(200, 8, seed=1), path, bias=bias)


@pytest.mark.parametrize("sign", [1, -1])
def test_logits_far_beyond_the_range_of_exp(path, sign):
    anchors, candidates = normal(30, 8).abs() + 3, sign * (normal(200, 8, seed=1).abs() + 3)
    assert (anchors @ candidates.T / 0.2).abs().min() > 300
    check(anchors, candidates, path, temperature=0.2, tolerance=5e-3)


@pytest.mark.parametrize("block", [1, 700])
def test_many_blocks(path, monkeypatch, block):
    monkeypatch.setitem(softmax.BLOCK, path, block)
    check(normal(2, 45, 8), normal(2, 50, 8, seed=1), path, bias=normal(2, 50, seed=2), skip_own=True)


def test_either_table_may_be_constant(path):
    fixed, table = normal(9, 8), normal(9, 8, seed=1)
    for arrange in (lambda t: (t, fixed.to(t)), lambda t: (fixed.to(t), t)):
        assert_matches(
            lambda t, arrange=arrange: logsumexp(*arrange(t), 1),
            lambda t, arrange=arrange: torch.inner(*arrange(t)).logsumexp(1),
            [table],
            path,
        )


@pytest.mark.parametrize(("candidates", "bias"), [((2, 5, 7), (2, 5)), ((3, 5, 8), (3, 5)), ((2, 5, 8), (2, 4))])
def test_shapes_must_fit(candidates, bias):
    with pytest.raises(ValueError, match="do not fit"):
        logsumexp(normal(2, 4, 8), normal(*candidates), 1, bias=normal(*bias))


@given(st.integers(1, 400), st.sampled_from([1, 8, 32, 33, 70]), st.integers(1, 20), st.sampled_from([0.01, 0.2]))
def test_the_fused_cosine_softmax_matches_the_portable_one_in_float64(pairs, dim, groups, temperature):
    torch.manual_seed(0)
    table, users, items = (
        torch.randn(700, dim),
        torch.randint(500, (pairs,)).int(),
        torch.randint(500, 700, (pairs,)).int(),
    )
    arguments = users, items, distinct(users, 700), torch.randint(500, 700, (groups, 131)).int(), temperature, 0.9
    tables = table.requires_grad_(), table.detach().double().requires_grad_()
    found, wanted = (3 * cosine_softmax(each, *arguments) for each in tables)
    assert found.item() == pytest.approx(wanted.item(), rel=1e-4, abs=1e-4)
    found, wanted = torch.autograd.grad(found + wanted, tables)
    torch.testing.assert_close(found.double(), wanted, atol=1e-3 * (1 + wanted.abs().max().item()), rtol=0)
