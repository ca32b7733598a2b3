"""Dense products with a table. PyTorch's own run on one thread during training, and are slower on it."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function

from lightcf.kernels.dense import multiply
from lightcf.ops.memory import array, compiled, empty


class _Times(Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, matrix: Tensor) -> Tensor:
        ctx.save_for_backward(table, matrix)
        out = empty(len(table), matrix.shape[1])
        multiply(array(table), array(matrix), out.numpy())
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor]:
        table, matrix = ctx.saved_tensors
        return times(gradient, matrix.T) if ctx.needs_input_grad[0] else None, inner(table, gradient)


def times(table: Tensor, matrix: Tensor) -> Tensor:
    """Return `table @ matrix`, for a table of many rows and a small matrix."""
    return _Times.apply(table, matrix) if compiled(table) else table @ matrix


class _Inner(Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(left, right)
        return torch.from_numpy(multiply(array(left).T, array(right)))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor]:
        left, right = ctx.saved_tensors
        return times(right, gradient.T) if ctx.needs_input_grad[0] else None, times(left, gradient)


def inner(left: Tensor, right: Tensor) -> Tensor:
    """Return the small matrix `left.T @ right`, for two tables with the same number of rows."""
    return _Inner.apply(left, right) if compiled(left) else left.T @ right
