"""A polynomial in a CSR matrix, applied by Horner's rule: c₀x + A(c₁x + A(c₂x + …)).

With `from_rows`, x holds only those rows and the rest are zero. With `to_rows`, only those are returned.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from lightcf.kernels.product import EVERY, product
from lightcf.ops import Distinct
from lightcf.ops.memory import array, empty


class Layout(NamedTuple):
    """Where a CSR matrix has entries. Its rows are stored in `order`, which on the portable path is their own."""

    starts: Tensor
    columns: Tensor
    order: Tensor


def compiled_polynomial(
    layout: Layout,
    weights: Tensor,
    coefficients: Sequence[float],
    x: Tensor,
    from_rows: Distinct | None = None,
    to_rows: Distinct | None = None,
) -> Tensor:
    (starts, columns, order), base = map(array, layout), array(x)
    slots = EVERY if from_rows is None else from_rows.slots.numpy()
    total, total_slots, scale = x, slots, coefficients[-1]
    for power in reversed(range(len(coefficients) - 1)):
        wanted = None if power else to_rows
        out = empty(len(order if wanted is None else wanted.values), x.shape[1])
        product(
            starts,
            columns,
            weights.numpy(),
            array(total),
            out.numpy(),
            scale=scale,
            base=base,
            base_scale=coefficients[power],
            order=order,
            x_slots=total_slots,
            base_slots=slots,
            out_slots=EVERY if wanted is None else wanted.slots.numpy(),
        )
        total, total_slots, scale = out, EVERY, 1
    return total


def portable_polynomial(
    layout: Layout,
    weights: Tensor,
    coefficients: Sequence[float],
    x: Tensor,
    from_rows: Distinct | None = None,
    to_rows: Distinct | None = None,
) -> Tensor:
    if from_rows is not None:
        x = x.new_zeros(len(layout.order), x.shape[1]).index_add_(0, from_rows.values, x)
    total = coefficients[-1] * x
    for coefficient in reversed(coefficients[:-1]):
        total = torch.nn.functional.embedding_bag(
            layout.columns, total, layout.starts, mode="sum", per_sample_weights=weights, include_last_offset=True
        ).add_(x, alpha=coefficient)
    return total if to_rows is None else total.index_select(0, to_rows.values)
