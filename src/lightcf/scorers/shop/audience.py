"""Who will take an item."""

from functools import partial

import numpy as np

from lightcf.data.ordering import run_starts
from lightcf.kernels import audience as kernels
from lightcf.scorers.query import History, Ranked
from lightcf.scorers.reranker import Reranker
from lightcf.scorers.shop.base import Described, Pool, best, linear
from lightcf.scorers.shop.orders import HALF_LIVES, ITEM_FEATURES, SPANS, Orders

CANDIDATES = 512
FEWEST_REPEATS = 0.01  # a smaller share of the lines is noise, and past buyers are left out
USER_FEATURES = *(f"{unit}_{span}" for unit in ("orders", "lines") for span in SPANS), "idle", "tenure", "repeating"
FEATURES = *kernels.PAIR_FEATURES, *USER_FEATURES, *ITEM_FEATURES, "constant"
# Log odds where nothing was learned, and where learning starts.
USUAL = {
    "near": 0.45,
    "near_lately": -0.15,
    "near_share": 0.05,
    "own": 0.5,
    "own_faded": 0.4,
    "own_share": 0.1,
    "orders_2": 0.05,
    "lines_2": 0.1,
    "lines_ever": 0.1,
    "trend_1/8": 0.15,
    "trend_1/2": 0.9,
    "popularity": -0.4,
    "constant": -3.8,
}


class Audiences:
    """An item's buyers, those of items like it and the most active users are candidates. A re-ranker gives odds.

    Attributes:
        known: Whether each user liked anything.
        repeating: Whether the log shows that people take things again.
    """

    def __init__(self, orders: Orders, reranker: Reranker | None = None) -> None:
        self.reranker = reranker or linear(USUAL, FEATURES)
        self.repeating = bool(orders.is_repeat.mean() >= FEWEST_REPEATS)
        self._users = _user_features(orders)
        self._items = np.column_stack([orders.item_features, np.ones(orders.shape[1], np.float32)])
        visits, lines, recent, ever = (
            np.exp(self._users[:, USER_FEATURES.index(name)])
            for name in ("orders_2", "lines_2", "lines_1/2", "lines_ever")
        )
        self.known = np.bincount(orders.users, minlength=orders.shape[0]) > 0
        norms = np.sqrt(np.bincount(orders.items, orders.faded(6) / (orders.sizes + 3), orders.shape[1]) + 0.3)
        habits = np.column_stack([visits, lines, (recent / ever) ** 0.25])
        active = np.argsort(-np.sqrt(visits * lines * recent), kind="stable").astype(np.int32)
        self._tables = orders.lines, norms.astype(np.float32), habits, active
        self._pool = Pool(partial(_scratch, *orders.shape))

    def candidates(
        self,
        item: int,
        like: History,
        barred: np.ndarray,
        allowed: np.ndarray | None = None,
        repeats: bool = True,
        count: int = CANDIDATES,
    ) -> Described:
        """Return `count` users who are `allowed` and not `barred`, if there are so many.

        The item is `like` some weighted items: itself or, if it has no orders, those that stand in for it.
        """
        count, pairs = min(count, len(self.known)), len(kernels.PAIR_FEATURES)
        users, features = np.empty(count + 1, np.int32), np.empty((count, len(FEATURES)), np.float32)
        question = item, *like, barred, repeats and self.repeating, self.known if allowed is None else allowed
        with self._pool.lent() as scratch:
            found = kernels.describe_audience(*question, *self._tables, scratch, users, features)
        users, features = users[:found], features[:found]
        features[:, pairs : pairs + len(USER_FEATURES)] = self._users.take(users, 0)
        own = like.strengths @ self._items[like.items] / like.strengths.sum() if len(like.items) else self._items[item]
        features[:, pairs + len(USER_FEATURES) :] = own
        return users, features

    def top_k(self, item: int, like: History, k: int, barred: np.ndarray, allowed: np.ndarray, repeats: bool) -> Ranked:
        """Return the `k` likeliest candidates, and each one's chance of taking the item within the horizon."""
        users, features = self.candidates(item, like, barred, allowed, repeats, max(CANDIDATES, 4 * k))
        users, odds = best(users, self.reranker(features), min(k, len(allowed)))
        return users, np.exp(-np.logaddexp(np.float32(0), -odds))


def _user_features(orders: Orders) -> np.ndarray:
    faded, size = [orders.faded(each) * orders.strengths for each in HALF_LIVES], orders.shape[0]
    counts = [orders.by_user(each / orders.sizes) + 0.03 for each in faded]
    counts += [orders.by_user(each) + 0.1 for each in faded]
    starts, ages = np.flatnonzero(run_starts(orders.users)), np.zeros((2, size))
    ages[:, orders.users[starts]] = [each.reduceat(orders.ages, starts) for each in (np.minimum, np.maximum)]
    repeating = orders.by_user(orders.is_repeat) / (counts[-1] + 1)
    return np.column_stack([*np.log(counts), *np.log(ages + 0.05), repeating]).astype(np.float32)


def _scratch(users: int, items: int) -> kernels.Scratch:
    sums, size = np.zeros((users, kernels.SUMS), np.float32), max(users, items)
    return kernels.Scratch(sums, np.zeros(items, np.float32), np.zeros(size, np.int8), np.empty(size + 1, np.int32))
