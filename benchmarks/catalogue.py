"""Time reading and encoding a large made-up catalogue, adding items to it, and lists from the model."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from harness import duration, isolated, print_machine, print_table, run_command, timed

import lightcf

WORDS, ITEMS_PER_BRAND, CATEGORIES, ADDED, USERS, EVENTS = 50_000, 50, 500, 1000, 50_000, 1_000_000


def products(first: int, count: int, brands: int) -> pa.Table:
    """Item n has the brand n % `brands`. Half of its words are typical of that brand's category."""
    rng, ids = np.random.default_rng(first), np.arange(first, first + count)
    brand = ids % brands

    def named(prefix: str, numbers: np.ndarray) -> pa.Array:
        return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")

    def text(length: int, prefix: str, separator: str) -> pa.Array:
        ranks = (WORDS ** rng.random((count, length))).astype(int)
        words = (ranks + (rng.random(ranks.shape) < 0.5) * 97 * (brand % CATEGORIES)[:, None]) % WORDS
        return pc.binary_join(
            pa.ListArray.from_arrays(np.arange(count + 1) * length, named(prefix, words.ravel())), separator
        )

    columns = {"item": ids, "title": text(8, "w", " "), "description": text(30, "w", " "), "tags": text(3, "t", "|")}
    columns |= {"brand": named("b", brand), "category": named("c", brand % CATEGORIES)}
    return pa.table(columns | {"price": rng.lognormal(3, 1, count).round(2)})


def write(folder: Path, items: int, sold: int):
    """Each user keeps to two brands, among the first `sold` items."""
    rng, brands = np.random.default_rng(0), sold // ITEMS_PER_BRAND
    users = rng.integers(USERS, size=EVENTS)
    taken = rng.integers(brands, size=(USERS, 2))[users, rng.integers(2, size=EVENTS)]
    log = {"user": users, "item": taken + brands * rng.integers(ITEMS_PER_BRAND, size=EVENTS)}
    times = (1_700_000_000 + rng.integers(365 * 86_400, size=EVENTS)).astype("datetime64[s]")
    pq.write_table(pa.table(log | {"time": times}), folder / "log.parquet")
    pyarrow.csv.write_csv(products(0, items, brands), folder / "items.csv")
    pyarrow.csv.write_csv(products(items, ADDED, brands), folder / "added.csv")


def written(*arguments):
    return timed(write, *arguments)


def one_list(path: Path) -> float:
    model = lightcf.load(path)
    return float(np.median([timed(model.recommend, str(user)).seconds for user in range(300)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--sold", type=int, default=100_000, help="how many of the items are in the log")
    arguments = parser.parse_args()
    print_machine("pyarrow")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        isolated(written, folder, arguments.items, arguments.sold)
        log, items, added = (folder / each for each in ("log.parquet", "items.csv", "added.csv"))
        bare, listed, grown, whole = (folder / f"{each}.safetensors" for each in range(4))
        commands = {
            "`fit`, with no catalogue": ["fit", log, "--out", bare],
            "`update --items`: read, learn, encode and save": ["update", bare, "--items", items, "--out", listed],
            f"`update --items` with {ADDED:,} more": ["update", listed, "--items", added, "--out", grown],
            "`fit --items`": ["fit", log, "--items", items, "--out", whole],
        }
        rows = []
        for label, command in commands.items():
            run = run_command(sys.executable, "-m", "lightcf", *command)
            rows.append(
                [
                    label,
                    duration(run.seconds),
                    f"{run.megabytes:,.0f} MB",
                    f"{command[-1].stat().st_size / 1e6:,.0f} MB",
                ]
            )
        for row, command in zip(rows, commands.values(), strict=True):  # last, or the commands would inherit its memory
            row.append(duration(one_list(command[-1])))
        title = f"{arguments.items:,} items in {items.stat().st_size / 1e6:,.0f} MB, {arguments.sold:,} of them sold"
        print_table(title, ["Command", "Time", "Peak memory", "Model file", "One list"], rows)


if __name__ == "__main__":
    main()
