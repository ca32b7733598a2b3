"""What goes with the items in a cart."""

from functools import partial
from typing import ClassVar

import numpy as np

from lightcf.kernels import baskets as kernels
from lightcf.kernels.simd import lanes
from lightcf.scorers.base import Scorer
from lightcf.scorers.content.content import Content
from lightcf.scorers.query import Filter, History, Query, Ranked
from lightcf.scorers.reranker import Reranker
from lightcf.scorers.shop.base import Described, Pool, best, linear
from lightcf.scorers.shop.orders import ITEM_FEATURES, Orders

CANDIDATES = 96
MOST_SOURCES = 12  # of a cart's items, so many are looked up: the weightiest, and among equals the last
# A new item scores as the mean of the cart's `PEERS` does if it is as alike as they are, and steeply less if less so.
PEERS, STEEPNESS, UNLIKE = 16, 4, 1e-3
NO_ITEMS = np.empty(0, np.int32)
FEATURES = (
    *(f"{part}_{view}" for part in kernels.PARTS for view in kernels.VIEWS),
    *ITEM_FEATURES,
    *(f"cart_{name}" for name in (*kernels.VIEWS, *ITEM_FEATURES, "size")),
    *kernels.HISTORY_FEATURES,  # last, since the re-rankers of older files lack them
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
    "history_share": 0.3,
    "history_lift": 0.3,
}


class Baskets(Scorer):
    """The orders that hold a cart's items and their customers' histories propose candidates. A re-ranker orders them.

    The re-ranker never saw an item without sales, so the `content` places new items by their likeness to the cart.
    The query's history is the cart, in the order in which it was filled. It must hold an item, and no new one.
    """

    log_odds: ClassVar[bool] = True
    spare: ClassVar[int] = CANDIDATES // 2

    def __init__(self, orders: Orders, reranker: Reranker | None = None, content: Content | None = None) -> None:
        self.reranker, self.content = _widened(reranker) if reranker else linear(USUAL, FEATURES), content
        self._known = orders.shape[1] if content is None else content.known
        trend, shares, popularity = (np.exp(orders.feature(name)) for name in ("trend_1/2", "trend_2", "popularity"))
        trending = np.lexsort((-popularity[: self._known], -trend[: self._known])).astype(np.int32)
        histories = kernels.Histories(orders.user_starts, popularity / popularity.sum(), trend / popularity)
        lift, sizes = histories.momentum**0.25, orders.by_user(orders.faded(3))
        self._tables = orders.lines, histories, orders.item_features, shares, lift, trending, sizes
        self._pool = Pool(partial(_scratch, *orders.shape, len(orders.starts)))

    def arrays(self) -> dict[str, np.ndarray]:
        return self.reranker._asdict()

    def scores(self, query: Query) -> np.ndarray:
        scores = np.empty((len(query.data.items), 1), np.float32)
        items, values = self._scored(query.only_history(), NO_ITEMS, np.ones(len(scores), bool), len(scores))
        scores[items, 0] = values
        return scores

    def top_k(self, query: Query, k: int, keep: Filter) -> Ranked:
        barred = keep.seen[keep.spans[0, 0] : keep.spans[0, 1]]
        scored = self._scored(query.only_history(), barred, keep.allowed, max(CANDIDATES, 2 * k))
        return best(*scored, min(k, len(keep.allowed)))

    def candidates(
        self,
        cart: History,
        barred: np.ndarray,
        allowed: np.ndarray,
        count: int = CANDIDATES,
        extra: np.ndarray = NO_ITEMS,
    ) -> Described:
        """Return `count` known items that are `allowed` and not `barred`, if there are so many, and the `extra`."""
        count, allowed = min(count, len(allowed)) + len(extra), allowed.view()
        allowed.flags.writeable = False  # as a rule's mask is, or the kernel would be compiled twice
        items, features = np.empty(count + 1, np.int32), np.empty((count, len(FEATURES)), np.float32)
        question = *_sources(cart), barred, allowed, extra
        with self._pool.lent() as (scratch, vectors):
            found = kernels.describe_cart(*question, *self._tables, scratch, vectors, items, features)
        return items[:found], features[:found]

    def _scored(self, cart: History, barred: np.ndarray, allowed: np.ndarray, count: int) -> Ranked:
        """The known candidates and the new ones, and their scores."""
        content, known = self.content, self._known
        if content is None or not allowed[known:].any():
            items, features = self.candidates(cart, barred, allowed, count)
            return items, self.reranker(features)
        sources = _sources(cart)
        with self._pool.lent() as (scratch, _):
            new, likeness = kernels.add_likeness(*sources, content.new_items, content.new_values, barred, scratch)
            peers, usual = kernels.add_likeness(
                *sources, content.alike_items, content.alike_values, cart.items, scratch
            )
        # The sold items that are most like the cart show what likeness is worth. No rule changes which they are.
        closest = (-usual).argsort()[:PEERS]
        peers, usual = peers[closest], usual[closest]
        items, features = self.candidates(cart, barred, allowed, count, peers)
        scores, sold = self.reranker(features), len(items) - len(peers)
        par, typical = (scores[sold:].mean(), usual.mean()) if len(peers) else (scores.min(initial=0), 1)
        new, likeness = new[allowed[new]], likeness[allowed[new]]
        if sold < count:  # the list may need those that are not alike at all
            rest = known + np.flatnonzero(allowed[known:])[: count + len(barred)].astype(np.int32)
            rest = np.setdiff1d(rest, np.append(new, barred), assume_unique=True)
            new, likeness = np.append(new, rest), np.pad(likeness, (0, len(rest)))
        trust = 1 if content.encoder.is_telling else UNLIKE
        merits = par + STEEPNESS * np.log(UNLIKE + trust * 2 * likeness / (likeness + typical))
        return np.append(items[:sold], new), np.append(scores[:sold], merits)


def _sources(cart: History) -> History:
    places = cart.strengths.argsort(kind="stable")[-MOST_SOURCES:]
    return History(cart.items[places], cart.strengths[places])


def _widened(reranker: Reranker) -> Reranker:
    """The re-ranker with no weight on the features that it lacks."""
    more = 0, len(FEATURES) - len(reranker.direct)
    return reranker._replace(direct=np.pad(reranker.direct, more), hidden=np.pad(reranker.hidden, (more, (0, 0))))


def _scratch(users: int, items: int, orders: int) -> tuple[kernels.Scratch, np.ndarray]:
    sums = np.zeros((items, kernels.SUMS, kernels.LANES), np.float32)
    marks, met = np.zeros(items, np.int8), np.empty(items + 1, np.int32)
    evidence = np.zeros(orders, np.float32), np.zeros((users, 2), np.float32), np.zeros((items, 2), np.float32)
    return kernels.Scratch(sums, marks, met, *evidence), lanes(sums)
