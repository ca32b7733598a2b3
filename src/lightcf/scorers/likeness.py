"""Vectors whose cosines say how alike two items are, for any scorer."""

import numpy as np

from lightcf.data import Interactions
from lightcf.scorers.base import Scorer
from lightcf.scorers.blend import Blend
from lightcf.scorers.content.extended import Extended
from lightcf.scorers.temporal import Temporal
from lightcf.scorers.vectors import Vectors

DIM, ROUNDS = 32, 3


def item_vectors(scorer: Scorer, data: Interactions) -> np.ndarray:
    """Return the vectors by which the scorer finds `similar` items or, if it has none, some made from the graph."""
    if isinstance(scorer, Temporal):
        return item_vectors(scorer.graph, data)
    if isinstance(scorer, Extended):
        return scorer.content.extended(item_vectors(scorer.base, scorer.known))
    if isinstance(scorer, Blend):
        return item_vectors(scorer.members[0], data)
    return scorer.items if isinstance(scorer, Vectors) else _sketch(data)


def _sketch(data: Interactions) -> np.ndarray:
    """Random signals, smoothed over the graph, so that items with the same kind of users end up with the same."""
    graph, trivial = data.normalised, np.sqrt(data.graph.sum(0) / data.graph.sum()).astype(np.float32)
    vectors = np.random.default_rng(0).standard_normal((len(data.items), DIM), np.float32)
    for _ in range(ROUNDS):
        vectors -= np.outer(trivial, trivial @ vectors)  # what all items share would drown the rest
        vectors = graph.T @ (graph @ vectors)
    return np.ascontiguousarray(vectors, np.float32)
