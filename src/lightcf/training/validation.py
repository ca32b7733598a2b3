"""Scores on held-out pairs, which decide when training stops."""

import numpy as np

from lightcf.data import Interactions
from lightcf.evaluation import per_user_metrics
from lightcf.recommender.popularity import Counts
from lightcf.recommender.ranker import Ranker
from lightcf.recommender.scorer import Scorer
from lightcf.recommender.vectors import Vectors
from lightcf.training.scaling import Scaling

K = 20
CRITERION = f"ndcg@{K}"


def carve(data: Interactions, share: float, seed: int) -> tuple[Interactions, Interactions]:
    """Hold out each user's latest pairs where there are times, and random ones otherwise."""
    return data.split(share, seed=seed, by="random" if data.times is None else "last")


class Validation:
    """The same sample of users each time, so that scores differ only through the model."""

    def __init__(self, train: Interactions, held_out: Interactions, most_users: int, seed: int) -> None:
        relevant = held_out.aligned(train.users, train.items).matrix
        users = np.flatnonzero(np.diff(relevant.indptr) * np.diff(train.matrix.indptr).astype(bool))
        self.users = np.sort(np.random.default_rng(seed).permutation(users)[:most_users])
        self._train, self._relevant = train, relevant[self.users]

    def score(self, vectors: Vectors, scaling: Scaling) -> dict[str, float]:
        return self._score(scaling.applied(vectors, self._train.item_degrees))

    def _score(self, scorer: Scorer) -> dict[str, float]:
        lists = Ranker(self._train, scorer).rank(self.users, K).items
        metrics = per_user_metrics(lists, self._relevant, np.diff(self._relevant.indptr), K)
        return {name: float(metrics[name].mean()) for name in (f"recall@{K}", CRITERION)}

    def popularity(self) -> dict[str, float]:
        return self._score(Counts(self._train))
