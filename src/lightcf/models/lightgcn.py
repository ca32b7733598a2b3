"""LightGCN (He et al., SIGIR 2020), and matrix factorisation as its case with no layers."""

from typing import Any, ClassVar

from pydantic import Field
from torch import Tensor

from lightcf.losses import Batch
from lightcf.models.base import Model, Network
from lightcf.models.method import Presets, read_presets


class LayerMean(Model):
    """A weighted sum of the table and its first few products with the graph."""

    layers: int = Field(2, ge=0, le=16, description="Products with the graph.")

    @property
    def coefficients(self) -> list[float]:
        """The weight of each layer, from 0."""
        return [1 / (self.layers + 1)] * (self.layers + 1)

    def encode(self, net: Network) -> Tensor:
        return self.dropped(net.graph, net.draws).propagate(net.table, self.coefficients)

    def encode_batch(self, net: Network, batch: Batch) -> Tensor:
        return self.dropped(net.graph, net.draws).propagate(net.table, self.coefficients, batch.nodes)

    def messages(self, net: Network) -> Tensor | None:
        return net.graph.propagate(net.table, self.coefficients[1:]) if self.layers else None


class LightGCN(LayerMean):
    """The mean of the table and its products with the graph."""

    presets: ClassVar[Presets] = read_presets("lightgcn")

    layers: int = Field(1, ge=0, le=16, description="Products with the graph.")


class MF(LightGCN):
    """Matrix factorisation: the table itself."""

    presets: ClassVar[Presets] = read_presets("mf")
    training: ClassVar[dict[str, Any]] = {"sharpening": 0}

    layers: int = Field(0, ge=0, le=0, description="Always 0.")
