"""The sampled softmax loss on cosines. It is most of a default step, so on the CPU it is one operation."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable
from torch.nn.functional import pad

from lightcf.kernels.rows import add_rows
from lightcf.kernels.sampled_softmax import add_logsumexps
from lightcf.ops.distinct import Distinct, distinct
from lightcf.ops.memory import array, checked, compiled, empty
from lightcf.ops.rows import normalize, pair_dots, pair_slopes, take, unit_rows, unit_slopes
from lightcf.ops.softmax import logsumexp
from lightcf.ops.team import ALONE, Team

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
        team: Team,
    ) -> Tensor:
        (ctx.units, ctx.lengths), ctx.team = unit_rows(table, team), team
        ctx.slopes = pair_slopes(ctx.units, users, items, table.new_full((len(users),), pair_weight))
        add = _add_spreads if team.size == 1 else partial(_add_own_spreads, team)
        spreads = add(ctx.units, anchors, weights, negatives, scale, ctx.slopes)
        return spreads + pair_weight * pair_dots(ctx.units, users, items).sum()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        units, slopes = vars(ctx).pop("units"), vars(ctx).pop("slopes")  # so that their memory is reused at once
        return unit_slopes(units, ctx.lengths / gradient, slopes, slopes, ctx.team), *[None] * 8


def _add_spreads(
    units: Tensor, anchors: Tensor, weights: Tensor, negatives: Tensor, scale: float, slopes: Tensor
) -> float:
    return add_logsumexps(array(units), array(anchors), array(weights), array(negatives), scale, array(slopes))


def _add_own_spreads(
    team: Team, units: Tensor, anchors: Tensor, weights: Tensor, negatives: Tensor, scale: float, slopes: Tensor
) -> float:
    """Each worker takes some of the groups. It fetches the others' columns of their rows, and returns the slopes."""
    groups = torch.cat([anchors, negatives], 1)
    needs = [distinct(groups[rank :: team.size].flatten(), len(units)) for rank in range(team.size)]
    own, sizes = needs[team.rank], [len(need.values) for need in needs]
    parts = team.exchanged([take(units, need.values) for need in needs], [len(own.values)] * team.size)
    rows = torch.cat(parts, 1, out=empty(len(own.values), team.size * units.shape[1]))
    del parts
    found = empty(*rows.shape).zero_()
    anchors, negatives = own.inverse.view(-1, groups.shape[1]).split([anchors.shape[1], negatives.shape[1]], 1)
    spreads = _add_spreads(rows, anchors, weights[team.rank :: team.size], negatives, scale, found)
    columns = [empty(*part.shape).copy_(part) for part in found.chunk(team.size, 1)]
    for need, part in zip(needs, team.exchanged(columns, sizes), strict=True):
        add_rows(array(slopes), array(need.values), array(part))
    return spreads


def cosine_softmax(
    table: Tensor,
    users: Tensor,
    items: Tensor,
    distinct_users: Distinct,
    negatives: Tensor,
    temperature: float,
    kappa: float,
    team: Team = ALONE,
) -> Tensor:
    """The mean over pairs of κ · log Σⱼ exp(cos(user, j) / τ) − cos(user, item) / τ, for rows of `table`.

    The `distinct_users` are divided in order among the rows of `negatives`, and each pays for one log-sum-exp.
    In a `team`, the table is this worker's columns, and the workers' results add up to the loss.
    """
    count = len(distinct_users.values)
    size = -(-count // len(negatives))
    size += -size % GRAIN if GRAIN < size < count else 0
    anchors, weights = (pad(part, (0, -count % size)).view(-1, size) for part in distinct_users[:2])
    scale, each = 1 / temperature, 1 / len(users)
    weights, negatives = kappa * each * weights, negatives[: len(anchors)]
    if compiled(table):
        users, items, anchors, negatives = (checked(rows, len(table)) for rows in (users, items, anchors, negatives))
        return _Compiled.apply(table, users, items, anchors, weights, negatives, scale, -each * scale, team)
    units = normalize(table)
    queries, keys = (take(units, rows.flatten()).unflatten(0, rows.shape) for rows in (anchors, negatives))
    spreads = logsumexp(queries, keys, temperature)
    return (spreads * weights).sum() - each * scale * pair_dots(units, users, items).sum()
