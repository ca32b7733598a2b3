import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from lightcf.graph import Graph
from lightcf.graph.dropout import EdgeDropout, kept_count
from lightcf.ops import Draws

LOG = np.array([[1, 2, 0, 1], [0, 1, 0, 0], [1, 1, 3, 0], [0, 0, 1, 1]], np.float32)  # nine pairs


@pytest.fixture
def graph(path):
    return Graph.build(csr_array(LOG), path)


@pytest.fixture
def draws(graph):
    torch.manual_seed(0)
    return Draws(np.random.default_rng(0), graph.weights)


def dense(graph):
    return (graph @ torch.eye(8, device=graph.weights.device)).cpu().numpy()


@pytest.mark.parametrize("kind", ["bernoulli", "exact"])
@pytest.mark.parametrize("symmetric", [True, False])
def test_masks_have_their_kind_and_keep_the_expectation(graph, draws, kind, symmetric):
    dropout = EdgeDropout(edge_dropout=0.35, edge_mask=kind, symmetric_mask=symmetric)
    samples = np.stack([dense(dropout.dropped(graph, draws)) for _ in range(2000)])
    np.testing.assert_allclose(samples.mean(0), dense(graph), rtol=0.08)  # four standard errors
    assert samples.mean(0).sum() == pytest.approx(dense(graph).sum(), rel=0.025)
    assert np.array_equal(samples, samples.mT) == symmetric
    kept = np.count_nonzero(samples, axis=(1, 2))
    if kind == "exact":
        assert set(kept) == {10 if symmetric else 11}
    else:
        assert kept.mean() == pytest.approx(18 * 0.65, rel=0.025)
        assert kept.var() == pytest.approx(18 * 0.65 * 0.35 * (1 + symmetric), rel=0.15)


def test_dropout_is_off_at_inference_and_at_a_rate_of_zero(graph, draws):
    assert EdgeDropout(edge_dropout=0.5).dropped(graph, None) is graph
    assert EdgeDropout(edge_dropout=0).dropped(graph, draws) is graph


def test_the_structure_is_shared_and_the_graph_left_alone(graph, draws):
    before, dropped = dense(graph), EdgeDropout(edge_dropout=0.5).dropped(graph, draws)
    assert dropped.layout is graph.layout
    assert np.array_equal(dense(graph), before)
    assert not np.array_equal(dense(dropped), before)


@pytest.mark.parametrize(("keep", "entries", "count"), [(1 - 0.9, 100, 10), (0.5, 9, 4), (0.01, 9, 1), (1, 9, 9)])
def test_kept_count(keep, entries, count):
    assert kept_count(keep, entries) == count
