"""The low-rank graph that a truncated SVD defines."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lightcf.ops import inner, take


@dataclass(frozen=True, eq=False)
class LowRankGraph:
    """The graph [[0, M], [Mᵀ, 0]] for M = U S Vᵀ, applied factor by factor."""

    gather: Tensor
    spread: Tensor

    @classmethod
    def of(cls, left: np.ndarray, values: np.ndarray, right: np.ndarray, like: Tensor) -> LowRankGraph:
        gather = torch.block_diag(torch.from_numpy(left), torch.from_numpy(right)).to(like)
        return cls(gather, gather.roll(len(values), 1) * torch.from_numpy(np.tile(values, 2)).to(like))

    def summary(self, table: Tensor) -> Tensor:
        """Project a table onto the singular vectors. The result is linear in the table, so summaries can be added."""
        return inner(self.gather, table)

    def rows(self, summary: Tensor, rows: Tensor) -> Tensor:
        """Return these rows of the graph's product with a table, given that table's `summary`."""
        return take(self.spread, rows) @ summary
