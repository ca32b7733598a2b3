"""Training steps in PyTorch alone, as research code writes them: COO products, autograd, whole logit matrices.

Each takes its sizes and weights from the model's paper preset, and a batch as node numbers, users first.
"""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn.functional import dropout, leaky_relu, normalize, softplus

from lightcf import Model


def adjacency(matrix: csr_array, device: torch.device, *, normalise: bool = True) -> Tensor:
    """The COO graph over users, then items."""
    pairs, size = matrix.tocoo(), sum(matrix.shape)
    upward = torch.from_numpy(np.stack([pairs.row, pairs.col + matrix.shape[0]])).long()
    edges = torch.cat([upward, upward.flip(0)], 1)
    weights = edges[0].bincount().float()[edges].prod(0).rsqrt() if normalise else torch.ones(edges.shape[1])
    return torch.sparse_coo_tensor(edges, weights, (size, size)).coalesce().to(device)


def drop_edges(graph: Tensor, share: float) -> Tensor:
    if not share:
        return graph
    kept = torch.rand_like(graph.values()) >= share
    edges, weights = graph.indices()[:, kept], graph.values()[kept] / (1 - share)
    return torch.sparse_coo_tensor(edges, weights, graph.shape, is_coalesced=True)


def xavier(rows: int, columns: int) -> Tensor:
    return nn.init.xavier_uniform_(torch.empty(rows, columns))


def matrices(count: int, rows: int, columns: int) -> nn.ParameterList:
    return nn.ParameterList(xavier(rows, columns) for _ in range(count))


def leaky(values: Tensor) -> Tensor:
    return leaky_relu(values, 0.5)


def total(layers: list[Tensor]) -> Tensor:
    return sum(layers[1:], layers[0])


def margins(final: Tensor, users: Tensor, positives: Tensor, negatives: Tensor) -> Tensor:
    return (final[users] * (final[positives] - final[negatives])).sum(1)


def bpr(final: Tensor, *batch: Tensor) -> Tensor:
    return softplus(-margins(final, *batch)).mean()


class Baseline(nn.Module):
    """`forward` gives the loss of a batch."""

    fused_adam: bool | None = None  # None leaves PyTorch its default, which on CUDA is faster than False

    def __init__(self, matrix: csr_array, paper: Model, device: torch.device) -> None:
        super().__init__()
        self.paper, self.sizes, self.graph = paper, matrix.shape, adjacency(matrix, device)
        self.table = nn.Parameter(torch.cat([xavier(size, paper.dim) for size in matrix.shape]))
        self.prepare(matrix, device)
        self.to(device)

    def prepare(self, matrix: csr_array, device: torch.device) -> None:
        """Further weights and constants. This is never timed."""

    def product(self, graph: Tensor, layer: Tensor) -> Tensor:
        return torch.sparse.mm(graph, layer)

    def layers(self, graph: Tensor) -> list[Tensor]:
        layers = [self.table]
        for _ in range(self.paper.layers):
            layers.append(self.product(graph, layers[-1]))
        return layers

    def layer_mean(self, graph: Tensor) -> Tensor:
        return total(self.layers(graph)) / (self.paper.layers + 1)

    def hinge(self, final: Tensor, *batch: Tensor) -> Tensor:
        return (1 - margins(final, *batch)).relu().sum() / self.paper.hinge_divisor

    def partition(self, anchors: Tensor, pool: Tensor) -> Tensor:
        return (anchors @ pool.T / self.paper.temperature).exp().sum(1).log()

    def match(self, anchors: Tensor, views: Tensor) -> Tensor:
        return (anchors * views).sum(1) / self.paper.temperature

    def nce(self, anchors: Tensor, views: Tensor) -> Tensor:
        return self.partition(anchors, views) - self.match(anchors, views)


class Plain(Baseline):
    """LightGCN."""

    def forward(self, *batch: Tensor) -> Tensor:
        penalty = self.table[torch.cat(batch)].square().sum() / (2 * len(batch[0]))
        return bpr(self.layer_mean(self.graph), *batch) + self.paper.l2 * penalty


class SelfAdjoint(torch.autograd.Function):
    """A product with a symmetric matrix, which spares the backward pass a transposition."""

    @staticmethod
    def forward(ctx, graph: Tensor, layer: Tensor) -> Tensor:
        ctx.graph = graph
        return graph @ layer

    @staticmethod
    def backward(ctx, gradient: Tensor) -> tuple[None, Tensor]:
        return None, ctx.graph @ gradient.contiguous()


class Tuned(Plain):
    """The fastest LightGCN that we found with PyTorch alone: 32-bit CSR products both ways, and fused Adam."""

    fused_adam = True

    def prepare(self, matrix: csr_array, device: torch.device) -> None:
        wide = self.graph.to_sparse_csr()
        starts, columns = wide.crow_indices().int(), wide.col_indices().int()
        self.graph = torch.sparse_csr_tensor(starts, columns, wide.values(), wide.shape)

    def product(self, graph: Tensor, layer: Tensor) -> Tensor:
        return SelfAdjoint.apply(graph, layer)


class Geometric(Baseline):
    """PyTorch Geometric's own LightGCN, driven as in its example: one propagation scores both kinds of pair."""

    def prepare(self, matrix: csr_array, device: torch.device) -> None:
        # Its version 2.8 calls this on import, for layers that LightGCN does not use, and PyTorch 2.16 lacks it.
        vars(torch.jit).setdefault("script", lambda layer: layer)
        from torch_geometric.nn import LightGCN

        del self.table
        self.network = LightGCN(sum(matrix.shape), self.paper.dim, self.paper.layers)

    def forward(self, users: Tensor, positives: Tensor, negatives: Tensor) -> Tensor:
        pairs = torch.stack([users.repeat(2), torch.cat([positives, negatives])])
        scores = self.network(self.graph.indices(), pairs).chunk(2)
        return self.network.recommendation_loss(*scores, node_id=pairs.unique(), lambda_reg=self.paper.l2)


class LightGCL(Baseline):
    def prepare(self, matrix: csr_array, device: torch.device) -> None:
        self.factors = torch.svd_lowrank(self.graph, q=2 * self.paper.rank)  # the graph has each value of R twice

    def through_svd(self, layer: Tensor) -> Tensor:
        left, values, right = self.factors
        return (left * values) @ (right.T @ layer)

    def forward(self, users: Tensor, *items: Tensor) -> Tensor:
        layers = self.layers(self.graph)
        final, spectral = total(layers), sum(map(self.through_svd, layers[:-1]), self.table)
        first_item, contrast = self.sizes[0], 0
        for nodes, pool in (users, final[:first_item]), (torch.cat(items), final[first_item:]):
            terms = self.partition(spectral[nodes], pool) - self.match(spectral[nodes], final[nodes]).clamp(-5, 5)
            contrast += terms.mean()
        return bpr(final, users, *items) + self.paper.contrast * contrast + self.paper.l2 * self.table.square().sum()


class LightGCLOriginal(LightGCL):
    def prepare(self, matrix: csr_array, device: torch.device) -> None:
        self.factors = torch.svd_lowrank(adjacency(matrix, device, normalise=False), q=2 * self.paper.rank)
        self.projectors = matrices(self.paper.layers, self.paper.dim, self.paper.dim)

    def forward(self, users: Tensor, *items: Tensor) -> Tensor:
        sides, layers, contrast = (users.unique(), torch.cat(items).unique()), [self.table], 0
        for projector in self.projectors:
            local = leaky(self.product(drop_edges(self.graph, self.paper.edge_dropout), layers[-1]))
            spectral = leaky(self.through_svd(layers[-1]))
            layers.append(local + layers[-1])
            for nodes in sides:
                terms = self.nce(normalize(local[nodes]), normalize(spectral[nodes]) @ projector)
                contrast += (terms * (torch.rand_like(terms) < 0.5)).sum()
        return self.hinge(total(layers), users, *items) + self.paper.contrast * contrast


class HCCF(Baseline):
    residual = False

    def prepare(self, matrix: csr_array, device: torch.device) -> None:
        self.hyperedges = matrices(2, self.paper.dim, self.paper.hyperedges)

    def local(self, layer: Tensor) -> Tensor:
        return self.product(drop_edges(self.graph, self.paper.edge_dropout), layer)

    def hyper(self, incidence: Tensor, part: Tensor, place: int) -> Tensor:
        return incidence @ (incidence.T @ part)

    def views(self) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
        """The final vectors, and each layer's graph and hypergraph view."""
        starts, layers, views = self.table.split(self.sizes), [self.table], []
        incidences = [start @ weights for start, weights in zip(starts, self.hyperedges, strict=True)]
        for n in range(self.paper.layers):
            parts = [
                self.hyper(dropout(incidences[side], self.paper.edge_dropout), part, 2 * n + side)
                for side, part in enumerate(layers[-1].split(self.sizes))
            ]
            local, hyper = self.local(layers[-1]), torch.cat(parts)
            layers.append(local + hyper + layers[-1] if self.residual else local + hyper)
            views.append((local, hyper))
        return total(layers), views

    def penalty(self) -> Tensor | int:
        penalised = self.table, *self.hyperedges
        return self.paper.l2 and self.paper.l2 * sum(weights.square().sum() for weights in penalised)

    def forward(self, users: Tensor, positives: Tensor, negatives: Tensor) -> Tensor:
        (final, views), sides = self.views(), (users.unique(), positives.unique())
        contrast = sum(
            self.nce(normalize(local.detach()[nodes] + 1e-8), normalize(hyper[nodes] + 1e-8)).mean()
            for local, hyper in views
            for nodes in sides
        )
        return bpr(final, users, positives, negatives) + self.paper.contrast * contrast + self.penalty()


class HCCFOriginal(HCCF):
    residual = True

    def prepare(self, matrix: csr_array, device: torch.device) -> None:
        super().prepare(matrix, device)
        layers, dim, size = self.paper.layers, self.paper.dim, self.paper.hyperedges
        self.projectors = matrices(layers, dim, dim)
        self.mappings = nn.ModuleList(matrices(3, size, size) for _ in range(2 * layers))

    def local(self, layer: Tensor) -> Tensor:
        return leaky(super().local(layer))

    def hyper(self, incidence: Tensor, part: Tensor, place: int) -> Tensor:
        edges = leaky(incidence.T @ part)
        for mapping in self.mappings[place]:
            edges = leaky(mapping @ edges) + edges
        return leaky(incidence @ edges)

    def forward(self, users: Tensor, *items: Tensor) -> Tensor:
        (final, views), sides = self.views(), (users.unique(), torch.cat(items).unique())
        contrast = sum(
            self.nce(normalize(local[nodes]), normalize(hyper[nodes]) @ projector).sum()
            for (local, hyper), projector in zip(views, self.projectors, strict=True)
            for nodes in sides
        )
        return self.hinge(final, users, *items) + self.paper.contrast * contrast + self.penalty()


class SGL(Baseline):
    def prepare(self, matrix: csr_array, device: torch.device) -> None:
        self.subgraphs = []
        for _ in range(2):
            kept = matrix.copy()
            kept.data[torch.randperm(matrix.nnz)[int((1 - self.paper.view_dropout) * matrix.nnz) :].numpy()] = 0
            kept.eliminate_zeros()
            self.subgraphs.append(adjacency(kept, device))

    def forward(self, *batch: Tensor) -> Tensor:
        first, second = map(self.layer_mean, self.subgraphs)
        second, contrast = normalize(second), 0
        for nodes, pool in zip(batch[:2], second.split(self.sizes), strict=True):
            anchors = normalize(first[nodes])
            contrast += (self.partition(anchors, pool) - self.match(anchors, second[nodes])).sum()
        ranking = softplus(-margins(self.layer_mean(self.graph), *batch)).sum()
        penalty = self.table[torch.cat(batch)].square().sum() / 2
        return ranking + self.paper.contrast * contrast + self.paper.l2 * penalty


class SimGCL(Baseline):
    def noisy_layers(self) -> Iterator[Tensor]:
        layer = self.table
        for _ in range(self.paper.layers):
            layer = self.product(self.graph, layer)
            layer = layer + layer.detach().sign() * normalize(torch.rand_like(layer)) * self.paper.noise
            yield layer

    def passes(self) -> list[Tensor]:
        """The vectors to rank with, the anchors and their other view."""
        passes = self.layers(self.graph)[1:], list(self.noisy_layers()), list(self.noisy_layers())
        return [total(layers) / self.paper.layers for layers in passes]

    def forward(self, users: Tensor, positives: Tensor, negatives: Tensor) -> Tensor:
        final, anchors, views = self.passes()
        contrast = sum(
            self.nce(normalize(anchors[nodes]), normalize(views[nodes])).mean()
            for nodes in (users.unique(), positives.unique())
        )
        penalty = (final[users].norm() + final[positives].norm()) / len(users)
        return bpr(final, users, positives, negatives) + self.paper.contrast * contrast + self.paper.l2 * penalty


class XSimGCL(SimGCL):
    def passes(self) -> list[Tensor]:
        layers = list(self.noisy_layers())
        final = total(layers) / self.paper.layers
        return [final, final, layers[self.paper.contrast_layer - 1]]


BASELINES: dict[tuple[str, str], type[Baseline]] = {
    ("lightgcn", "plain"): Plain,
    ("lightgcn", "tuned"): Tuned,
    ("lightgcn", "PyTorch Geometric"): Geometric,
    ("lightgcl", "plain"): LightGCL,
    ("lightgcl-original", "plain"): LightGCLOriginal,
    ("hccf", "plain"): HCCF,
    ("hccf-original", "plain"): HCCFOriginal,
    ("sgl", "plain"): SGL,
    ("simgcl", "plain"): SimGCL,
    ("xsimgcl", "plain"): XSimGCL,
}
