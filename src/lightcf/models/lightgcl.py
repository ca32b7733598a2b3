"""LightGCL (Cai et al., ICLR 2023), as its authors revised it in March 2023."""

from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor

from lightcf.data.normalising import normalised
from lightcf.graph import Graph
from lightcf.graph.low_rank import LowRankGraph
from lightcf.graph.svd import truncated_svd
from lightcf.losses import Batch
from lightcf.models.base import Network
from lightcf.models.contrastive import Contrastive
from lightcf.models.method import Presets, read_presets
from lightcf.ops import squared_norm, take
from lightcf.util.settings import MOST_FACTOR


class SpectralView(Contrastive):
    """A model whose second view of the graph is its truncated SVD."""

    rank: int = Field(5, ge=1, le=1024, description="Singular vectors in the second view.")

    def low_rank(self, graph: Graph, *, normalise: bool) -> dict[str, Any]:
        matrix = normalised(graph.matrix) if normalise else graph.matrix
        start = torch.randn(graph.items, min(self.rank, *matrix.shape), dtype=torch.float64).numpy()
        return {"svd": LowRankGraph.of(*truncated_svd(matrix, matrix @ start, rounds=2), like=graph.weights)}


class LightGCL(SpectralView):
    """LightGCN's layer sum, contrasted on raw dot products with the same sum taken through the SVD."""

    presets: ClassVar[Presets] = read_presets("lightgcl")

    contrast: float = Field(
        0.02, ge=0, le=MOST_FACTOR, description="Weight of the contrastive term; 0 switches it off."
    )

    def constants(self, graph: Graph) -> dict[str, Any]:
        return self.low_rank(graph, normalise=True)

    def _layers(self, net: Network) -> list[Tensor]:
        layers = [net.table]
        for _ in range(self.layers):
            layers.append(self.dropped(net.graph, net.draws) @ layers[-1])
        return layers

    def encode(self, net: Network) -> Tensor:
        return sum(self._layers(net)[1:], net.table)

    def messages(self, net: Network) -> Tensor:
        return net.graph.propagate(net.table, [1] * self.layers)

    def loss_terms(self, net: Network, batch: Batch) -> dict[str, Tensor]:
        *feeding, last = self._layers(net)
        fed = sum(feeding[1:], feeding[0])
        final, svd, users = fed + last, net.constants["svd"], net.graph.users
        summary, pools, contrasts = svd.summary(fed), net.graph.sides(final), []
        for nodes, pool, first in self.sides(
            (batch.distinct_users, pools[0], 0), (batch.distinct_items, pools[1], users)
        ):
            anchors, own = take(net.table, nodes.values) + svd.rows(summary, nodes.values), nodes.values - first
            terms = self.partition(net, anchors, pool, own) - self.match(anchors, take(pool, own)).clamp(-5, 5)
            contrasts.append((terms * nodes.counts).sum() / nodes.counts.sum())
        ranking = self.ranking(self.reused(take(final, batch.nodes.values), LightGCL, net, batch), batch)
        return {"ranking": ranking} | self.weighted(contrasts) | self.penalised(lambda: squared_norm(net.table))
