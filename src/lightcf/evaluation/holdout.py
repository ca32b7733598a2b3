"""Held-out pairs that are scored again and again, to choose epochs and settings."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from lightcf.data import Interactions
from lightcf.evaluation.metrics import METRICS, Metric, Ranking, ndcg, per_user, recall
from lightcf.scorers import Scorer
from lightcf.scorers.ranker import Ranker

K = 20
NDCG = "ndcg", ndcg
NOISE = 0.01  # the best of many tries gains about this share by chance

type NamedMetric = tuple[str, Metric]


def hold_out(data: Interactions, share: float, seed: int) -> tuple[Interactions, Interactions]:
    """Split off each user's latest events where there are times, and random pairs otherwise."""
    return data.split(share, seed=seed, by="random" if data.events.times is None else "last")


@dataclass(frozen=True)
class Holdout:
    """Users of `train`, and the items that their lists should hold.

    Attributes:
        train: The data of the scorers that will be judged.
        rows: The users, as rows of `train.users`.
        wanted: A row for each of them, with their held-out items.
        sizes: How many held-out items each has, counting those that `train` lacks.
        metric: The one that decides, with its name.
        hidden: More pairs that may not be listed.
        repeats: Whether the users' training items may be listed.
    """

    train: Interactions
    rows: np.ndarray
    wanted: csr_array
    sizes: np.ndarray
    metric: NamedMetric = NDCG
    hidden: csr_array | None = None
    repeats: bool = False

    @classmethod
    def of(cls, part: Interactions, train: Interactions, metric: NamedMetric, hidden: csr_array | None = None) -> Self:
        """Every liked pair of `part`, as `evaluate` counts them. `part` may be `train` itself."""
        sizes = np.diff(part.matrix.indptr)
        users, wanted = np.flatnonzero(sizes), part.aligned(part.users, train.items).matrix
        return cls(
            train, train.users.rows(part.users)[users], wanted[users], sizes[users], metric, hidden, part is train
        )

    @classmethod
    def for_validation(cls, part: Interactions, train: Interactions, metric: NamedMetric = NDCG) -> Self:
        """Without the users and items that training never met, and the pairs that it saw: no model gains on those."""
        wanted = part.aligned(train.users, train.items).matrix.astype(bool) > train.seen.astype(bool)
        users = np.flatnonzero((np.diff(wanted.indptr) > 0) & (np.diff(train.matrix.indptr) > 0))
        return cls(train, users.astype(np.int32), wanted[users], np.diff(wanted.indptr)[users], metric)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def criterion(self) -> str:
        """The name under which the deciding metric is reported, such as `ndcg@20`."""
        return f"{self.metric[0]}@{K}"

    def sample(self, most: int, seed: int) -> Self:
        """Return at most so many of the users, at random."""
        return self[np.sort(np.random.default_rng(seed).permutation(len(self))[:most])]

    def __getitem__(self, kept: np.ndarray) -> Self:
        return replace(self, rows=self.rows[kept], wanted=self.wanted[kept], sizes=self.sizes[kept])

    def lists(self, scorer: Scorer) -> np.ndarray:
        """Return each user's top items."""
        return Ranker(self.train, scorer, self.hidden).rank(self.rows, K, repeats=self.repeats).items

    def per_user(self, lists: np.ndarray) -> dict[str, np.ndarray]:
        """Return each user's value of every built-in metric and of the deciding one."""
        return per_user(self._ranking(lists), [*METRICS.built_in.items(), self.metric])

    def means(self, lists: np.ndarray) -> dict[str, float]:
        """Return the mean recall, NDCG and deciding metric of these lists."""
        values = per_user(self._ranking(lists), dict([("recall", recall), NDCG, self.metric]).items())
        return {name: float(each.mean()) for name, each in values.items()}

    def score(self, scorer: Scorer) -> dict[str, float]:
        """Return the `means` of the scorer's lists."""
        return self.means(self.lists(scorer))

    def _ranking(self, lists: np.ndarray) -> Ranking:
        return Ranking.of(lists, self.wanted, self.sizes, K, self.train)
