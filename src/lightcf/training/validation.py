"""Scores on held-out pairs, and choosing settings by them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from lightcf.data import Interactions
from lightcf.evaluation import per_user_metrics
from lightcf.recommender.ranker import Ranker
from lightcf.recommender.scorer import Scorer

K = 20
CRITERION = f"ndcg@{K}"
METRICS = f"recall@{K}", CRITERION
PAIRS_PER_USER, SCORES_PER_PAIR = 15, 140  # that cost as much as one user, and one pair, of an epoch


def carve(data: Interactions, share: float, seed: int) -> tuple[Interactions, Interactions]:
    """Hold out each user's latest pairs where there are times, and random ones otherwise."""
    return data.split(share, seed=seed, by="random" if data.events.times is None else "last")


def affordable_users(data: Interactions) -> int:
    """As many as can be scored in about an eighth of the time of LightGCN's epoch."""
    epoch = len(data) + PAIRS_PER_USER * len(data.users)
    return int(np.clip(SCORES_PER_PAIR * epoch // len(data.items), 2048, 8192))


@dataclass(frozen=True)
class Probe:
    """Some users, and the pairs that their lists should hold."""

    train: Interactions
    rows: np.ndarray
    relevant: csr_array
    sizes: np.ndarray
    hidden: csr_array | None
    repeats: bool

    @classmethod
    def of(cls, part: Interactions, train: Interactions, hidden: csr_array | None = None) -> Self:
        sizes = np.diff(part.matrix.indptr)
        users, relevant = np.flatnonzero(sizes), part.aligned(part.users, train.items).matrix
        return cls(train, train.users.rows(part.users)[users], relevant[users], sizes[users], hidden, part is train)

    @classmethod
    def for_choosing(cls, part: Interactions, train: Interactions) -> Self:
        """Without the users and items that training never met, and the pairs that it saw: no model gains on those."""
        wanted = part.aligned(train.users, train.items).matrix.astype(bool) > train.seen.astype(bool)
        users = np.flatnonzero((np.diff(wanted.indptr) > 0) & (np.diff(train.matrix.indptr) > 0))
        return cls(train, users.astype(np.int32), wanted[users], np.diff(wanted.indptr)[users], None, False)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, kept: np.ndarray) -> Self:
        return replace(self, rows=self.rows[kept], relevant=self.relevant[kept], sizes=self.sizes[kept])

    def sample(self, most: int, seed: int) -> Self:
        return self[np.sort(np.random.default_rng(seed).permutation(len(self))[:most])]

    def lists(self, scorer: Scorer) -> np.ndarray:
        return Ranker(self.train, scorer, self.hidden).rank(self.rows, K, repeats=self.repeats).items

    def per_user(self, lists: np.ndarray) -> dict[str, np.ndarray]:
        return per_user_metrics(lists, self.relevant, self.sizes, K)

    def means(self, lists: np.ndarray) -> dict[str, float]:
        values = self.per_user(lists)
        return {name: float(values[name].mean()) for name in METRICS}

    def score(self, scorer: Scorer) -> dict[str, float]:
        return self.means(self.lists(scorer))


def climb(
    start: dict[str, Any],
    ladders: dict[str, Sequence[float]],
    score: Callable[[dict[str, Any]], float],
    margin: float = 0,
    deadline: float = np.inf,
    uneven: bool = False,
) -> dict[str, Any]:
    """Move one setting at a time along its ladder for as long as the score does not fall.

    If `uneven`, the first setting's whole ladder is tried to begin with. The peak must beat the start by the share
    `margin`, and nothing new is tried after the `deadline`.
    """
    scored = cache(lambda *values: score(dict(zip(start, values, strict=True))))
    best, before = start, None
    for name, ladder in list(ladders.items())[:uneven]:
        trials = (start | {name: value} for value in (start[name], *ladder) if time.monotonic() < deadline)
        best = max(trials, key=lambda trial: scored(*trial.values()), default=start)
    while best != before:
        before = best
        for name, ladder in ladders.items():
            for further in ([v for v in ladder if v > best[name]], [v for v in ladder if v < best[name]][::-1]):
                for trial in (best | {name: value} for value in further):
                    if time.monotonic() > deadline or (gain := scored(*trial.values()) - scored(*best.values())) < 0:
                        break
                    best = trial if gain else best
    return best if best != start and scored(*best.values()) > (1 + margin) * scored(*start.values()) else start
