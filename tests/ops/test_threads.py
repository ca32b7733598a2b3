import numpy as np
import pytest
import torch
from comparing import normal
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import lightcf
from lightcf import ops
from lightcf.graph import Graph
from lightcf.kernels import threads
from lightcf.kernels.threads import limit_threads, parallel_for


@pytest.fixture(autouse=True)
def split_any_work(monkeypatch):
    monkeypatch.setattr(threads, "WORK_PER_THREAD", 1)


@given(count=st.integers(0, 50), limit=st.integers(1, 4))
def test_every_row_is_handed_out_once(count, limit):
    ranges = []
    with limit_threads(limit):
        parallel_for(lambda start, stop: ranges.append(range(start, stop)), count, work=100)
    assert sorted(row for part in ranges for row in part) == list(range(count))
    assert (len(ranges) > 1) == (min(count, limit) > 1)


def test_an_error_in_any_part_reaches_the_caller():
    with limit_threads(3), pytest.raises(ZeroDivisionError):
        parallel_for(lambda start, stop: 1 / (stop - 12), 12, work=100)


def test_operations_do_not_depend_on_the_number_of_threads():
    graph = Graph.build(csr_array(np.random.default_rng(0).random((300, 200)) < 0.1, dtype=np.float32))

    def results(count):
        with limit_threads(count):
            table, draws = normal(500, 8).requires_grad_(), ops.Draws(np.random.default_rng(0), graph.weights)
            left, right = draws.integers(0, 500, 400), draws.integers(0, 500, 400)
            final = graph.masked(draws.bernoulli(0.7, graph.pairs, 2), 1 / 0.7).propagate(table, [1, 1, 1])
            units = ops.normalize(ops.perturb(final, draws.uniform(500, 8), 0.1))
            values = ops.logsumexp(ops.take(units, left), units, 0.2) + ops.pair_dots(units, left, right)
            (values.sum() + ops.squared_norm(table, right)).backward()
            return values, table.grad

    assert all(map(torch.equal, results(1), results(3), strict=True))


@pytest.mark.parametrize("settings", [{"loss": "softmax"}, {"loss": "bpr", "sampler": "user-uniform"}], ids=str)
def test_models_and_lists_do_not_depend_on_the_number_of_threads(planted, settings):
    def lists(count):
        with limit_threads(count):
            return list(lightcf.fit(planted[0], "lightgcn", dim=8, epochs=2, **settings).recommend_all())

    assert lists(1) == lists(3)
