"""Metrics from ranked lists."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_array


class Evaluation(dict[str, float]):
    """Metrics by name, such as `recall@20`. `counts` says who was scored, and what could not be hit."""

    def __init__(self, metrics: dict[str, float], counts: dict[str, int]) -> None:
        super().__init__(metrics)
        self.counts = counts


def per_user_metrics(lists: np.ndarray, relevant: csr_array, sizes: np.ndarray, k: int) -> dict[str, np.ndarray]:
    """Each user's metrics at `k`.

    `lists` holds item numbers, best first, padded with -1. `relevant` has a row for each list. `sizes` counts
    each user's relevant items, including any that have no column.
    """
    lists = lists[:, :k]
    users, ranks = np.nonzero(lists >= 0)
    hits = np.zeros(lists.shape, bool)
    if len(users):
        hits[users, ranks] = relevant[users, lists[users, ranks]] != 0
    positions = np.arange(1, lists.shape[1] + 1)
    ideal_length = np.minimum(sizes, np.int64(k))
    ideal = (1 / np.log2(np.arange(ideal_length.max()) + 2)).cumsum()[ideal_length - 1]
    found = hits.sum(1)
    metrics = {
        "recall": found / sizes,
        "ndcg": (hits / np.log2(positions + 1)).sum(1) / ideal,
        "precision": found / k,
        "hit_rate": (found > 0).astype(float),
        "map": (hits * hits.cumsum(1) / positions).sum(1) / sizes,
        "mrr": (hits / positions).max(1),
    }
    return {f"{name}@{k}": values for name, values in metrics.items()}


def mean_metrics(
    blocks: Iterable[tuple[np.ndarray, csr_array, np.ndarray]], ks: list[int], catalogue: np.ndarray
) -> dict[str, float]:
    """Means over blocks of `(lists, relevant, sizes)`, and the share of `catalogue`, a mask, that any list reaches."""
    sums: dict[str, float] = {}
    users, reached = 0, {k: np.zeros(len(catalogue) + 1, bool) for k in ks}  # padding marks the spare last entry
    for lists, relevant, sizes in blocks:
        users += len(lists)
        for k in ks:
            reached[k][lists[:, :k]] = True
            for name, values in per_user_metrics(lists, relevant, sizes, k).items():
                sums[name] = sums.get(name, 0.0) + float(values.sum())
    coverage = {f"coverage@{k}": float(reached[k][:-1].sum() / catalogue.sum()) for k in ks}
    return {name: total / users for name, total in sums.items()} | coverage
