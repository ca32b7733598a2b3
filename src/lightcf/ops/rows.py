"""Operations on the rows of a table."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import Function

from lightcf.kernels import masks
from lightcf.kernels import rows as kernels
from lightcf.kernels.threads import parallel_for
from lightcf.ops.memory import array, checked, compiled, empty, vectors

NO_SUMS = torch.from_numpy(np.empty(0, np.float32))


def _fill(kernel: Callable[..., None], count: int, dim: int, *args: Any, parts: int = 4) -> Tensor:
    out = empty(count, dim)
    parallel_for(kernel, count, *args, vectors(out), work=4 * count * dim, parts=parts)
    return out


def _scatter(table: Tensor, rows: Tensor, factors: Tensor, to: Tensor, count: int) -> Tensor:
    arguments = vectors(table), array(rows), array(factors), array(to), False
    return _fill(kernels.scatter, count, table.shape[1], *arguments, parts=1)


def scale_rows(table: Tensor, factors: Tensor) -> Tensor:
    """`table * factors[:, None]`, with no gradient."""
    if not compiled(table):
        return table * factors[:, None]
    return _fill(kernels.scale, len(table), table.shape[1], vectors(table), array(factors))


def squared_lengths(table: Tensor) -> Tensor:
    """The squared length of each row, with no gradient."""
    return row_dots(table, table) if compiled(table) else table.square().sum(1)


def row_dots(left: Tensor, right: Tensor) -> Tensor:
    """The dot product of each row with its match. Compiled, and with no gradient."""
    out = empty(len(left))
    parallel_for(kernels.dots, len(left), vectors(left), vectors(right), out.numpy(), work=2 * left.numel())
    return out


class _Take(Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, rows: Tensor) -> Tensor:
        ctx.rows, ctx.count = rows, len(table)
        return _fill(kernels.gather, len(rows), table.shape[1], vectors(table), array(rows))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        every = torch.arange(len(gradient), dtype=torch.int32)
        return _scatter(gradient, every, gradient.new_ones(len(gradient)), ctx.rows, ctx.count), None


def take(table: Tensor, rows: Tensor) -> Tensor:
    """Return `table[rows]`, for a vector of row numbers. Rows may repeat."""
    return _Take.apply(table, checked(rows, len(table))) if compiled(table) else table.index_select(0, rows)


class _PairDots(Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(table, left, right)
        out = empty(len(left))
        work = 4 * len(left) * table.shape[1]
        parallel_for(kernels.pair_dots, len(left), vectors(table), array(left), array(right), out.numpy(), work=work)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        table, left, right = ctx.saved_tensors
        return pair_slopes(table, left, right, gradient), None, None


def pair_slopes(table: Tensor, left: Tensor, right: Tensor, factors: Tensor) -> Tensor:
    """The gradient of `factors · pair_dots(table, left, right)`, on the compiled path."""
    return _scatter(table, torch.cat([right, left]), factors.repeat(2), torch.cat([left, right]), len(table))


def pair_dots(table: Tensor, left: Tensor, right: Tensor) -> Tensor:
    """Return a vector with the dot product of `table[left[n]]` and `table[right[n]]`, for each n."""
    if compiled(table):
        return _PairDots.apply(table, *(checked(rows, len(table)) for rows in torch.broadcast_tensors(left, right)))
    return (take(table, left) * take(table, right)).sum(1)


def unit_rows(table: Tensor, squares: Tensor = NO_SUMS) -> tuple[Tensor, Tensor]:
    """The rows at unit length, and their lengths, with no gradient. A shard passes its whole rows' `squares`."""
    lengths = empty(len(table))
    return _fill(
        kernels.normalize, len(table), table.shape[1], vectors(table), array(squares), lengths.numpy()
    ), lengths


def unit_slopes(units: Tensor, lengths: Tensor, gradient: Tensor, out: Tensor, dots: Tensor = NO_SUMS) -> Tensor:
    """Carry a gradient back through `unit_rows`, into `out`. A shard passes its whole rows' `dots` with it."""
    arguments = vectors(units), array(lengths), vectors(gradient), array(dots), vectors(out)
    parallel_for(kernels.normalize_gradient, len(units), *arguments, work=4 * units.numel())
    return out


class _Normalize(Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor) -> Tensor:
        units, ctx.lengths = unit_rows(table)
        ctx.save_for_backward(units)
        return units

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return unit_slopes(ctx.saved_tensors[0], ctx.lengths, gradient, empty(*gradient.shape))


def normalize(table: Tensor) -> Tensor:
    """Return the table with each row scaled to unit length. A zero row stays zero."""
    return _Normalize.apply(table) if compiled(table) else torch.nn.functional.normalize(table, eps=kernels.SHORTEST)


class _SquaredNorm(Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, rows: Tensor | None) -> Tensor:
        ctx.rows, ctx.shape, ctx.leaf = rows, table.shape, table.is_leaf
        ctx.picked = table if rows is None else take(table, rows)
        return squared_lengths(ctx.picked).sum()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        slopes = scale_rows(ctx.picked, (2 * gradient).expand(len(ctx.picked)))
        if ctx.rows is None:
            return slopes, None
        # Autograd adds this to a weight's dense gradient in place, provided that this term was computed last.
        sparse = torch.sparse_coo_tensor(ctx.rows[None], slopes, ctx.shape, check_invariants=False)
        return sparse if ctx.leaf else sparse.to_dense(), None


def squared_norm(table: Tensor, rows: Tensor | None = None) -> Tensor:
    """Return the sum of the squares of a table, or of `table[rows]`, as one number. A repeated row counts each time."""
    if compiled(table):
        return _SquaredNorm.apply(table, rows)
    return (table if rows is None else take(table, rows)).square().sum()


class _Perturb(Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, noise: Tensor, length: float) -> Tensor:
        return _fill(kernels.perturb, len(table), table.shape[1], vectors(table), vectors(noise), float(length))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient, None, None


def perturb(table: Tensor, noise: Tensor, length: float) -> Tensor:
    """Return the table plus SimGCL's noise. The gradient passes through unchanged.

    Args:
        table: The vectors.
        noise: Non-negative numbers of the table's shape, as from `Draws.uniform`. They take the table's signs.
        length: The length to which each row of the noise is scaled.
    """
    if compiled(table):
        return _Perturb.apply(table, noise, length)
    return table + length * table.detach().sign() * normalize(noise)


class _Masked(Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, mask: Tensor, scale: float) -> Tensor:
        ctx.mask, ctx.scale, out = mask, scale, empty(*table.shape)
        values, kept, result = (array(part).reshape(-1) for part in (table, mask, out))
        parallel_for(masks.apply, len(values), values, kept, float(scale), result, work=4 * len(values))
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return masked(gradient, ctx.mask, ctx.scale), None, None


def masked(table: Tensor, mask: Tensor, scale: float) -> Tensor:
    """`table * mask * scale`, for a mask of the table's shape."""
    return _Masked.apply(table, mask, scale) if compiled(table) else table * mask * scale
