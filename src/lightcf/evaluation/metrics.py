"""Metrics of ranked lists."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from scipy.sparse import csr_array

from lightcf.data import Interactions
from lightcf.errors import LightcfError
from lightcf.util.registry import Registry


@dataclass(frozen=True)
class Ranking:
    """Some users' lists, and which of their entries were wanted.

    Attributes:
        items: A row for each user: rows of `train.items`, best first. A short list is padded with -1.
        hits: Whether each entry of `items` is one of its user's relevant items.
        relevant: How many relevant items each user has, counting those that the model does not know.
        k: The length that was asked for.
        train: What the model learned from.
    """

    items: np.ndarray
    hits: np.ndarray
    relevant: np.ndarray
    k: int
    train: Interactions

    @classmethod
    def of(cls, lists: np.ndarray, wanted: csr_array, relevant: np.ndarray, k: int, train: Interactions) -> Self:
        """Judge the first `k` entries of each list. `wanted` has a row for each, with its relevant items."""
        lists = lists[:, :k]
        users, ranks = np.nonzero(lists >= 0)
        hits = np.zeros(lists.shape, bool)
        if len(users):
            hits[users, ranks] = wanted[users, lists[users, ranks]] != 0
        return cls(lists, hits, relevant, k, train)

    @property
    def ranks(self) -> np.ndarray:
        """The rank of each column, from 1."""
        return np.arange(1, self.hits.shape[1] + 1)


class Metric(Protocol):
    """A function of a `Ranking`. It is reported as `name@k`, by its `name` attribute or else its `__name__`."""

    def __call__(self, ranking: Ranking, /) -> np.ndarray:
        """Return a value for each user. Higher is better."""
        ...


def recall(ranking: Ranking) -> np.ndarray:
    """The share of the relevant items that are listed."""
    return ranking.hits.sum(1) / ranking.relevant


def ndcg(ranking: Ranking) -> np.ndarray:
    """Σ 1/log₂(rank + 1) over the hits, divided by the best possible."""
    ideal_length = np.minimum(ranking.relevant, np.int64(ranking.k))
    ideal = (1 / np.log2(np.arange(ideal_length.max()) + 2)).cumsum()[ideal_length - 1]
    return (ranking.hits / np.log2(ranking.ranks + 1)).sum(1) / ideal


def precision(ranking: Ranking) -> np.ndarray:
    """The hits over k."""
    return ranking.hits.sum(1) / ranking.k


def hit_rate(ranking: Ranking) -> np.ndarray:
    """1 if there is any hit."""
    return ranking.hits.any(1).astype(float)


def average_precision(ranking: Ranking) -> np.ndarray:
    """Σ precision at each hit, over the number of relevant items. Its mean is `map`."""
    return (ranking.hits * ranking.hits.cumsum(1) / ranking.ranks).sum(1) / ranking.relevant


def reciprocal_rank(ranking: Ranking) -> np.ndarray:
    """1 / the rank of the first hit. Its mean is `mrr`."""
    return (ranking.hits / ranking.ranks).max(1)


_BUILT_IN: dict[str, Metric] = {"recall": recall, "ndcg": ndcg, "precision": precision, "hit_rate": hit_rate}
METRICS = Registry("metric", "lightcf.metrics", _BUILT_IN | {"map": average_precision, "mrr": reciprocal_rank})


def named_metric(metric: str | Metric | type[Metric] | tuple[str, Metric]) -> tuple[str, Metric]:
    """A metric's name and itself, from either."""
    if isinstance(metric, tuple):
        return metric
    found: Any = METRICS.find(metric) if isinstance(metric, str) else metric
    found = found() if isinstance(found, type) else found
    if not callable(found):
        raise LightcfError(f"A metric is a name or a function of a Ranking, not {metric!r}.")
    own = getattr(found, "name", getattr(found, "__name__", type(found).__name__.lower()))
    name = next(
        (name for name, each in METRICS.built_in.items() if each is found), metric if type(metric) is str else own
    )
    METRICS.check_name(name, found)
    return name, found


def per_user(ranking: Ranking, metrics: Iterable[tuple[str, Metric]]) -> dict[str, np.ndarray]:
    """Each user's value of each named metric, by `name@k`."""
    values = {f"{name}@{ranking.k}": np.asarray(metric(ranking), float) for name, metric in metrics}
    for name, each in values.items():
        if each.shape != ranking.relevant.shape or not np.isfinite(each).all():
            raise LightcfError(f"The metric {name} must give one finite number for each user.")
    return values
