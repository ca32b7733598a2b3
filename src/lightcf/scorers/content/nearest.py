"""The nearest of many vectors for many others."""

import numpy as np

from lightcf.kernels.dense import unit_rows
from lightcf.kernels.threads import limit_threads, parallel_for
from lightcf.kernels.topk import VectorIndex
from lightcf.scorers.query import Ranked

MOST_EXACT = 10**9  # queries × keys
CELL, SPILL, ROUNDS = 400, 3, 3  # keys in a cluster; clusters that each key is also found in; steps of k-means


def nearest(queries: np.ndarray, keys: np.ndarray, k: int) -> Ranked:
    """Each query's `k` keys with the largest products. With very many, it looks only in the query's cluster."""
    if len(queries) * len(keys) <= MOST_EXACT or len(keys) <= 2 * SPILL * CELL:
        return _exact(queries, keys, k)
    rng, count = np.random.default_rng(0), len(keys) // CELL
    sample = keys[rng.permutation(len(keys))[: 32 * count]]
    centres = sample[:count].copy()
    for _ in range(ROUNDS):
        np.add.at(centres, _exact(sample, centres, 1)[0][:, 0], sample)
        centres = unit_rows(centres)
    asked, held = _members(queries, centres, 1), _members(keys, centres, SPILL)
    items, scores = np.empty((len(queries), k), np.int32), np.empty((len(queries), k), np.float32)

    def search(start: int, stop: int) -> None:
        for rows, among in zip(asked[start:stop], held[start:stop], strict=True):
            among = among[:: len(among) // (10 * SPILL * CELL) + 1]  # equal vectors all fall in one cluster
            with limit_threads(1):
                found, scores[rows] = _exact(queries[rows], keys[among], k)
            items[rows] = np.append(among, -1)[found]

    parallel_for(search, count, work=queries.size * CELL, parts=16)
    return items, scores


def _members(vectors: np.ndarray, centres: np.ndarray, spill: int) -> list[np.ndarray]:
    cells = _exact(vectors, centres, spill)[0].ravel()
    return np.split(cells.argsort(kind="stable") // spill, np.bincount(cells, minlength=len(centres)).cumsum()[:-1])


def _exact(queries: np.ndarray, keys: np.ndarray, k: int) -> Ranked:
    items, scores = np.full((len(queries), k), -1, np.int32), np.full((len(queries), k), -np.inf, np.float32)
    if len(queries) and len(keys):
        anything = np.zeros((len(queries), 2), np.int64), np.empty(0, np.int32), np.ones(len(keys), bool)
        items[:, : len(keys)], scores[:, : len(keys)] = VectorIndex(keys).top_k(queries, k, *anything)
    return items, scores
