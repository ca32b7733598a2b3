"""What a model is: its settings, its encoder and its loss terms."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor

from lightcf.data import Interactions
from lightcf.errors import LightcfError
from lightcf.graph import Graph
from lightcf.graph.dropout import EdgeDropout
from lightcf.models.batch import Batch
from lightcf.models.losses import RankingLoss
from lightcf.ops import Draws, squared_norm, take
from lightcf.recommender.scorer import Scorer
from lightcf.settings import LEAST_FACTOR, MOST_FACTOR, Settings

# Every preset of a paper starts from this: the last weights, ranked by the raw dot product.
TEXTBOOK = {"dim": 64, "loss": "bpr", "lr": 1e-3, "average": 0, "length_power": 1, "popularity_power": 0}
MOST_PAIRS = 2**30 - 1  # the graph numbers both directions of each in 32 bits


class Method(Settings):
    """Anything that `fit` can turn into a recommender."""

    name: ClassVar[str]
    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    leaner: ClassVar[str] = "Drop rare ids with --min-count."  # what to do if memory is short

    def check(self, data: Interactions) -> None:
        """Refuse data that is past the method's limits."""

    def floats(self, data: Interactions) -> int:
        """About how many numbers fitting holds at once, apart from the graph."""
        return 0


class ClosedForm(Method):
    """A method that needs no training. `choices` lists values, in order, for settings to choose on validation data."""

    choices: ClassVar[dict[str, list[Any]]] = {}

    @abstractmethod
    def solve(self, data: Interactions, seed: int) -> Scorer: ...

    def open_choices(self) -> dict[str, list[Any]]:
        """Those for the settings that were not given."""
        return {name: values for name, values in self.choices.items() if name not in self.model_fields_set}

    def solver(self, data: Interactions, seed: int) -> Callable[[Any], Scorer]:
        """Solves this method under any of its open choices. Override it where they can share work."""
        return lambda variant: variant.solve(data, seed)


@dataclass
class Network:
    """The state that a model works on."""

    graph: Graph
    weights: dict[str, Tensor]
    draws: Draws | None = None  # None at inference, when dropout and noise are off
    constants: dict[str, Any] = field(default_factory=dict)

    @property
    def table(self) -> Tensor:
        """The layer-0 vectors: users, then items."""
        return self.weights["table"]

    def squared_weights(self, *names: str) -> Tensor:
        return torch.stack([squared_norm(self.weights[name]) for name in names]).sum()


class Model(EdgeDropout, RankingLoss, Method):
    """A trained model. Give a subclass a `name` and `encode`; override the other methods as needed."""

    training: ClassVar[dict[str, Any]] = {}  # where this model's defaults differ from the trainer's
    tables: ClassVar[int] = 10  # alive at the peak of a step, with Adam's
    leaner: ClassVar[str] = "Lower dim, drop rare ids with --min-count, or divide lightgcn or mf with torchrun."

    dim: int = Field(64, ge=1, le=1024, description="Length of each vector.")
    init_std: float | None = Field(
        None, ge=LEAST_FACTOR, le=1000, description="Spread of a normal start; none for Xavier's uniform one."
    )
    l2: float = Field(0, ge=0, le=MOST_FACTOR, description="Weight of the model's own penalty.")

    def check(self, data: Interactions) -> None:
        if len(data) > MOST_PAIRS:
            raise LightcfError(
                f"A trained model takes at most {MOST_PAIRS:,} pairs, not {len(data):,}. Drop some with --min-count."
            )

    def floats(self, data: Interactions) -> int:
        return self.tables * (len(data.users) + len(data.items)) * self.dim

    def initial_weights(self, graph: Graph) -> dict[str, Tensor]:
        """Everything that is learned. The trainer seeds PyTorch first, and moves the results to the device."""
        if self.init_std is not None:
            return {"table": torch.empty(graph.nodes, self.dim).normal_(0, self.init_std)}
        return {"table": torch.cat([xavier(graph.users, self.dim), xavier(graph.items, self.dim)])}

    def constants(self, graph: Graph) -> dict[str, Any]:
        """Whatever is computed once for a run."""
        return {}

    def epoch_constants(self, graph: Graph, draws: Draws) -> dict[str, Any]:
        """Whatever is drawn afresh for each epoch."""
        return {}

    @abstractmethod
    def encode(self, net: Network) -> Tensor:
        """The final vector of every node. A user's score for an item is the dot product of theirs."""

    def loss_terms(self, net: Network, batch: Batch) -> dict[str, Tensor]:
        """Named terms, already weighted. Training minimises their sum."""
        terms = {"ranking": self.ranking(self.encode_batch(net, batch), batch)}
        return terms | self.penalised(lambda: squared_norm(net.table, batch.members) / (2 * len(batch)))

    def encode_batch(self, net: Network, batch: Batch) -> Tensor:
        """The final vectors of `batch.nodes`. Override it where they cost less than the whole table."""
        return take(self.encode(net), batch.nodes.values)

    def penalised(self, size: Callable[[], Tensor]) -> dict[str, Tensor]:
        """The penalty term, which is not even computed when its weight is 0."""
        return {"penalty": self.l2 * size()} if self.l2 else {}

    def messages(self, net: Network) -> Tensor | None:
        """If a user's vector is their own plus `graph @ table`, that table. It makes explanations exact."""
        return None


def xavier(rows: int, columns: int) -> Tensor:
    return torch.nn.init.xavier_uniform_(torch.empty(rows, columns))
