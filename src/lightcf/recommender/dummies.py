"""Untrained models with the default ones' array types and widths, which are all that compiled kernels depend on."""

from collections.abc import Iterator

import numpy as np

from lightcf.data import Interactions, sample_shop
from lightcf.data.horizons import DAY
from lightcf.kernels.candidates import PERIODS
from lightcf.recommender.recommender import Recommender
from lightcf.scorers import ExtendedVectors, Temporal, Vectors
from lightcf.scorers.content.content import ALIKE, Content, Encoder
from lightcf.scorers.shop.base import linear
from lightcf.scorers.temporal.signals import FEATURES, ITEM_FEATURES, Signals

TIME_AWARE_DIM, GRAPH_DIM = 64, 128


def dummies() -> Iterator[Recommender]:
    """Yield a time-aware model and a graph model, with a catalogue and then without. They need no PyTorch."""
    bare, listed = sample_shop(orders=True), sample_shop(orders=True, catalogue=True).with_new_items()
    known, items = len(bare.items), len(listed.items)
    tables = _neighbours(items), _ones(items, ALIKE), _neighbours(known), _ones(known, ALIKE)
    content, reranker = Content(Encoder({}, _ones(1, 1), True), *tables), linear({}, FEATURES)
    for data in listed, bare:
        narrow, wide = (Vectors(_ones(len(bare.users), dim), _ones(known, dim)) for dim in (TIME_AWARE_DIM, GRAPH_DIM))
        signals = _signals(bare, narrow)
        if data is listed:
            narrow, wide = ExtendedVectors(narrow, content), ExtendedVectors(wide, content)
        yield Recommender(data, Temporal(data, narrow, signals, (reranker, reranker), 0, {}))
        yield Recommender(data, wide)


def _signals(data: Interactions, vectors: Vectors) -> Signals:
    assert data.times is not None
    items = len(data.items)
    return Signals(
        clock=np.array([data.times.max(), DAY]),
        item_features=_ones(items, len(ITEM_FEATURES)),
        lift=_ones(items),
        shares=_ones(items, PERIODS),
        near_items=_neighbours(items),
        near_values=_ones(items, ALIKE, 3),
        ease_rows=np.arange(items, dtype=np.int32),
        ease_items=_neighbours(items),
        ease_values=_ones(items, ALIKE),
        vectors=vectors.items,
    )


def _ones(*shape: int) -> np.ndarray:
    return np.ones(shape, np.float32)


def _neighbours(items: int) -> np.ndarray:
    return np.tile(np.arange(ALIKE, dtype=np.int32), (items, 1))
