"""LightGCN (He et al., SIGIR 2020), and matrix factorisation as its case with no layers."""

from typing import Any, ClassVar, Self

from pydantic import Field
from torch import Tensor

from lightcf.models.base import TEXTBOOK, Model, Network
from lightcf.models.batch import Batch
from lightcf.settings import LEAST_FACTOR

# Few large steps with little momentum, each against many negatives, reach a higher peak sooner.
BRISK: dict[str, Any] = {"steps_per_epoch": 8, "lr": 0.08, "adam_beta1": 0.6, "adam_beta2": 0.95}
BRISK |= {"average": 0.93, "min_gain": 0.005, "refit": 0.4, "validation_users": None}

PAPER = TEXTBOOK | {"adam_beta1": 0.9, "adam_beta2": 0.999, "sharpening": 0, "negatives": 256, "steps_per_epoch": 16}
PAPER |= {"min_gain": 0, "refit": None, "validation_users": 8192}
PAPER |= {"init_std": 0.1, "l2": 1e-4, "sampler": "user-uniform", "batch_size": 2048, "epochs": 1000}
LARGE = 10_000_000  # pairs


class LayerMean(Model):
    """A weighted sum of the table and its first few products with the graph."""

    layers: int = Field(2, ge=0, le=16, description="Products with the graph.")

    @property
    def coefficients(self) -> list[float]:
        return [1 / (self.layers + 1)] * (self.layers + 1)

    def encode(self, net: Network) -> Tensor:
        return self.dropped(net.graph, net.draws).propagate(net.table, self.coefficients)

    def encode_batch(self, net: Network, batch: Batch) -> Tensor:
        return self.dropped(net.graph, net.draws).propagate(net.table, self.coefficients, batch.nodes)

    def messages(self, net: Network) -> Tensor | None:
        return net.graph.propagate(net.table, self.coefficients[1:]) if self.layers else None


class LightGCN(LayerMean):
    name: ClassVar[str] = "lightgcn"
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "paper": PAPER | {"layers": 3},
        # The authors' published runs used an earlier version of their program, which had Xavier's start.
        "paper:gowalla": PAPER | {"layers": 3, "init_std": None},
        "paper:yelp2018": PAPER | {"layers": 3, "init_std": None},
    }

    training: ClassVar[dict[str, Any]] = BRISK | {"sharpening": None}

    layers: int = Field(1, ge=0, le=16, description="Products with the graph.")
    negatives: int = Field(768, ge=1, le=65536, description=Model.model_fields["negatives"].description)
    dim: int = Field(128, ge=1, le=1024, description="Length of each vector.")
    init_std: float | None = Field(
        0.1, ge=LEAST_FACTOR, le=1000, description="Spread of a normal start; none for Xavier's uniform one."
    )

    def adapted(self, pairs: int) -> Self:
        """On a very large log, shorter vectors keep the job within a laptop's memory."""
        model = super().adapted(pairs)
        return model.model_copy(update={"dim": 64}) if pairs > LARGE and "dim" not in self.model_fields_set else model


class MF(LightGCN):
    """Matrix factorisation: the table itself."""

    name: ClassVar[str] = "mf"
    presets: ClassVar[dict[str, dict[str, Any]]] = {"paper": PAPER | {"init_std": 1.0}}
    training: ClassVar[dict[str, Any]] = BRISK

    layers: int = Field(0, ge=0, le=0, description="Always 0.")
