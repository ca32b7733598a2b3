"""Log-sum-exp over all pairs of two tables, for softmax and contrastive losses."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.nn.functional import pad

from lightcf.kernels.softmax import attend
from lightcf.ops.memory import array, compiled, empty
from lightcf.ops.rows import scale_rows, take

# Logits held at a time on the portable path.
BLOCK = {"cpu": 1 << 22, "cuda": 1 << 27, "mps": 1 << 25}

type Labels = tuple[Tensor, Tensor]


def _attend(
    queries: Tensor, keys: Tensor, scale: float, bias: Tensor, weights: Tensor, ids: Labels, sums: bool
) -> tuple[Tensor, Tensor]:
    log_total, mean = empty(*queries.shape[:2]), empty(*queries.shape) if sums else empty(0, 0, 0)
    attend(array(queries), array(keys), scale, *map(array, (bias, weights, *ids, log_total, mean)))
    return log_total, mean


class _Compiled(Function):
    """The candidates' gradient is the same kind of sum as the anchors', with the roles swapped."""

    @staticmethod
    def forward(ctx: Any, anchors: Tensor, candidates: Tensor, scale: float, bias: Tensor, ids: Labels) -> Tensor:
        ctx.scale, ctx.ids = scale, ids
        log_total, mean = _attend(anchors, candidates, scale, bias, torch.ones_like(bias), ids, ctx.needs_input_grad[0])
        ctx.save_for_backward(anchors, candidates, bias, log_total, mean)
        return log_total

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        anchors, candidates, bias, log_total, mean = ctx.saved_tensors
        to_anchors = to_candidates = None
        if ctx.needs_input_grad[0]:
            to_anchors = scale_rows(mean.flatten(0, 1), ctx.scale * gradient.flatten()).view_as(anchors)
        if ctx.needs_input_grad[1]:
            log_share, mean = _attend(candidates, anchors, ctx.scale, -log_total, gradient, ctx.ids[::-1], True)
            factors = ctx.scale * (log_share + bias).exp()
            to_candidates = scale_rows(mean.flatten(0, 1), factors.flatten()).view_as(candidates)
        return to_anchors, to_candidates, None, None, None


def _logit_blocks(ctx: Any, anchors: Tensor, candidates: Tensor, bias: Tensor) -> Iterator[tuple[slice, Tensor]]:
    height, (anchor_ids, candidate_ids) = max(1, BLOCK[anchors.device.type] // bias.numel()), ctx.ids
    for first in range(0, anchors.shape[1], height):
        rows = slice(first, first + height)
        logits = torch.baddbmm(bias[:, None], anchors[:, rows], candidates.mT, alpha=ctx.scale)
        if anchor_ids.numel():
            logits.masked_fill_(anchor_ids[:, rows, None] == candidate_ids[:, None], torch.finfo(logits.dtype).min)
        yield rows, logits


class _Portable(Function):
    @staticmethod
    def forward(ctx: Any, anchors: Tensor, candidates: Tensor, scale: float, bias: Tensor, ids: Labels) -> Tensor:
        ctx.scale, ctx.ids = scale, ids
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
    anchors: Tensor,
    candidates: Tensor,
    temperature: float,
    *,
    bias: Tensor | None = None,
    skip_own: bool = False,
    ids: Labels | None = None,
) -> Tensor:
    """Return `(anchors @ candidates.mT / temperature + bias).logsumexp(-1)`, without holding the whole matrix.

    Args:
        anchors: A vector in each row. If `candidates` has groups, so may they; else they are divided in order among
            the groups.
        candidates: A vector in each row, perhaps under a leading axis of groups.
        temperature: Divides the dot products.
        bias: A term for each candidate, or -inf to leave it out. It gets no gradient.
        skip_own: Whether each anchor leaves out the candidate at its own position.
        ids: An id for each anchor and for each candidate. With them, `skip_own` leaves out those with the anchor's id.

    Returns:
        One number for each anchor.
    """
    shape, count = anchors.shape[:-1], anchors.shape[:-1].numel()
    candidates = candidates if candidates.dim() == 3 else candidates[None]
    groups, size, dim = candidates.shape
    if anchors.shape[-1] != dim or shape[:-1] not in ((), (groups,)) or (bias is not None and bias.shape[-1] != size):
        raise ValueError(f"anchors {tuple(anchors.shape)}, candidates {groups, size, dim} and the bias do not fit")
    spare = -count % groups
    bias = candidates.new_zeros(groups, size) if bias is None else bias.to(candidates.dtype).expand(groups, size)
    labels = bias[:, :0], bias[:, :0]
    if skip_own:
        own, other = ids or (torch.arange(shape[-1], device=bias.device), torch.arange(size, device=bias.device))
        labels = (
            pad(own.expand(shape).flatten(), (0, spare)).view(groups, -1).float(),
            other.expand(groups, size).float(),
        )
    if spare:
        anchors = take(
            anchors, torch.arange(count + spare, dtype=torch.int32, device=bias.device).clamp_(max=count - 1)
        )
    anchors = anchors.reshape(groups, -1, dim)
    totals = (_Compiled if compiled(anchors) else _Portable).apply(anchors, candidates, 1 / temperature, bias, labels)
    return totals.flatten()[:count].view(shape)
