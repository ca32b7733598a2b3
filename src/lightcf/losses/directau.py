"""DirectAU (Wang et al., KDD 2022)."""

import math
from typing import ClassVar

from pydantic import Field
from torch import Tensor

from lightcf.losses.base import Loss
from lightcf.losses.batch import Batch
from lightcf.ops import logsumexp
from lightcf.util.settings import MOST_FACTOR


class DirectAU(Loss):
    """Aligns each pair's unit vectors, and spreads each side's evenly over the sphere."""

    paired_negatives: ClassVar[bool] = False

    uniformity: float = Field(2, ge=0, le=MOST_FACTOR, description="Weight of the uniformity term.")

    def __call__(self, vectors: Tensor, batch: Batch) -> Tensor:
        users, items = batch.unit_pairs(vectors)
        uniformity = (_uniformity(users) + _uniformity(items)) / 2 if len(batch) > 1 else 0
        return (users - items).square().sum(1).mean() + self.uniformity * uniformity


def _uniformity(units: Tensor) -> Tensor:
    """log mean exp(−2‖a − b‖²) over pairs of rows; for unit rows the exponent is 4a·b − 4."""
    each = logsumexp(units, units, 1 / 4, skip_own=True)
    return each.logsumexp(0) - 4 - math.log(len(units) * (len(units) - 1))
