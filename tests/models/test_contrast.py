"""The shared contrastive operation: stable where the authors' formulas are not, and unbiased when sampled."""

import numpy as np
import pytest
import torch
from comparing import index, normal
from scipy.sparse import block_array
from torch.nn.functional import cross_entropy, normalize, softplus

import lightcf
from lightcf.graph import Graph
from lightcf.losses import BPR
from lightcf.models import MODELS, Batch, Contrastive, Model, Network
from lightcf.ops import Draws, distinct, take


def test_contrast_is_finite_where_raw_exp_overflows(path):
    generator = torch.Generator().manual_seed(0)
    anchors, views = (torch.randn(50, 8, generator=generator).to(path).requires_grad_() for _ in range(2))
    model, nodes = lightcf.LightGCL(temperature=0.01, candidates=None), torch.arange(50, dtype=torch.int32, device=path)

    def authors(a, v):
        logits = a @ v.T / 0.01
        return -(logits.diag().exp() / (logits.exp().sum(1) + 1e-8) + 1e-8).log()

    def exact(a, v):
        logits = a.double() @ v.double().T / 0.01
        return logits.logsumexp(1) - logits.diag()

    assert authors(anchors, views).isnan().any()
    ours, wanted = model.nce(None, anchors, views, distinct(nodes, 50)), exact(anchors, views)
    torch.testing.assert_close(ours.double(), wanted, rtol=1e-5, atol=1e-3)
    gradients = (torch.autograd.grad(terms.sum(), [anchors, views]) for terms in (ours, wanted))
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=0.05)


def test_bpr_is_finite_where_the_log_of_a_sigmoid_is_not(path):
    vectors = torch.zeros(3, 8, device=path)
    vectors[:, 0] = torch.tensor([10.0, -10.0, 10.0])
    vectors.requires_grad_()
    batch = Batch(*(torch.tensor([node], dtype=torch.int32, device=path) for node in range(3)), 3, BPR())
    assert (vectors[0] @ (vectors[1] - vectors[2])).sigmoid().log().isinf()
    loss = lightcf.LightGCL().ranking(vectors, batch)
    assert loss.item() == 200
    assert torch.autograd.grad(loss, vectors)[0][:, 0].tolist() == [20, -10, 10]


def test_sampled_candidates_estimate_the_whole_sum_without_bias(path):
    torch.manual_seed(0)
    pool = torch.nn.functional.normalize(torch.randn(103, 8)).to(path)
    own = torch.tensor([0, 17, 50, 102], dtype=torch.int32, device=path)
    model = lightcf.LightGCL(temperature=0.3, candidates=10)
    net = Network(None, {}, Draws(np.random.default_rng(0), pool))
    sums = torch.stack([model.partition(net, pool[own], pool, own).exp() for _ in range(2000)])
    errors = sums.mean(0) - (pool[own] @ pool.T / 0.3).exp().sum(1)
    assert (sums.std(0) > 0).all()
    assert (errors.abs() < 4 * sums.std(0) / len(sums) ** 0.5).all()


@pytest.mark.parametrize("real", [1, 5, 16, 70])
def test_repeats_in_a_batch_take_no_candidates_place(path, real):
    rng = np.random.default_rng(0)
    nodes = distinct(index(rng.permutation(np.arange(600) % real) * 7, path), 1000)
    table = normalize(normal(1000, 8)).to(path).requires_grad_()
    views, model = take(table, nodes.values), lightcf.SimGCL(temperature=0.3, candidates=16)
    terms = model.nce(Network(None, {}, Draws(rng, table)), views.detach(), views, nodes)
    (gradient,) = torch.autograd.grad(terms[nodes.inverse[0]], table)
    assert gradient.isfinite().all()
    if real > 16:  # the anchor's own view is among the candidates, or one more
        assert gradient.any(1).sum() in (16, 17)
    else:
        logits = table[: 7 * real : 7] @ table[: 7 * real : 7].T / 0.3
        torch.testing.assert_close(terms[nodes.counts > 0], logits.logsumexp(1) - logits.diag())


@pytest.mark.parametrize("name", [name for name, kind in MODELS.built_in.items() if issubclass(kind, Model)])
def test_trains_to_the_end_at_a_tiny_temperature(name, planted):
    preset = "paper" if issubclass(MODELS.built_in[name], Contrastive) else None
    recommender = lightcf.fit(planted[0], name, preset=preset, dim=8, temperature=0.01, epochs=10)
    assert np.isfinite([epoch["loss"]["total"] for epoch in recommender.history]).tolist() == [True] * 10


def test_sgl_against_its_formula(planted, path):
    graph, rng = Graph.build(planted[0].graph, path), np.random.default_rng(0)
    model = lightcf.SGL(dim=8, layers=2, loss="bpr", contrast=0.3, l2=0.01, view_dropout=0.25, candidates=None)
    table = torch.from_numpy(rng.normal(0, 0.3, (180, 8))).float().to(path).requires_grad_()
    views = model.epoch_constants(graph, Draws(rng, graph.weights))
    assert [view.pairs for view in views.values()] == [int(0.75 * graph.pairs)] * 2
    assert (views["first"].matrix != views["second"].matrix).nnz
    users, positives, negatives = (
        torch.from_numpy(rng.integers(low, high, 90, np.int32)).to(path)
        for low, high in ((0, 120), (120, 180), (120, 180))
    )

    def encoded(view):
        edges = torch.from_numpy(block_array([[None, view.matrix], [view.matrix.T, None]]).toarray()).to(path).double()
        scale = edges.sum(1).clamp(min=1) ** -0.5
        return sum(torch.matrix_power(scale[:, None] * edges * scale, n) @ table.double() for n in range(3)) / 3

    final, first, second = encoded(graph), *(normalize(encoded(view)) for view in views.values())
    sides = (users, second[:120], 0), (positives, second[120:], 120)
    wanted = {
        "ranking": softplus((final[users] * (final[negatives] - final[positives])).sum(1)).sum(),
        "contrast": 0.3
        * sum(cross_entropy(first[n] @ pool.T / 0.2, n.long() - start, reduction="sum") for n, pool, start in sides),
        "penalty": 0.01 * table[torch.cat([users, positives, negatives])].square().sum() / 2,
    }
    net = Network(graph, {"table": table}, Draws(rng, graph.weights), views)
    terms = model.loss_terms(net, Batch(users, positives, negatives, 180, BPR()))
    torch.testing.assert_close(terms, wanted, check_dtype=False, rtol=1e-5, atol=0)
    gradients = (torch.autograd.grad(sum(each.values()), table)[0] for each in (terms, wanted))
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)
