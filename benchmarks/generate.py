"""Write a synthetic log with power-law degrees and tastes to learn, as train.parquet and test.parquet."""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ITEMS_PER_TASTE, TASTES_PER_USER = 300, 2
BY_TASTE = 0.7  # of a user's pairs; the others follow popularity alone
REPEATS, YEAR = 0.05, 365 * 86_400
TEST_USERS, TEST_SHARE = 10_000, 0.2


def distinct_pairs(users: int, items: int, pairs: int, rng: np.random.Generator) -> np.ndarray:
    """As user × items + item. A taste is a stretch of the catalogue, within which popularity also decides."""
    activity, appeal = (np.minimum(rng.pareto(tail, size) + 1, size / 100) for tail, size in ((2, users), (1.3, items)))
    cumulative, count = np.append(0, appeal.cumsum()), max(items // ITEMS_PER_TASTE, 1)
    edges = cumulative[np.arange(count + 1) * items // count]
    tastes, found = rng.integers(count, size=(users, TASTES_PER_USER)), np.empty(0, np.int64)
    while (missing := pairs - len(found)) > 0:
        who = np.arange(users).repeat(rng.multinomial(missing, activity / activity.sum()))
        taste, own = tastes[who, rng.integers(TASTES_PER_USER, size=missing)], rng.random(missing) < BY_TASTE
        places = rng.uniform(np.where(own, edges[taste], 0), np.where(own, edges[taste + 1], edges[-1]))
        drawn = who * items + np.minimum(cumulative.searchsorted(places, "right"), items) - 1
        found = np.sort(np.concatenate([found, drawn]))
        found = found[np.append(True, found[1:] != found[:-1])]
        if missing < pairs / 1000:
            break
    return found


def generate(folder: Path, users: int, items: int, pairs: int, seed: int = 0, events: bool = False) -> None:
    rng = np.random.default_rng(seed)
    who, what = np.divmod(distinct_pairs(users, items, pairs, rng), items)
    if events:  # some pairs give way to repeats of their neighbours
        source = np.arange(len(who)) - (rng.random(len(who)) < REPEATS)
        who, what = who[source], what[source]
    tested = (who < min(TEST_USERS, users // 4)) & (rng.random(len(who)) < TEST_SHARE)
    names = rng.permutation(items)  # so that neighbours in taste are not neighbours in memory
    folder.mkdir(parents=True, exist_ok=True)
    for name, kept in (("train", ~tested), ("test", tested)):
        columns = {"user": who[kept], "item": names[what[kept]]}
        if events:
            columns["time"] = (1_700_000_000 + rng.integers(YEAR, size=np.count_nonzero(kept))).astype("datetime64[s]")
        pq.write_table(pa.table(columns), folder / f"{name}.parquet")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    for name, default in (("users", 1_000_000), ("items", 300_000), ("pairs", 42_000_000), ("seed", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--events", action="store_true", help="give the rows times, and make some of them repeats")
    generate(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
