"""Ranking losses. Any of them trains any model under any sampler."""

import math
from typing import ClassVar, Literal, Self

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import softplus

from lightcf.graph import Graph
from lightcf.models.batch import Batch
from lightcf.ops import Draws, cosine_softmax, logsumexp, normalize, pair_dots, take
from lightcf.settings import LEAST_FACTOR, MOST_COUNT, MOST_FACTOR, Settings

COSINE_TEMPERATURE = "Divides the cosines in `softmax` and `bsl`; none to follow the number of pairs."


class RankingLoss(Settings):
    temperature_setting: ClassVar[str] = "temperature"

    loss: Literal["softmax", "bpr", "hinge", "bsl", "directau"] = Field("softmax", description="The ranking loss.")
    temperature: float | None = Field(None, ge=1e-4, le=1e4, description=COSINE_TEMPERATURE)
    negatives: int = Field(256, ge=1, le=65536, description="`softmax`: negatives that each user is set against.")
    group_size: int = Field(1024, ge=1, le=MOST_COUNT, description="`softmax`: pairs that share one set of negatives.")
    popular_negatives: float = Field(0.4, ge=0, le=1, description="`softmax`: share of negatives drawn by popularity.")
    kappa: float = Field(
        1, ge=LEAST_FACTOR, le=MOST_FACTOR, description="`softmax`, `bsl`: weight of the negatives' log-sum-exp."
    )
    uniformity: float = Field(2, ge=0, le=MOST_FACTOR, description="`directau`: weight of the uniformity term.")
    hinge_divisor: float = Field(
        256, ge=LEAST_FACTOR, le=MOST_FACTOR, description="`hinge`: divides the sum over a batch."
    )

    @property
    def paired_negatives(self) -> bool:
        """Whether the sampler must draw a negative for each pair."""
        return self.loss in ("bpr", "hinge")

    @property
    def ranking_temperature(self) -> float:
        return getattr(self, self.temperature_setting)

    def adapted(self, pairs: int) -> Self:
        """Settle the temperature. A sharp softmax needs much data: on a small log it only memorises."""
        if self.ranking_temperature is not None:
            return self
        temperature = min(max(0.11 * (700_000 / pairs) ** 0.45, 0.11), 0.3)
        return self.model_copy(update={self.temperature_setting: round(temperature, 3)})

    def shared_negatives(self, graph: Graph, draws: Draws, pairs: int) -> Tensor:
        """The negatives of a loss that draws its own, group after group."""
        groups = math.ceil(pairs / self.group_size) if self.loss == "softmax" else 0
        popular = round(self.popular_negatives * self.negatives)
        by_popularity = graph.users + graph.pair_items.index_select(0, draws.integers(0, graph.pairs, groups * popular))
        uniform = draws.integers(graph.users, graph.nodes, groups * (self.negatives - popular))
        return torch.cat(
            [by_popularity.view(groups, popular), uniform.view(groups, self.negatives - popular)], 1
        ).flatten()

    def ranking(self, vectors: Tensor, batch: Batch) -> Tensor:
        """The loss of a batch, given the final vectors of `batch.nodes`."""
        loss = getattr(self, f"_{self.loss}")(vectors, batch.local)
        # Workers divide a softmax among them. Other losses are cheap or indivisible, so each works out the whole.
        return loss if self.loss == "softmax" else batch.team.counted_once(loss)

    def _bpr(self, vectors: Tensor, batch: Batch) -> Tensor:
        return softplus(-_margins(vectors, batch)).mean()

    def _hinge(self, vectors: Tensor, batch: Batch) -> Tensor:
        return (1 - _margins(vectors, batch)).relu().sum() / self.hinge_divisor

    def _softmax(self, vectors: Tensor, batch: Batch) -> Tensor:
        negatives = batch.negatives.view(-1, self.negatives)
        settings = self.ranking_temperature, self.kappa, batch.team
        return cosine_softmax(vectors, batch.users, batch.positives, batch.distinct_users, negatives, *settings)

    def _bsl(self, vectors: Tensor, batch: Batch) -> Tensor:
        users, items = _unit_pairs(vectors, batch)
        spread = logsumexp(users, items, self.ranking_temperature, skip_own=True).mean() if len(batch) > 1 else 0
        return self.kappa * spread - (users * items).sum(1).mean() / self.ranking_temperature

    def _directau(self, vectors: Tensor, batch: Batch) -> Tensor:
        users, items = _unit_pairs(vectors, batch)
        crowding = (_crowding(users) + _crowding(items)) / 2 if len(batch) > 1 else 0
        return (users - items).square().sum(1).mean() + self.uniformity * crowding


def _margins(vectors: Tensor, batch: Batch) -> Tensor:
    scores = pair_dots(vectors, batch.users.repeat(2), batch.members[len(batch) :])
    return batch.team.summed(scores[: len(batch)] - scores[len(batch) :])


def _unit_pairs(vectors: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    units = normalize(batch.team.joined(vectors))
    return take(units, batch.users), take(units, batch.positives)


def _crowding(units: Tensor) -> Tensor:
    """log mean exp(−2‖a − b‖²) over pairs of rows; for unit rows the exponent is 4a·b − 4."""
    each = logsumexp(units, units, 1 / 4, skip_own=True)
    return each.logsumexp(0) - 4 - math.log(len(units) * (len(units) - 1))
