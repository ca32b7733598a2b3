"""What a ranking loss is."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from lightcf.graph import Graph
from lightcf.losses.batch import Batch
from lightcf.ops import Draws
from lightcf.util.settings import Part


class Loss(Part):
    """A ranking loss. Subclass it with any settings as fields, and write `__call__`.

    Attributes:
        paired_negatives: Whether the sampler must draw a negative for each pair.
        scaling: Starting values of `length_power`, `popularity_power` and `sharpening` that suit this loss.
        search_space: The settings that `tune` searches: a tuple is a range on a log scale, and a list a choice.
    """

    paired_negatives: ClassVar[bool] = True
    scaling: ClassVar[tuple[float, float, float]] = 1.0, 0.0, 0.0
    search_space: ClassVar[dict[str, Any]] = {}

    @abstractmethod
    def __call__(self, vectors: Tensor, batch: Batch) -> Tensor:
        """Return the loss as one number. The batch's `users`, `positives` and `negatives` are rows of `vectors`."""

    def draw_negatives(self, graph: Graph, draws: Draws, pairs: int) -> Tensor:
        """Return the negative nodes for a batch of so many `pairs`. It is called only without `paired_negatives`."""
        return torch.empty(0, dtype=torch.int32, device=graph.weights.device)

    def adapted(self, pairs: int) -> Self:
        """Return this loss with the settings that depend on the number of training `pairs` filled in."""
        return self
