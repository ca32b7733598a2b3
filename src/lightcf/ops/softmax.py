"""Log-sum-exp over all pairs of two tables, for softmax and contrastive losses."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function

from lightcf.kernels.softmax import attend
from lightcf.ops.memory import array, compiled, empty
from lightcf.ops.rows import scale_rows

# Logits held at a time on the portable path.
BLOCK = {"cpu": 1 << 22, "cuda": 1 << 27, "mps": 1 << 25}


def _attend(
    ctx: Any, queries: Tensor, keys: Tensor, bias: Tensor, weights: Tensor, sums: bool
) -> tuple[Tensor, Tensor]:
    log_total, mean = empty(*queries.shape[:2]), empty(*queries.shape) if sums else empty(0, 0, 0)
    attend(
        array(queries), array(keys), ctx.scale, array(bias), array(weights), ctx.skip_own, array(log_total), array(mean)
    )
    return log_total, mean


class _Compiled(Function):
    """The candidates' gradient is the same kind of sum as the anchors', with the roles swapped."""

    @staticmethod
    def forward(ctx: Any, anchors: Tensor, candidates: Tensor, bias: Tensor, scale: float, skip_own: bool) -> Tensor:
        ctx.scale, ctx.skip_own = scale, skip_own
        log_total, mean = _attend(ctx, anchors, candidates, bias, torch.ones_like(bias), ctx.needs_input_grad[0])
        ctx.save_for_backward(anchors, candidates, bias, log_total, mean)
        return log_total

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        anchors, candidates, bias, log_total, mean = ctx.saved_tensors
        to_anchors = to_candidates = None
        if ctx.needs_input_grad[0]:
            to_anchors = scale_rows(mean.flatten(0, 1), ctx.scale * gradient.flatten()).view_as(anchors)
        if ctx.needs_input_grad[1]:
            log_share, mean = _attend(ctx, candidates, anchors, -log_total, gradient, True)
            factors = ctx.scale * (log_share + bias).exp()
            to_candidates = scale_rows(mean.flatten(0, 1), factors.flatten()).view_as(candidates)
        return to_anchors, to_candidates, None, None, None


def _logit_blocks(ctx: Any, anchors: Tensor, candidates: Tensor, bias: Tensor) -> Iterator[tuple[slice, Tensor]]:
    height = max(1, BLOCK[anchors.device.type] // bias.numel())
    for first in range(0, anchors.shape[1], height):
        rows = slice(first, first + height)
        logits = torch.baddbmm(bias[:, None], anchors[:, rows], candidates.mT, alpha=ctx.scale)
        if ctx.skip_own:
            logits.diagonal(first, 1, 2).fill_(-torch.inf)
        yield rows, logits


class _Portable(Function):
    @staticmethod
    def forward(ctx: Any, anchors: Tensor, candidates: Tensor, bias: Tensor, scale: float, skip_own: bool) -> Tensor:
        ctx.scale, ctx.skip_own = scale, skip_own
        ctx.save_for_backward(anchors, candidates, bias)
        return torch.cat([logits.logsumexp(2) for _, logits in _logit_blocks(ctx, anchors, candidates, bias)], 1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        anchors, candidates, bias = ctx.saved_tensors
        to_anchors, to_candidates = torch.empty_like(anchors), torch.zeros_like(candidates)
        for rows, logits in _logit_blocks(ctx, anchors, candidates, bias):
            shares, pull = logits.softmax(2), ctx.scale * gradient[:, rows, None]
            to_anchors[:, rows] = pull * (shares @ candidates)
            to_candidates.baddbmm_(shares.mT, pull * anchors[:, rows])
        return to_anchors, to_candidates, None, None, None


def logsumexp(
    anchors: Tensor, candidates: Tensor, temperature: float, *, bias: Tensor | None = None, skip_own: bool = False
) -> Tensor:
    """`(anchors @ candidates.mT / temperature + bias).logsumexp(-1)`, without ever holding the whole matrix.

    Both tables may have a leading axis of groups. `bias` has a value for each candidate, -inf to leave it
    out, and gets no gradient. With `skip_own`, anchor n leaves out candidate n.
    """
    bias = candidates.new_zeros(candidates.shape[:-1]) if bias is None else bias.to(candidates.dtype)
    if anchors.dim() == 2:
        return logsumexp(anchors[None], candidates[None], temperature, bias=bias[None], skip_own=skip_own).squeeze(0)
    if anchors.shape[::2] != candidates.shape[::2] or bias.shape != candidates.shape[:2]:
        raise ValueError(f"shapes {anchors.shape}, {candidates.shape} and {bias.shape} do not fit together")
    return (_Compiled if compiled(anchors) else _Portable).apply(anchors, candidates, bias, 1 / temperature, skip_own)
