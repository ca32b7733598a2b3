"""The sampled softmax loss on cosines. It is most of a default step, so on the CPU it is one operation."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable
from torch.nn.functional import pad

from lightcf.kernels import rows as kernels
from lightcf.kernels.sampled_softmax import add_logsumexps
from lightcf.kernels.threads import spread
from lightcf.ops.distinct import Distinct
from lightcf.ops.memory import array, checked, compiled, empty, vectors
from lightcf.ops.rows import normalize, pair_dots, pair_slopes, take
from lightcf.ops.softmax import logsumexp

GRAIN = 64  # a group's users fill whole tiles of the kernel


class _Compiled(Function):
    @staticmethod
    def forward(
        ctx: Any,
        table: Tensor,
        users: Tensor,
        items: Tensor,
        anchors: Tensor,
        weights: Tensor,
        negatives: Tensor,
        scale: float,
        pair_weight: float,
    ) -> Tensor:
        ctx.units, ctx.lengths = empty(*table.shape), empty(len(table)).numpy()
        spread(kernels.normalize, len(table), vectors(table), ctx.lengths, vectors(ctx.units), work=4 * table.numel())
        ctx.slopes = pair_slopes(ctx.units, users, items, table.new_full((len(users),), pair_weight))
        spreads = add_logsumexps(
            array(ctx.units), array(anchors), array(weights), array(negatives), scale, array(ctx.slopes)
        )
        return spreads + pair_weight * pair_dots(ctx.units, users, items).sum()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        units, slopes = vars(ctx).pop("units"), vars(ctx).pop("slopes")  # so that their memory is reused at once
        arguments = vectors(units), array(torch.from_numpy(ctx.lengths) / gradient), vectors(slopes), vectors(slopes)
        spread(kernels.normalize_gradient, len(units), *arguments, work=4 * units.numel())
        return slopes, *[None] * 7


def cosine_softmax(
    table: Tensor,
    users: Tensor,
    items: Tensor,
    distinct: Distinct,
    negatives: Tensor,
    temperature: float,
    kappa: float,
    share: slice = slice(None),
) -> Tensor:
    """The mean over pairs of κ · log Σⱼ exp(cos(user, j) / τ) − cos(user, item) / τ, for rows of `table`.

    The `distinct` users are divided in order among the rows of `negatives`, and each pays for one log-sum-exp.
    Only a `share` of the groups and of the pairs is counted.
    """
    count = len(distinct.values)
    size = -(-count // len(negatives))
    size += -size % GRAIN if GRAIN < size < count else 0
    anchors, weights = (pad(part, (0, -count % size)).view(-1, size) for part in (distinct.values, distinct.counts))
    scale, each = 1 / temperature, 1 / len(users)
    weights, negatives = kappa * each * weights[share], negatives[: len(anchors)][share]
    users, items, anchors = users[share], items[share], anchors[share]
    if compiled(table):
        users, items, anchors, negatives = (checked(rows, len(table)) for rows in (users, items, anchors, negatives))
        return _Compiled.apply(table, users, items, anchors, weights, negatives, scale, -each * scale)
    units = normalize(table)
    queries, keys = (take(units, rows.flatten()).unflatten(0, rows.shape) for rows in (anchors, negatives))
    spreads = logsumexp(queries, keys, temperature)
    return (spreads * weights).sum() - each * scale * pair_dots(units, users, items).sum()
