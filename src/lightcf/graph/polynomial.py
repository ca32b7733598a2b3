"""A polynomial in a CSR matrix, applied by Horner's rule: c₀x + A(c₁x + A(c₂x + …)).

With `from_rows`, x holds only those rows and the rest are zero. With `to_rows`, only those are returned.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from lightcf.kernels.product import EVERY, product
from lightcf.ops import Distinct, take
from lightcf.ops.memory import array, empty

FEW_ROWS = 0.15  # of all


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
    starts, columns, order = map(array, layout)

    def times(operand: Tensor, rows: Distinct | None = None, **terms: Any) -> Tensor:
        out = empty(len(order if rows is None else rows.values), x.shape[1])
        slots = EVERY if rows is None else rows.slots.numpy()
        product(starts, columns, weights.numpy(), array(operand), out.numpy(), order=order, out_slots=slots, **terms)
        return out

    if to_rows is not None and len(to_rows.values) < FEW_ROWS * len(order) and len(coefficients) > 2:
        # Horner's rule would read all of x again for each product. Here the sum is taken over the few rows alone.
        parts = []
        for coefficient in coefficients[:-2]:
            parts.append(coefficient * take(x, to_rows.values))
            x = times(x)
        return sum(parts, times(x, to_rows, scale=coefficients[-1], base=array(x), base_scale=coefficients[-2]))
    slots = EVERY if from_rows is None else from_rows.slots.numpy()
    total, base, first = x, array(x), {"scale": coefficients[-1], "x_slots": slots}
    for power in reversed(range(len(coefficients) - 1)):
        terms = {"base": base, "base_scale": coefficients[power], "base_slots": slots}
        total, first = times(total, None if power else to_rows, **terms, **first), {}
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
