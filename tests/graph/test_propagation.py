import numpy as np
import pytest
import torch
from comparing import assert_matches, index, normal
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array

from lightcf.graph import Graph
from lightcf.ops import distinct, take

# User 1 and item 3 are isolated.
LOG = np.array([[1, 2, 0, 0], [0, 0, 0, 0], [0.5, 1, 3, 0]], np.float32)
LOGS = arrays(
    np.float32,
    st.tuples(st.integers(1, 6), st.integers(1, 6)),
    elements=st.sampled_from([1, 0, 0.5, 3]),
    fill=st.nothing(),
).filter(np.any)
COEFFICIENTS = st.lists(st.sampled_from([0.25, 0, 1, -0.5]), min_size=1, max_size=5)


def adjacency(log, to_user=1, to_item=1):
    """The dense normalised graph, with each direction's entries multiplied by a factor."""
    log = log.astype(float)
    scaled = log / np.sqrt(np.outer(log.sum(1), log.sum(0)) + (log == 0))
    users, items = (np.zeros((size, size)) for size in log.shape)
    return torch.from_numpy(np.block([[users, scaled * to_user], [(scaled * to_item).T, items]]))


def polynomial(matrix, coefficients):
    return sum(coefficient * matrix.matrix_power(power) for power, coefficient in enumerate(coefficients))


def test_one_layer_by_hand(path):
    graph = Graph.build(csr_array(np.array([[1, 1], [0, 1]], np.float32)), path)
    half = 0.5**0.5
    expected = [[0, 0, half, 0.5], [0, 0, 0, half], [half, 0, 0, 0], [0.5, half, 0, 0]]
    np.testing.assert_allclose((graph @ torch.eye(4, 8, device=path))[:, :4].cpu(), expected, atol=1e-7)
    assert (graph.users, graph.items, graph.pairs) == (2, 2, 3)


@given(log=LOGS, coefficients=COEFFICIENTS)
def test_any_polynomial_of_any_graph(path, log, coefficients):
    graph, dense = Graph.build(csr_array(log), path), polynomial(adjacency(log), coefficients)
    assert_matches(lambda t: graph.propagate(t, coefficients), dense.matmul, [normal(graph.nodes, 8)], path)


@pytest.mark.parametrize("dim", [1, 100])
def test_any_length_of_row_with_isolated_nodes(path, dim):
    graph, dense = Graph.build(csr_array(LOG), path), polynomial(adjacency(LOG), [1, 2, 3])
    assert_matches(lambda t: graph.propagate(t, [1, 2, 3]), dense.matmul, [normal(7, dim)], path)


@pytest.mark.parametrize("directions", [1, 2], ids=["symmetric", "asymmetric"])
@given(log=LOGS, coefficients=COEFFICIENTS, seed=st.integers(0, 99))
def test_masked_graphs_whole_and_by_rows(path, directions, log, coefficients, seed):
    rng, graph = np.random.default_rng(seed), Graph.build(csr_array(log), path)
    mask, rows = rng.random((graph.pairs, directions)) < 0.6, rng.integers(graph.nodes, size=5).tolist()
    factors = np.zeros((*log.shape, directions))
    factors[log > 0] = 1.5 * mask
    dense = polynomial(adjacency(log, factors[..., 0], factors[..., -1]), coefficients)
    masked, table = graph.masked(torch.from_numpy(mask).to(path), 1.5), normal(graph.nodes, 8)
    nodes = distinct(index(rows, path), graph.nodes)
    assert_matches(lambda t: masked.propagate(t, coefficients), dense.matmul, [table], path)
    assert_matches(
        lambda t: take(masked.propagate(t, coefficients, nodes), nodes.inverse), dense[rows].matmul, [table], path
    )


def test_rows_may_come_from_a_long_index_but_not_from_a_smaller_table():
    graph, table, wanted = Graph.build(csr_array(LOG)), normal(7, 8).float(), torch.tensor([2, 2, 0, 2])
    nodes = distinct(wanted, graph.nodes)
    torch.testing.assert_close(graph.propagate(table, [1, 2], nodes), graph.propagate(table, [1, 2])[nodes.values])
    with pytest.raises(ValueError, match=r"distinct\(index, 7\)"):
        graph.propagate(table, [1, 2], distinct(wanted, graph.users))


@given(coefficients=COEFFICIENTS)
def test_a_few_rows_of_many(path, coefficients):
    log = np.random.default_rng(0).integers(3, size=(20, 20)).astype(np.float32)
    graph, dense = Graph.build(csr_array(log), path), polynomial(adjacency(log), coefficients)
    nodes = distinct(index([3, 17, 31], path), graph.nodes)
    assert_matches(lambda t: graph.propagate(t, coefficients, nodes), dense[[3, 17, 31]].matmul, [normal(40, 8)], path)


def test_a_result_that_is_streamed_past_the_cache(monkeypatch):
    monkeypatch.setattr("lightcf.kernels.product.STREAM_BYTES", 0)
    monkeypatch.setattr("lightcf.ops.memory.SMALL", 0)  # only pooled memory is sure to be aligned
    graph, dense = Graph.build(csr_array(LOG)), polynomial(adjacency(LOG), [1, 2, 3])
    assert_matches(lambda t: graph.propagate(t, [1, 2, 3]), dense.matmul, [normal(7, 64)], "cpu")


def test_a_subgraph_is_normalised_by_its_own_degrees(path):
    graph = Graph.build(csr_array(LOG), path)
    part = graph.subgraph(torch.tensor([True, False, True, True, False], device=path))
    kept = LOG * [[1, 0, 0, 0], [0, 0, 0, 0], [1, 1, 0, 0]]
    assert_matches(lambda t: part @ t, adjacency(kept).matmul, [normal(7, 8)], path)
    assert np.array_equal(graph.matrix.toarray(), LOG)


def test_the_table_must_have_a_row_for_each_node():
    with pytest.raises(ValueError, match="7 nodes"):
        Graph.build(csr_array(LOG)) @ normal(6, 8)
