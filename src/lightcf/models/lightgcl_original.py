"""LightGCL as first published: the form that the 2023 critique is about."""

from typing import Any, ClassVar

from pydantic import Field
from torch import Tensor
from torch.nn.functional import leaky_relu

from lightcf.graph import Graph
from lightcf.losses import Batch
from lightcf.models.base import Network, xavier
from lightcf.models.lightgcl import SpectralView
from lightcf.models.method import Presets, read_presets
from lightcf.ops import normalize, take
from lightcf.util.settings import MOST_FACTOR


class LightGCLOriginal(SpectralView):
    """Residual leaky layers, each contrasted with its own pass through the SVD of the raw matrix."""

    name: ClassVar[str] = "lightgcl-original"
    presets: ClassVar[Presets] = read_presets("lightgcl-original")

    contrast: float = Field(
        1e-6, ge=0, le=MOST_FACTOR, description="Weight of the contrast, which is a sum; 0 switches it off."
    )
    projector: bool = Field(True, description="Multiply the SVD view by a learned matrix after normalising it.")

    def initial_weights(self, graph: Graph) -> dict[str, Tensor]:
        return super().initial_weights(graph) | {f"W_{n + 1}": xavier(self.dim, self.dim) for n in range(self.layers)}

    def constants(self, graph: Graph) -> dict[str, Any]:
        return self.low_rank(graph, normalise=False)

    def _layers(self, net: Network) -> tuple[list[Tensor], list[Tensor]]:
        layers, views = [net.table], []
        for _ in range(self.layers):
            views.append(leaky_relu(self.dropped(net.graph, net.draws) @ layers[-1], 0.5))
            layers.append(views[-1] + layers[-1])
        return layers, views

    def encode(self, net: Network) -> Tensor:
        return sum(self._layers(net)[0][1:], net.table)

    def loss_terms(self, net: Network, batch: Batch) -> dict[str, Tensor]:
        assert net.draws is not None
        (layers, views), svd, contrasts = self._layers(net), net.constants["svd"], []
        for n, view in enumerate(views if self.contrast else []):
            summary, counted = svd.summary(layers[n]), net.draws.bernoulli(0.5, net.graph.nodes)
            for nodes in self.sides(batch.distinct_users, batch.distinct_items):
                spectral = normalize(leaky_relu(svd.rows(summary, nodes.values), 0.5))
                spectral = spectral @ net.weights[f"W_{n + 1}"] if self.projector else spectral
                terms = self.nce(net, normalize(take(view, nodes.values)), spectral, nodes)
                contrasts.append((terms * counted[nodes.values]).sum())
        final = take(sum(layers[1:], net.table), batch.nodes.values)
        ranking = self.ranking(self.reused(final, LightGCLOriginal, net, batch), batch)
        return (
            {"ranking": ranking} | self.weighted(contrasts) | self.penalised(lambda: net.squared_weights(*net.weights))
        )
