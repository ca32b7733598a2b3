"""Scoring a finished model on test data."""

from collections import Counter

import numpy as np

from lightcf.data import Interactions
from lightcf.evaluation.metrics import Metric, Ranking, per_user
from lightcf.scorers.ranker import Ranker


class Evaluation(dict[str, float]):
    """Metrics by name, such as `recall@20`. `counts` says who was scored, and what could not be hit."""

    def __init__(self, metrics: dict[str, float], counts: dict[str, int]) -> None:
        super().__init__(metrics)
        self.counts = counts


def evaluate(
    ranker: Ranker, test: Interactions, ks: list[int], metrics: dict[str, Metric], repeats: bool = False
) -> Evaluation:
    """Mean metrics at each of the ascending `ks`, over the users with a liked pair in `test`, and the coverage."""
    train, sizes = ranker.data, np.diff(test.matrix.indptr)
    rows, wanted = train.users.rows(test.users), test.aligned(test.users, train.items).matrix
    scored, sums = np.flatnonzero(sizes), Counter[str]()
    reached = {k: np.zeros(len(train.items) + 1, bool) for k in ks}  # padding marks the spare last entry
    for users in ranker.blocks(scored, ks[-1]):
        lists = ranker.rank(rows[users], ks[-1], repeats=repeats).items
        for k in ks:
            reached[k][lists[:, :k]] = True
            values = per_user(Ranking.of(lists, wanted[users], sizes[users], k, train), metrics.items())
            sums.update({name: each.sum() for name, each in values.items()})
    means = {name: float(total / len(scored)) for name, total in sums.items()}
    coverage = {f"coverage@{k}": float(reached[k][:-1].sum() / ranker.liked.sum()) for k in ks}
    columns = train.items.rows(test.items)[test.item_degrees > 0]
    counts = {
        "users": len(scored),
        "pairs": len(test),
        "unknown_users": int((~ranker.personal[rows[scored]]).sum()),
        "unknown_items": int((~np.append(ranker.liked, False)[columns]).sum()),
        "seen_pairs": 0 if repeats else test.aligned(train.users, train.items).matrix.multiply(ranker.seen).nnz,
    }
    return Evaluation(means | coverage, counts)
