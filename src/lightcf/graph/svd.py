"""The truncated singular value decomposition, and the low-rank graph that it defines."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from lightcf.ops import inner, take


def truncated_svd(matrix: csr_array, start: np.ndarray, iterations: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """U, S and V by randomised subspace iteration, with as many columns as `start`, which has a row for each item."""
    basis = np.linalg.qr(matrix @ start)[0]
    for _ in range(iterations):
        basis = np.linalg.qr(matrix @ np.linalg.qr(matrix.T @ basis)[0])[0]
    right, values, rotation = np.linalg.svd(matrix.T @ basis, full_matrices=False)
    return basis @ rotation.T, values, right


@dataclass(frozen=True, eq=False)
class LowRankGraph:
    """The graph [[0, M], [Mᵀ, 0]] for M = U S Vᵀ, applied factor by factor."""

    gather: Tensor
    spread: Tensor

    @classmethod
    def of(cls, left: np.ndarray, values: np.ndarray, right: np.ndarray, like: Tensor) -> "LowRankGraph":
        gather = torch.block_diag(torch.from_numpy(left), torch.from_numpy(right)).to(like)
        return cls(gather, gather.roll(len(values), 1) * torch.from_numpy(np.tile(values, 2)).to(like))

    def summary(self, table: Tensor) -> Tensor:
        """All that the product needs to know of a table. It is linear, so summaries add up."""
        return inner(self.gather, table)

    def rows(self, summary: Tensor, rows: Tensor) -> Tensor:
        """These rows of the product with the summarised table."""
        return take(self.spread, rows) @ summary
