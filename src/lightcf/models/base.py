"""What a trained model is: its settings, its encoder and its loss terms."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import torch
from pydantic import ConfigDict, Field
from torch import Tensor

from lightcf.data import Interactions
from lightcf.errors import LightcfError
from lightcf.graph import Graph
from lightcf.graph.dropout import EdgeDropout
from lightcf.losses import LOSSES, Batch
from lightcf.models.method import Method
from lightcf.ops import Draws, squared_norm, take
from lightcf.util.registry import unknown
from lightcf.util.settings import MOST_FACTOR
from lightcf.util.shortcuts import drop_stale_shortcuts

MOST_PAIRS = 2**30 - 1  # the graph numbers both directions of each in 32 bits
LARGE = 10_000_000  # pairs
DIM, DIM_IF_LARGE = 128, 64


@dataclass
class Network:
    """The state that a model works on.

    Attributes:
        graph: The normalised graph of the training pairs.
        weights: Everything that is learned, by the names that `initial_weights` gave.
        draws: Makes random tensors in training. It is None at inference, when dropout and noise are off.
        constants: What `constants` and `epoch_constants` returned.
    """

    graph: Graph
    weights: dict[str, Tensor]
    draws: Draws | None = None
    constants: dict[str, Any] = field(default_factory=dict)

    @property
    def table(self) -> Tensor:
        """The layer-0 vectors: users, then items."""
        return self.weights["table"]

    def squared_weights(self, *names: str) -> Tensor:
        """Return the sum of the squares of these weights."""
        return torch.stack([squared_norm(self.weights[name]) for name in names]).sum()


class Model(EdgeDropout, Method):
    """A trained model. Subclass it with any settings as fields, write `encode`, and override the rest as needed.

    It also takes `loss` and the built-in losses' settings as arguments, and hands them on to the fit.

    Attributes:
        training: This model's defaults for the trainer, the loss and the sampler. They add to its parents'.
        tables: How many tables of the full size are alive at the peak of a step, with Adam's.
        search_space: The settings that `tune` searches, in place of the usual ones.
        loss_keywords: Other keywords for those of a loss's settings whose names the model needs for itself.
    """

    model_config = ConfigDict(extra="allow")

    training: ClassVar[dict[str, Any]] = {}
    tables: ClassVar[int] = 10
    search_space: ClassVar[dict[str, Any] | None] = None
    loss_keywords: ClassVar[dict[str, str]] = {}
    memory_advice: ClassVar[str] = "Lower dim, drop rare ids with --min-count, or divide lightgcn or mf with torchrun."
    is_trained: ClassVar[bool] = True

    dim: int = Field(DIM, ge=1, le=1024, description="Length of each vector.")
    init_std: float | None = Field(
        0.1, gt=0, le=MOST_FACTOR, description="Spread of a normal start; none for Xavier's."
    )
    l2: float = Field(0, ge=0, le=MOST_FACTOR, description="Weight of the model's own penalty.")

    def __init__(self, /, **values: Any) -> None:
        of_losses = {
            self.loss_keywords.get(name, name) for loss in LOSSES.built_in.values() for name in loss.model_fields
        }
        known = {"loss", *of_losses, *type(self).model_fields}
        for name in values.keys() - known:
            raise unknown("setting", name, sorted(known))
        super().__init__(**values)

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        drop_stale_shortcuts(cls, Model, "encode", "encode_batch", "messages")

    @abstractmethod
    def encode(self, net: Network) -> Tensor:
        """Return the final vector of every node, users first. A user's score for an item is their dot product."""

    def loss_terms(self, net: Network, batch: Batch) -> dict[str, Tensor]:
        """Return the named terms of the loss, already weighted. Training minimises their sum."""
        terms = {"ranking": self.ranking(self.encode_batch(net, batch), batch)}
        return terms | self.penalised(lambda: squared_norm(net.table, batch.members) / (2 * len(batch)))

    def encode_batch(self, net: Network, batch: Batch) -> Tensor:
        """Return the final vectors of `batch.nodes`. Override it where they cost less than the whole table."""
        vectors = self.encode(net)
        if not isinstance(vectors, Tensor) or vectors.shape[:-1] != (net.graph.nodes,):  # the kernels trust this
            raise LightcfError(f"The encode method of {self.name} must return one table: all users, then all items.")
        return take(vectors, batch.nodes.values)

    def initial_weights(self, graph: Graph) -> dict[str, Tensor]:
        """Return everything that is learned. "table" has a row for each node. PyTorch is seeded beforehand."""
        if self.init_std is not None:
            return {"table": torch.empty(graph.nodes, self.dim).normal_(0, self.init_std)}
        return {"table": torch.cat([xavier(graph.users, self.dim), xavier(graph.items, self.dim)])}

    def constants(self, graph: Graph) -> dict[str, Any]:
        """Return whatever is computed once for a run."""
        return {}

    def epoch_constants(self, graph: Graph, draws: Draws) -> dict[str, Any]:
        """Return whatever is drawn afresh for each epoch."""
        return {}

    def messages(self, net: Network) -> Tensor | None:
        """If a user's vector is their own plus `graph @ table`, return that table. It makes explanations exact."""
        return None

    def ranking(self, vectors: Tensor, batch: Batch) -> Tensor:
        """Return the fit's ranking loss, given the final vectors of `batch.nodes`."""
        return batch.ranking_loss(vectors)

    def penalised(self, size: Callable[[], Tensor]) -> dict[str, Tensor]:
        """Return the term `l2` × `size()`, or none if `l2` is 0."""
        return {"penalty": self.l2 * size()} if self.l2 else {}

    def reused(self, vectors: Tensor, owner: type, net: Network, batch: Batch) -> Tensor:
        """Return the batch's `vectors`, which `owner` got along the way, unless a subclass of it encodes otherwise."""
        is_same = all(getattr(type(self), name) is getattr(owner, name) for name in ("encode", "encode_batch"))
        return vectors if is_same else self.encode_batch(net, batch)

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return {name: value for base in reversed(cls.__mro__) for name, value in vars(base).get("training", {}).items()}

    def adapted(self, pairs: int) -> Self:
        """On a very large log, shorter vectors keep the job within a laptop's memory."""
        is_usual = self.dim == DIM and "dim" not in self.model_fields_set
        return self.model_copy(update={"dim": DIM_IF_LARGE}) if pairs > LARGE and is_usual else self

    def check(self, data: Interactions) -> None:
        if len(data) > MOST_PAIRS:
            raise LightcfError(
                f"A trained model takes at most {MOST_PAIRS:,} pairs, not {len(data):,}. Drop some with --min-count."
            )

    def floats(self, data: Interactions) -> int:
        return self.tables * (len(data.users) + len(data.items)) * self.dim


def xavier(rows: int, columns: int) -> Tensor:
    """A matrix from Xavier's uniform distribution."""
    return torch.nn.init.xavier_uniform_(torch.empty(rows, columns))
