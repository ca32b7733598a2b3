"""Baskets and audiences on logs with times: their accuracy on a later window beside simple rivals, and their speed."""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from harness import duration, interleaved, print_machine, print_table, timed
from scipy.sparse import csr_array

import lightcf
from lightcf.fitting.shop import learn_shop
from lightcf.scorers.shop.audience import FEWEST_REPEATS
from lightcf.scorers.shop.orders import Orders

K, AUDIENCE, MOST_GIVEN, MOST_CASES = 10, 100, 3, 4000
HALF_LIVES = 1 / 4, 1, 4, np.inf  # in horizons; a rival gets the one that does best on the judged window itself

type Case = tuple[np.ndarray, np.ndarray]


def carts(future: lightcf.Interactions) -> list[Case]:
    """Each later order as a cart of up to half its items, and the rest."""
    orders, rng = Orders.of(future), np.random.default_rng(0)
    whole = [rng.permutation(items) for items in np.split(orders.items, orders.starts[1:-1]) if len(items) > 1]
    chosen = (whole[place] for place in rng.permutation(len(whole))[:MOST_CASES])
    return [tuple(np.split(items, [min(MOST_GIVEN, len(items) // 2)])) for items in chosen]


def ndcg(lists: Iterator[np.ndarray], cases: list[Case]) -> float:
    gains = 1 / np.log2(np.arange(K) + 2)
    pairs = zip(lists, cases, strict=True)
    return np.mean([gains[np.isin(items, rest)].sum() / gains[: len(rest)].sum() for items, (_, rest) in pairs])


def bought_together(orders: Orders, half_life: float, cases: list[Case]) -> Iterator[np.ndarray]:
    """The items that are in the largest share of the orders that hold each item of the cart."""
    shape = len(orders.starts), orders.shape[1]
    lines = csr_array((np.sqrt(orders.faded(half_life)), (orders.numbers, orders.items)), shape)
    pairs = (lines.T @ lines).tocsr()
    counts = pairs.diagonal()
    for cart, _ in cases:
        scores = 1 / (counts[cart] + 1) @ pairs[cart] + 1e-9 * counts
        scores[cart] = -1
        best = np.argpartition(-scores, K)[:K]
        yield best[np.argsort(-scores[best])]


def basket_row(models: list[lightcf.Recommender], future: lightcf.Interactions) -> list[str]:
    past, cases = models[0].data, carts(future)
    asked = {number: past.items.take(cart) for number, (cart, _) in enumerate(cases)}
    rival = max(ndcg(bought_together(Orders.of(past), each, cases), cases) for each in HALF_LIVES)
    ours = [ndcg(past.items.rows(model.basket(baskets=asked)["item"]).reshape(-1, K), cases) for model in models]
    return [f"{len(cases):,}", *(f"{each:.4f}" for each in (rival, *ours))]


def audience_rows(models: list[lightcf.Recommender], future: lightcf.Interactions) -> Iterator[list[str]]:
    """How many of an item's top users go on to take it: over all items that anyone does, and the top tenth of those."""
    past, orders = models[0].data, Orders.of(models[0].data)
    wanted = future.aligned(past.users, past.items).matrix.T.tocsr().astype(bool)
    items = np.random.default_rng(0).permutation(np.flatnonzero(np.diff(wanted.indptr)))[:MOST_CASES]
    wanted, repeats = wanted[items], orders.is_repeat.mean() >= FEWEST_REPEATS

    def hits(users: np.ndarray) -> np.ndarray:
        return wanted[np.arange(len(items))[:, None], users].toarray().sum(1)

    def rival(half_life: float, own_weight: float, activity: np.ndarray) -> np.ndarray:
        """The item's buyers first, by their faded purchases, or last if `own_weight` is negative. Then `activity`."""
        own = csr_array((orders.faded(half_life).astype(float), (orders.items, orders.users)), orders.shape[::-1])
        scores = (own_weight * (row + (row > 0)) + 1e-9 * activity for row in (own[each].toarray() for each in items))
        return hits(np.array([np.argpartition(-each, AUDIENCE)[:AUDIENCE] for each in scores]))

    activities = [orders.by_user(orders.faded(each) / size) for each in HALF_LIVES for size in (1, orders.sizes)]
    activities = [each.astype(float) / each.max() for each in activities]
    chance = np.random.default_rng(0).random(len(past.users))
    columns = [[rival(np.inf, 0 if repeats else -1, each) for each in activities]]
    if repeats:
        columns.append([rival(each, 1, chance) for each in HALF_LIVES])
        columns.append([rival(each, 1, activity) for each in HALF_LIVES for activity in activities[2::2]])
    else:
        columns += [[np.zeros(len(items))], columns[0]]
    tables = [model.audience(past.items.take(items), k=AUDIENCE) for model in models]
    columns += [[hits(past.users.rows(each["user"]).reshape(-1, AUDIENCE))] for each in tables]
    columns.append([tables[-1]["score"].to_numpy().reshape(-1, AUDIENCE).sum(1)])
    trend = orders.feature("trend_2")[items]
    for name, kept in ("all", trend > -np.inf), ("popular", trend >= np.quantile(trend, 0.9)):
        means = [max(each[kept].mean() for each in column) for column in columns]
        yield [f"{kept.sum():,} {name}", *(f"{each:.3f}" for each in means)]


def speed_row(model: lightcf.Recommender, future: lightcf.Interactions) -> list[str]:
    ids = model.data.items
    asked, items = [ids.take(cart).to_pylist() for cart, _ in carts(future)[:500]], ids.text[:2000]
    jobs = {
        "learning": lambda: learn_shop(model.data, model.scorer.signals.clock[1], 0),
        "first": lambda: lightcf.Recommender(model.data, model.scorer).basket(asked[0]),
        "basket": lambda: [model.basket(cart) for cart in asked],
        "audiences": lambda: model.audience(pa.array(items)),
    }
    took = interleaved({name: partial(timed, job) for name, job in jobs.items()}, 3)
    learning, first, basket, audiences = (each.seconds for each in took.values())
    share = f"{learning / (model.train_seconds - learning):.0%}"
    return [f"{duration(learning)} (+{share})", *map(duration, (first, basket / len(asked), audiences / len(items)))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+")
    parser.add_argument("--cut", type=float, default=0.9, help="the quantile of the times at which the past ends")
    arguments = parser.parse_args()
    print_machine("torch")
    lightcf.fit(lightcf.sample_shop(dated=True), progress=False)  # loads the kernels
    baskets, audiences, speeds = [], [], []
    for log in arguments.logs:
        data, name = lightcf.read(log), Path(log).parent.name
        times = data.events.times
        start, end = np.quantile(times, [arguments.cut, min(arguments.cut + 0.1, 1)])
        models = [lightcf.fit(data.where(times < start), each, progress=False) for each in ("popularity", None)]
        future = data.where((times >= start) & (times <= end)).aligned(data.users, models[0].data.items)
        baskets.append([name, *basket_row(models, future)])
        audiences += [[name, *row] for row in audience_rows(models, future)]
        speeds.append([name, *speed_row(models[1], future)])
    ours = "Fixed weights", "Learned"
    print_table(f"Baskets: NDCG@{K}", ["Log", "Carts", "Bought together", *ours], baskets)
    rivals = "Most active", "Past buyers", "Both"
    print_table(f"Audiences: buyers among {AUDIENCE} users", ["Log", "Items", *rivals, *ours, "Predicted"], audiences)
    print_table("Speed", ["Log", "Learning", "First answer", "One basket", "An audience, of many"], speeds)


if __name__ == "__main__":
    main()
