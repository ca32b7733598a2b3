"""HCCF as published, in its authors' TensorFlow program: the form that the 2023 critique is about."""

from typing import ClassVar

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import leaky_relu

from lightcf.graph import Graph
from lightcf.losses import Batch
from lightcf.models.base import Network, xavier
from lightcf.models.hccf import SIDES, Hypergraph
from lightcf.models.method import Presets, read_presets
from lightcf.ops import inner, normalize, take, times
from lightcf.util.settings import MOST_FACTOR

DEPTH = 3  # of the mapping between hyperedges


class HCCFOriginal(Hypergraph):
    """Residual leaky layers Z + Γ + E, with a learned mapping between hyperedges."""

    name: ClassVar[str] = "hccf-original"
    presets: ClassVar[Presets] = read_presets("hccf-original")

    contrast: float = Field(
        1e-6, ge=0, le=MOST_FACTOR, description="Weight of the contrast, which is a sum; 0 switches it off."
    )

    def initial_weights(self, graph: Graph) -> dict[str, Tensor]:
        weights, size = super().initial_weights(graph), self.hyperedges
        for layer in range(1, self.layers + 1):
            weights[f"T_{layer}"] = xavier(self.dim, self.dim)
            weights |= {f"V_{k + 1}_layer{layer}_{side}": xavier(size, size) for k in range(DEPTH) for side in SIDES}
        return weights

    def _hyper(self, net: Network, incidence: Tensor, part: Tensor, place: str) -> Tensor:
        incidence = self.thinned(net, incidence)
        edges = leaky_relu(inner(incidence, part), 0.5)
        for k in range(DEPTH):
            edges = leaky_relu(net.weights[f"V_{k + 1}_{place}"] @ edges, 0.5) + edges
        return leaky_relu(times(incidence, edges), 0.5)

    def views(self, net: Network) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
        final = layer = net.table
        incidences = list(map(times, net.graph.sides(layer), self.projections(net), strict=True))
        views = []
        for n in range(1, self.layers + 1):
            local = leaky_relu(self.dropped(net.graph, net.draws) @ layer, 0.5)
            parts = zip(SIDES, incidences, net.graph.sides(layer), strict=True)
            hyper = torch.cat(
                [self._hyper(net, incidence, part, f"layer{n}_{side}") for side, incidence, part in parts]
            )
            layer = local + hyper + layer
            final = final + layer
            views.append((local, hyper))
        return final, views

    def layer_contrasts(self, net: Network, batch: Batch, layer: int, local: Tensor, hyper: Tensor) -> list[Tensor]:
        contrasts = []
        for nodes in self.sides(batch.distinct_users, batch.distinct_items):
            anchors, views = (normalize(take(view, nodes.values)) for view in (local, hyper))
            contrasts.append(self.nce(net, anchors, views @ net.weights[f"T_{layer}"], nodes).sum())
        return contrasts
