"""The sampled softmax loss on cosines. It is most of a default step, so on the CPU it is one operation."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable
from torch.nn.functional import pad

from lightcf.kernels.rows import add_rows
from lightcf.kernels.sampled_softmax import add_logsumexps
from lightcf.ops import distributed
from lightcf.ops.distinct import Distinct, distinct
from lightcf.ops.memory import array, checked, compiled, empty
from lightcf.ops.rows import NO_SUMS, normalize, pair_dots, pair_slopes, row_dots, take, unit_rows, unit_slopes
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
        ctx.units, ctx.lengths = unit_rows(table, _whole_dots(table, table))
        ctx.slopes = pair_slopes(ctx.units, users, items, table.new_full((len(users),), pair_weight))
        add = _add_groups if distributed.size == 1 else _add_own_groups
        logsumexps = add(ctx.units, anchors, weights, negatives, scale, ctx.slopes)
        return distributed.all_reduce(logsumexps + pair_weight * pair_dots(ctx.units, users, items).sum())

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        units, slopes = vars(ctx).pop("units"), vars(ctx).pop("slopes")  # so that their memory is reused at once
        return unit_slopes(units, ctx.lengths / gradient, slopes, slopes, _whole_dots(slopes, units)), *[None] * 7


def _whole_dots(left: Tensor, right: Tensor) -> Tensor:
    """Each row's dot product over all workers' columns. One process leaves it to the kernel."""
    return distributed.all_reduce(row_dots(left, right)) if distributed.size > 1 else NO_SUMS


def _add_groups(
    units: Tensor, anchors: Tensor, weights: Tensor, negatives: Tensor, scale: float, slopes: Tensor
) -> float:
    return add_logsumexps(array(units), array(anchors), array(weights), array(negatives), scale, array(slopes))


def _add_own_groups(
    units: Tensor, anchors: Tensor, weights: Tensor, negatives: Tensor, scale: float, slopes: Tensor
) -> float:
    """Each worker takes some of the groups. It fetches the others' columns of their rows, and returns the slopes."""
    groups, rank, workers = torch.cat([anchors, negatives], 1), distributed.rank, distributed.size
    needs = [distinct(groups[worker::workers].flatten(), len(units)) for worker in range(workers)]
    own, sizes = needs[rank], [len(need.values) for need in needs]
    parts = distributed.all_to_all([take(units, need.values) for need in needs], [len(own.values)] * workers)
    rows = torch.cat(parts, 1, out=empty(len(own.values), workers * units.shape[1]))
    del parts
    found = empty(*rows.shape).zero_()
    anchors, negatives = own.inverse.view(-1, groups.shape[1]).split([anchors.shape[1], negatives.shape[1]], 1)
    logsumexps = _add_groups(rows, anchors, weights[rank::workers], negatives, scale, found)
    columns = [empty(*part.shape).copy_(part) for part in found.chunk(workers, 1)]
    for need, part in zip(needs, distributed.all_to_all(columns, sizes), strict=True):
        add_rows(array(slopes), array(need.values), array(part))
    return logsumexps


def cosine_softmax(
    table: Tensor,
    users: Tensor,
    items: Tensor,
    distinct_users: Distinct,
    negatives: Tensor,
    temperature: float,
    kappa: float,
) -> Tensor:
    """Return the mean over pairs of κ · log Σⱼ exp(cos(user, j) / τ) − cos(user, item) / τ.

    Args:
        table: The vectors. In a process group it is this worker's columns, and the workers divide the groups.
        users: The row of each pair's user.
        items: The row of each pair's item.
        distinct_users: `distinct` of `users`. They are divided in order among the groups of negatives.
        negatives: The rows of the negatives j, as a matrix of groups × negatives.
        temperature: τ.
        kappa: κ.
    """
    count = len(distinct_users.values)
    size = -(-count // len(negatives))
    size += -size % GRAIN if GRAIN < size < count else 0
    anchors, weights = (pad(part, (0, -count % size)).view(-1, size) for part in distinct_users[:2])
    scale, each = 1 / temperature, 1 / len(users)
    weights, negatives = kappa * each * weights, negatives[: len(anchors)]
    if compiled(table):
        users, items, anchors, negatives = (checked(rows, len(table)) for rows in (users, items, anchors, negatives))
        return _Compiled.apply(table, users, items, anchors, weights, negatives, scale, -each * scale)
    units = normalize(table)
    queries, keys = (take(units, rows.flatten()).unflatten(0, rows.shape) for rows in (anchors, negatives))
    logsumexps = logsumexp(queries, keys, temperature)
    return (logsumexps * weights).sum() - each * scale * pair_dots(units, users, items).sum()
