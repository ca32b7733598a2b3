"""SimGCL (Yu et al., SIGIR 2022) and XSimGCL (Yu et al., TKDE 2023): noise in place of subgraphs."""

from collections.abc import Iterator
from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor

from lightcf.errors import LightcfError
from lightcf.graph import Graph
from lightcf.losses import Batch
from lightcf.models.base import Network
from lightcf.models.contrastive import Contrastive
from lightcf.models.lightgcn import LayerMean
from lightcf.models.method import Presets, read_presets
from lightcf.ops import normalize, perturb, take
from lightcf.util.settings import MOST_FACTOR


class SimGCL(Contrastive, LayerMean):
    """The mean of layers 1 to L, plus a contrast between two noisy passes."""

    presets: ClassVar[Presets] = read_presets("simgcl")

    noise: float = Field(0.1, ge=0, le=MOST_FACTOR, description="Length of the noise added to each row of each layer.")

    @property
    def coefficients(self) -> list[float]:
        return [0] + [1 / self.layers] * self.layers

    def noisy_layers(self, net: Network, graph: Graph) -> Iterator[Tensor]:
        """Layers 1 to L of one pass. There is no noise at inference."""
        layer = net.table
        for _ in range(self.layers):
            layer = graph @ layer
            layer = perturb(layer, net.draws.uniform(*layer.shape), self.noise) if net.draws else layer
            yield layer

    def noisy_rows(self, net: Network, graph: Graph, batch: Batch) -> Tensor:
        return torch.stack([take(layer, batch.nodes.values) for layer in self.noisy_layers(net, graph)])

    def terms(self, net: Network, batch: Batch, vectors: Tensor, views: list[Tensor]) -> dict[str, Tensor]:
        local, units = batch.local, [normalize(view) for view in views]
        contrasts = [
            self.mean_nce(net, take(units[0], nodes.values), take(units[1], nodes.values), nodes)
            for nodes in self.sides(local.distinct_users, local.distinct_positives)
        ]
        lengths = self.penalised(
            lambda: (take(vectors, local.users).norm() + take(vectors, local.positives).norm()) / len(batch)
        )
        return {"ranking": self.ranking(vectors, batch)} | self.weighted(contrasts) | lengths

    def loss_terms(self, net: Network, batch: Batch) -> dict[str, Tensor]:
        graph = self.dropped(net.graph, net.draws)
        clean = graph.propagate(net.table, self.coefficients, batch.nodes)
        with torch.no_grad():
            shifts = [self.noisy_rows(net, graph, batch).mean(0) - clean for _ in range(2 if self.contrast else 0)]
        # Noise carries no gradient, so all three passes share the clean one's backward pass.
        return self.terms(net, batch, self.reused(clean, SimGCL, net, batch), [clean + shift for shift in shifts])


class XSimGCL(SimGCL):
    """One noisy pass serves the ranking loss, and is contrasted with one of its own layers."""

    presets: ClassVar[Presets] = read_presets("xsimgcl")

    contrast_layer: int = Field(1, ge=1, le=16, description="The layer that the final vectors are contrasted with.")

    def __init__(self, /, **values: Any) -> None:
        super().__init__(**values)
        if self.contrast_layer > self.layers:
            raise LightcfError(f"contrast_layer={self.contrast_layer} needs that many layers, not {self.layers}.")

    def encode(self, net: Network) -> Tensor:
        return torch.stack(list(self.noisy_layers(net, self.dropped(net.graph, net.draws)))).mean(0)

    def messages(self, net: Network) -> Tensor | None:
        return LayerMean.messages(self, net)  # at inference there is no noise

    def loss_terms(self, net: Network, batch: Batch) -> dict[str, Tensor]:
        layers = self.noisy_rows(net, self.dropped(net.graph, net.draws), batch)
        final = layers.mean(0)
        return self.terms(net, batch, self.reused(final, XSimGCL, net, batch), [final, layers[self.contrast_layer - 1]])
