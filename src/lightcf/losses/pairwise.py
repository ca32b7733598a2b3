"""Losses on the margin between a positive and one negative."""

from pydantic import Field
from torch import Tensor
from torch.nn.functional import softplus

from lightcf.losses.base import Loss
from lightcf.losses.batch import Batch
from lightcf.util.settings import LEAST_FACTOR, MOST_FACTOR


class BPR(Loss):
    """Bayesian personalised ranking: the mean of softplus(u·j − u·i)."""

    def __call__(self, vectors: Tensor, batch: Batch) -> Tensor:
        return softplus(-batch.margins(vectors)).mean()


class Hinge(Loss):
    """Σ max(0, 1 − u·i + u·j) / `hinge_divisor`."""

    hinge_divisor: float = Field(256, ge=LEAST_FACTOR, le=MOST_FACTOR, description="Divides the sum over a batch.")

    def __call__(self, vectors: Tensor, batch: Batch) -> Tensor:
        return (1 - batch.margins(vectors)).relu().sum() / self.hinge_divisor
