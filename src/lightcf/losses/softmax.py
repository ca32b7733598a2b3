"""Softmax losses on cosines."""

import math
from typing import Any, ClassVar, Self

import torch
from pydantic import Field
from torch import Tensor

from lightcf.graph import Graph
from lightcf.losses.base import Loss
from lightcf.losses.batch import Batch
from lightcf.ops import Draws, cosine_softmax, logsumexp
from lightcf.util.settings import LEAST_FACTOR, MOST_COUNT, MOST_FACTOR


def usual_temperature(pairs: int) -> float:
    """The temperature for so many training pairs. A sharp softmax needs much data: on a small log it only memorises."""
    return round(min(max(0.11 * (700_000 / pairs) ** 0.45, 0.11), 0.3), 3)


class CosineLoss(Loss):
    """The mean of κ · log Σⱼ exp(cos(u, j) / τ) − cos(u, i) / τ, over some negatives j."""

    paired_negatives: ClassVar[bool] = False
    search_space: ClassVar[dict[str, Any]] = {"temperature": (0.05, 0.5)}

    temperature: float | None = Field(None, ge=1e-4, le=1e4, description="τ; none to follow the number of pairs.")
    kappa: float = Field(1, ge=LEAST_FACTOR, le=MOST_FACTOR, description="Weight of the negatives' log-sum-exp.")

    def adapted(self, pairs: int) -> Self:
        return self.model_copy(update={"temperature": self.temperature or usual_temperature(pairs)})


class Softmax(CosineLoss):
    """Sampled softmax: each group of pairs shares one draw of negatives."""

    scaling: ClassVar[tuple[float, float, float]] = 0.5, 0.05, 0.25

    negatives: int = Field(768, ge=1, le=65536, description="Negatives that each user is set against.")
    group_size: int = Field(1024, ge=1, le=MOST_COUNT, description="Pairs that share one set of negatives.")
    popular_negatives: float = Field(0.4, ge=0, le=1, description="Share of the negatives drawn by popularity.")

    def __call__(self, vectors: Tensor, batch: Batch) -> Tensor:
        assert self.temperature is not None
        rows = batch.users, batch.positives, batch.distinct_users, batch.negatives.view(-1, self.negatives)
        return cosine_softmax(vectors, *rows, self.temperature, self.kappa)

    def draw_negatives(self, graph: Graph, draws: Draws, pairs: int) -> Tensor:
        groups, popular = math.ceil(pairs / self.group_size), round(self.popular_negatives * self.negatives)
        by_popularity = graph.users + graph.pair_items.index_select(0, draws.integers(0, graph.pairs, groups * popular))
        uniform = draws.integers(graph.users, graph.nodes, groups * (self.negatives - popular))
        parts = by_popularity.view(groups, popular), uniform.view(groups, self.negatives - popular)
        return torch.cat(parts, 1).flatten()


class BSL(CosineLoss):
    """Bilateral softmax (Wu et al., ICDE 2024): the negatives are the batch's other positives."""

    def __call__(self, vectors: Tensor, batch: Batch) -> Tensor:
        assert self.temperature is not None
        users, items = batch.unit_pairs(vectors)
        others = logsumexp(users, items, self.temperature, skip_own=True).mean() if len(batch) > 1 else 0
        return self.kappa * others - (users * items).sum(1).mean() / self.temperature
