"""What goes with the items in a cart."""

from functools import partial
from typing import ClassVar

import numpy as np

from lightcf.kernels import baskets as kernels
from lightcf.kernels.simd import lanes
from lightcf.scorers.base import Scorer
from lightcf.scorers.query import Filter, History, Query, Ranked
from lightcf.scorers.reranker import Reranker
from lightcf.scorers.shop.base import Described, Pool, best, linear
from lightcf.scorers.shop.orders import ITEM_FEATURES, Orders

CANDIDATES = 96
MOST_SOURCES = 24  # of a cart's items, so many are looked up: the weightiest, and among equals the last
FEATURES = (
    *(f"{part}_{view}" for part in kernels.PARTS for view in kernels.VIEWS),
    *ITEM_FEATURES,
    *(f"cart_{name}" for name in (*kernels.VIEWS, *ITEM_FEATURES, "size")),
)
# Where nothing was learned, and where learning starts.
USUAL = {
    "mean_long": 0.3,
    "mean_large": 0.15,
    "most_long": 0.05,
    "most_ever": 0.35,
    "pooled_customer": 0.1,
    "trend_1/8": 0.05,
    "trend_1/2": 0.05,
    "popularity": -0.1,
}


class Baskets(Scorer):
    """The orders that hold a cart's items propose candidates, and a re-ranker orders them.

    The query's history is the cart, in the order in which it was filled. It must hold an item.
    """

    log_odds: ClassVar[bool] = True
    spare: ClassVar[int] = CANDIDATES // 2

    def __init__(self, orders: Orders, reranker: Reranker | None = None) -> None:
        self.reranker = reranker or linear(USUAL, FEATURES)
        trend, shares, popularity = (np.exp(orders.feature(name)) for name in ("trend_1/2", "trend_2", "popularity"))
        lift, trending = (trend / popularity) ** 0.25, np.lexsort((-popularity, -trend)).astype(np.int32)
        self._tables = orders.lines, orders.item_features, shares, lift, trending, orders.by_user(orders.faded(3))
        self._pool = Pool(partial(_scratch, *orders.shape, len(orders.starts)))

    def arrays(self) -> dict[str, np.ndarray]:
        return self.reranker._asdict()

    def scores(self, query: Query) -> np.ndarray:
        cart, scores = query.only_history(), np.empty((len(query.data.items), 1), np.float32)
        items, features = self.candidates(cart, cart.items[:0], np.ones(len(scores), bool), len(scores))
        scores[items, 0] = self.reranker(features)
        return scores

    def top_k(self, query: Query, k: int, keep: Filter) -> Ranked:
        barred = keep.seen[keep.spans[0, 0] : keep.spans[0, 1]]
        items, features = self.candidates(query.only_history(), barred, keep.allowed, max(CANDIDATES, 2 * k))
        return best(items, self.reranker(features), min(k, len(keep.allowed)))

    def candidates(self, cart: History, barred: np.ndarray, allowed: np.ndarray, count: int = CANDIDATES) -> Described:
        """Return `count` items that are `allowed` and not `barred`, if there are so many."""
        count, allowed = min(count, len(allowed)), allowed.view()
        allowed.flags.writeable = False  # as a rule's mask is, or the kernel would be compiled twice
        items, features = np.empty(count + 1, np.int32), np.empty((count, len(FEATURES)), np.float32)
        sources = cart.strengths.argsort(kind="stable")[-MOST_SOURCES:]
        question = cart.items[sources], cart.strengths[sources], barred, allowed
        with self._pool.lent() as (scratch, vectors):
            found = kernels.describe_cart(*question, *self._tables, scratch, vectors, items, features)
        return items[:found], features[:found]


def _scratch(users: int, items: int, orders: int) -> tuple[kernels.Scratch, np.ndarray]:
    sums = np.zeros((items, kernels.SUMS, kernels.LANES), np.float32)
    marks, met = np.zeros(items, np.int8), np.empty(items + 1, np.int32)
    evidence = np.zeros(orders, np.float32), np.zeros((users, 2), np.float32)
    return kernels.Scratch(sums, marks, met, *evidence), lanes(sums)
