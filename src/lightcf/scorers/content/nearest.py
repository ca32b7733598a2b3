"""The nearest of many vectors for many others."""

import numpy as np

from lightcf.kernels.dense import multiply, unit_rows
from lightcf.kernels.threads import limit_threads, parallel_for
from lightcf.scorers.query import Ranked

MOST_EXACT = 5 * 10**8  # queries × keys
CELL, SPILL, ROUNDS = 300, 3, 3  # keys in a cluster; clusters that each key is found in; steps of k-means
MOST_CELLS, SCORES_PER_BLOCK = 600, 1 << 20


def nearest(vectors: np.ndarray, queries: np.ndarray, keys: np.ndarray, k: int) -> Ranked:
    """For each row of `vectors` in `queries`, the `k` rows in `keys` with the largest products, padded with -1.

    With very many of both, a query is compared only with the keys of its cluster.
    """
    if len(queries) * len(keys) <= MOST_EXACT or len(keys) <= 2 * SPILL * CELL:
        places, scores = _exact(vectors, queries, vectors[keys], k)
        return np.append(keys, -1).astype(np.int32)[places], scores
    count = min(len(keys) // CELL, MOST_CELLS)
    sample = np.random.default_rng(0).permutation(keys)[: 32 * count]
    centres = vectors[sample[:count]].astype(np.float32)
    for _ in range(ROUNDS):
        np.add.at(centres, _exact(vectors, sample, centres, 1)[0][:, 0], vectors[sample].astype(np.float32))
        centres = unit_rows(centres)
    asked, held = _members(vectors, queries, centres, 1), _members(vectors, keys, centres, SPILL)
    items, scores = np.empty((len(queries), k), np.int32), np.empty((len(queries), k), np.float32)

    def search(start: int, stop: int) -> None:
        for rows, places in zip(asked[start:stop], held[start:stop], strict=True):
            among = keys[
                places[:: len(places) * count // (10 * SPILL * len(keys)) + 1]
            ]  # equal vectors share a cluster
            with limit_threads(1):
                found, scores[rows] = _exact(vectors, queries[rows], vectors[among], k)
            items[rows] = np.append(among, -1)[found]

    parallel_for(search, count, work=len(queries) * CELL * k, parts=16)
    return items, scores


def _members(vectors: np.ndarray, rows: np.ndarray, centres: np.ndarray, spill: int) -> list[np.ndarray]:
    """For each centre, the places in `rows` of those that have it among their `spill` nearest."""
    cells = _exact(vectors, rows, centres, spill)[0].ravel()
    return np.split(cells.argsort(kind="stable") // spill, np.bincount(cells, minlength=len(centres)).cumsum()[:-1])


def _exact(vectors: np.ndarray, queries: np.ndarray, table: np.ndarray, k: int) -> Ranked:
    places, scores = np.full((len(queries), k), -1, np.int32), np.full((len(queries), k), -np.inf, np.float32)
    columns, k = np.ascontiguousarray(table.T, np.float32), min(k, len(table))
    size = SCORES_PER_BLOCK // (len(table) + 1) + 16

    def search(start: int, stop: int) -> None:
        for rows in (slice(first, min(first + size, stop)) for first in range(start, stop, size)):
            with limit_threads(1):
                products = multiply(vectors[queries[rows]].astype(np.float32), columns)
            best = products.argmax(1)[:, None] if k == 1 else np.argpartition(products, -k, 1)[:, -k:]
            values = np.take_along_axis(products, best, 1)
            order = np.argsort(-values, 1)
            places[rows, :k], scores[rows, :k] = (np.take_along_axis(each, order, 1) for each in (best, values))

    parallel_for(search, len(queries) if k else 0, work=len(queries) * len(table))
    return places, scores
