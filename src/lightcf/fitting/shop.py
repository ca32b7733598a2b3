"""Learning how to order baskets and audiences, from what followed earlier moments of a log."""

from collections.abc import Callable, Iterator

import numpy as np

from lightcf.data import Interactions
from lightcf.fitting.reranking import Examples, logistic_loss, train_reranker, untrained
from lightcf.kernels.threads import WORK_PER_THREAD, parallel_for
from lightcf.scorers.query import History
from lightcf.scorers.reranker import Reranker
from lightcf.scorers.shop import audience, baskets
from lightcf.scorers.shop.base import UNITS, linear
from lightcf.scorers.shop.orders import Orders

WINDOWS, RATE, FEWEST_HITS = 4, 0.02, 200
CARTS_PER_WINDOW, LARGEST_CART, CARTS_PER_STEP, BASKET_STEPS = 750, 5, 64, 250
ITEMS_PER_WINDOW, USERS_PER_STEP, AUDIENCE_STEPS = 300, 2048, 150
ODDS = 1 / 7  # of a hit, among the users of a step
MISSES_KEPT = 8  # one in so many

type Rows = tuple[np.ndarray, np.ndarray]  # candidates' features, and what a hit on each weighs


def learn_shop(data: Interactions, horizon: float, seed: int) -> dict[str, Reranker]:
    """The re-rankers for "baskets" and for "audiences" within the `horizon`, where the log has enough to teach them."""
    orders, rng = Orders.of(data), np.random.default_rng(seed)
    learned = {"baskets": _learn_baskets(orders, rng), "audiences": _learn_audiences(orders.within(horizon), rng)}
    return {name: reranker for name, reranker in learned.items() if reranker is not None}


def _learn_baskets(orders: Orders, rng: np.random.Generator) -> Reranker | None:
    cases = [each for past, later in _windows(orders) for each in _carts(past, later, rng) if each[1].any()]
    if len(cases) < FEWEST_HITS:
        return None
    features = np.zeros((len(cases), baskets.CANDIDATES, len(baskets.FEATURES)), np.float32)
    hits, sizes = np.zeros(features.shape[:2], np.float32), np.array([len(own) for _, own in cases])
    present = np.arange(baskets.CANDIDATES) < sizes[:, None]
    features[present], hits[present] = map(np.concatenate, zip(*cases, strict=True))

    def draw() -> Examples:
        rows = rng.integers(len(cases), size=CARTS_PER_STEP)
        return features[rows], [(present[rows], hits[rows])]

    start, scale = (
        untrained(linear(baskets.USUAL, baskets.FEATURES).direct, UNITS, rng),
        _scale(features[::8][present[::8]]),
    )
    return train_reranker(start, draw, min(BASKET_STEPS, len(cases) // 6), RATE, 5 / len(cases), scale)


def _carts(past: Orders, later: Orders, rng: np.random.Generator) -> list[Rows]:
    """Some of the `later` orders, each divided at random into a cart and the items that it lacks."""
    scorer, known, cases = baskets.Baskets(past), np.diff(past.item_starts) > 0, []
    for order in rng.permutation(np.flatnonzero(np.bincount(later.numbers, known[later.items]) > 1))[:CARTS_PER_WINDOW]:
        items = later.items[later.starts[order] : later.starts[order + 1]]
        items = rng.permutation(items[known[items]])
        cases.append(np.split(items, [rng.integers(min(len(items) // 2, LARGEST_CART)) + 1]))

    def describe(case: int) -> Rows:
        cart, wanted = cases[case]
        items, features = scorer.candidates(History(cart, np.ones(len(cart), np.float32)), cart, known)
        # A list has room for only a part of a large order.
        return features, np.isin(items, wanted, kind="table") / np.float32(max(len(wanted) / 10, 1) ** 0.5)

    return _each(describe, len(cases))


def _learn_audiences(orders: Orders, rng: np.random.Generator) -> Reranker | None:
    cases = [each for past, later in _windows(orders) for each in _buyers(past, later, rng)]
    if sum(np.count_nonzero(own) for _, own in cases) < FEWEST_HITS:
        return None
    features, hits = map(np.concatenate, zip(*cases, strict=True))
    if hits.all():
        return None
    # The constant, which comes last, takes the means, so that the scores stay log odds.
    mean, spread = _scale(features[:, :-1])
    mean, spread = np.append(mean, np.float32(0)), np.append(spread, np.float32(1))
    features, kinds = (features - mean) / spread, (np.flatnonzero(hits), np.flatnonzero(~hits))
    count = round(USERS_PER_STEP * ODDS / (1 + ODDS))
    targets = (np.arange(USERS_PER_STEP) < count).astype(np.float32)[:, None]

    def draw() -> Examples:
        rows = np.append(rng.choice(kinds[0], count), rng.choice(kinds[1], USERS_PER_STEP - count))
        return features[rows, None], [(np.ones(targets.shape, bool), targets)]

    direct = linear(audience.USUAL, audience.FEATURES).direct * spread
    direct[-1] = np.log(ODDS)
    steps, decay = min(AUDIENCE_STEPS, len(kinds[0]) // 4), max(1e-3, 1 / len(kinds[0]))
    trained = train_reranker(untrained(direct, UNITS, rng), draw, steps, RATE, decay, objective=logistic_loss)
    trained = trained.on(-mean / spread, 1 / spread)
    trained.direct[-1] += np.log(len(kinds[0]) / (len(kinds[1]) * MISSES_KEPT) / ODDS) - trained.direct @ mean
    return trained


def _buyers(past: Orders, later: Orders, rng: np.random.Generator) -> list[Rows]:
    """For some items, the candidates who took them `later`, and a share of the others. The draw does not look ahead."""
    scorer, known = audience.Audiences(past), np.flatnonzero(np.diff(past.item_starts)).astype(np.int32)
    merits = past.feature("trend_2")[known] / 2 + rng.gumbel(size=len(known))
    items = known[np.argsort(-merits)[:ITEMS_PER_WINDOW]]
    kept = rng.integers(MISSES_KEPT, size=(len(items), audience.CANDIDATES)) == 0

    def describe(case: int) -> Rows:
        item = int(items[case])
        users, features = scorer.candidates(item, History(items[case : case + 1], np.ones(1, np.float32)), items[:0])
        hits = np.isin(users, later.users[later.by_item[later.item_starts[item] : later.item_starts[item + 1]]])
        rows = hits | kept[case, : len(hits)]
        return features[rows], hits[rows]

    return _each(describe, len(items))


def _windows(orders: Orders) -> Iterator[tuple[Orders, Orders]]:
    """The lines until each of some moments a horizon apart, and those of the horizon after it."""
    for moment in orders.now - orders.horizon * np.arange(1, WINDOWS + 1):
        if (orders.times <= moment).any():
            yield orders.between(-np.inf, moment), orders.between(moment, moment + orders.horizon)


def _each(describe: Callable[[int], Rows], count: int) -> list[Rows]:
    parts: dict[int, list[Rows]] = {}

    def run(start: int, stop: int) -> None:
        parts[start] = [describe(case) for case in range(start, stop)]

    parallel_for(run, count, work=count * WORK_PER_THREAD // 16)
    return [rows for start in sorted(parts) for rows in parts[start]]


def _scale(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return features.mean(0, np.float64).astype(np.float32), (features.std(0, np.float64) + 0.05).astype(np.float32)
