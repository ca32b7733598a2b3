"""HCCF (Xia et al., SIGIR 2022), as in its authors' later PyTorch program."""

from abc import abstractmethod
from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor

from lightcf.graph import Graph
from lightcf.losses import Batch
from lightcf.models.base import Network, xavier
from lightcf.models.contrastive import Contrastive
from lightcf.models.method import Presets, read_presets
from lightcf.ops import inner, normalize, take, times
from lightcf.util.settings import LEAST_FACTOR

SIDES = ("user", "item")
SHIFT = 1e-8  # gives a node that lost all its edges a direction, and so a gradient for its other view


class Hypergraph(Contrastive):
    """A model whose layers add a graph view and a view through learned hyperedges, H = E⁰W on each side."""

    training: ClassVar[dict[str, Any]] = {"lr": 0.01}

    hyperedges: int = Field(128, ge=1, le=4096, description="Hyperedges on each side.")
    hyper_scale: float | None = Field(
        None, ge=LEAST_FACTOR, le=1000, description="Multiplies H; none for 1/√(nodes on the side)."
    )

    def initial_weights(self, graph: Graph) -> dict[str, Tensor]:
        return super().initial_weights(graph) | {f"W_{side}": xavier(self.dim, self.hyperedges) for side in SIDES}

    def projections(self, net: Network) -> list[Tensor]:
        """W for each side. HᵀE sums over all of a side's nodes, and unscaled it swamps the graph view."""
        sizes = zip(SIDES, net.graph.matrix.shape, strict=True)
        return [(self.hyper_scale or size**-0.5) * net.weights[f"W_{side}"] for side, size in sizes]

    def thinned(self, net: Network, incidence: Tensor) -> Tensor:
        """H under the same dropout rate as the graph."""
        if net.draws is None or not self.edge_dropout:
            return incidence
        return net.draws.dropout(incidence, 1 - self.edge_dropout)

    @abstractmethod
    def views(self, net: Network) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
        """The final vectors, and each layer's graph and hypergraph view."""

    @abstractmethod
    def layer_contrasts(self, net: Network, batch: Batch, layer: int, local: Tensor, hyper: Tensor) -> list[Tensor]: ...

    def encode(self, net: Network) -> Tensor:
        return self.views(net)[0]

    def loss_terms(self, net: Network, batch: Batch) -> dict[str, Tensor]:
        final, views = self.views(net)
        contrasts = [term for n, pair in enumerate(views, 1) for term in self.layer_contrasts(net, batch, n, *pair)]
        ranking = self.ranking(self.reused(take(final, batch.nodes.values), Hypergraph, net, batch), batch)
        penalty = self.penalised(lambda: net.squared_weights("table", "W_user", "W_item"))
        return {"ranking": ranking} | self.weighted(contrasts) | penalty


class HCCF(Hypergraph):
    """Linear layers Z + Γ, with Γ = HHᵀE pulled towards a fixed Z."""

    presets: ClassVar[Presets] = read_presets("hccf")

    def _hyper(self, net: Network, start: Tensor, weights: Tensor, layer: Tensor) -> Tensor:
        if net.draws is None or not self.edge_dropout:
            return times(start, weights @ weights.T @ inner(start, layer))  # the same product, without forming H
        incidence = self.thinned(net, times(start, weights))
        return times(incidence, inner(incidence, layer))

    def views(self, net: Network) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
        final = layer = net.table
        starts, views = net.graph.sides(net.table), []
        for _ in range(self.layers):
            local = self.dropped(net.graph, net.draws) @ layer
            parts = zip(starts, self.projections(net), net.graph.sides(layer), strict=True)
            hyper = torch.cat([self._hyper(net, *side) for side in parts])
            layer = local + hyper
            final = final + layer
            views.append((local, hyper))
        return final, views

    def layer_contrasts(self, net: Network, batch: Batch, layer: int, local: Tensor, hyper: Tensor) -> list[Tensor]:
        contrasts = []
        for nodes in self.sides(batch.distinct_users, batch.distinct_positives):
            anchors, views = (normalize(take(view, nodes.values) + SHIFT) for view in (local.detach(), hyper))
            contrasts.append(self.mean_nce(net, anchors, views, nodes))
        return contrasts
