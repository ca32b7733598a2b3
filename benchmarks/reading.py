"""Time a large CSV with text ids and ISO times to events and a sparse matrix: lightcf against pandas."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from harness import Measured, cells, interleaved, isolated, print_machine, print_table, timed


def write_log(path: str, rows: int) -> Measured:
    """A log of one year in random order, with a user for each 20 rows, an item for each 100, and skewed activity."""
    import duckdb

    query = """
        SELECT printf('customer-%012x', hash(floor(pow(hash(row) / 2.0 ^ 64, 1.5) * $rows / 20)) >> 16) AS customer,
               'SKU-' || floor(pow(hash(row + $rows) / 2.0 ^ 64, 3) * $rows / 100)::BIGINT AS product,
               strftime(DATE '2024-01-01' + to_seconds(hash(row + 2 * $rows) % 31536000), '%Y-%m-%dT%H:%M:%S') AS time
        FROM range($rows) AS numbers(row)
    """
    duckdb.execute("SET enable_progress_bar = false")
    return timed(duckdb.sql(query, params={"rows": rows}).write_csv, path)


def lightcf_reader() -> Callable[[str], int]:
    from lightcf.data import read_dataset

    return lambda path: read_dataset(path).train.matrix.nnz


def pandas_reader(**options: object) -> Callable[[str], int]:
    import numpy as np
    import pandas as pd
    from scipy.sparse import coo_array

    def read(path: str) -> int:
        frame = pd.read_csv(path, **options)
        users, items = (pd.factorize(frame[name])[0] for name in ("customer", "product"))
        frame["time"] = pd.to_datetime(frame["time"], format="ISO8601")
        return coo_array((np.ones(len(frame), np.float32), (users, items))).tocsr().nnz

    return read


READERS = {
    "lightcf": lightcf_reader,
    "pandas, defaults": pandas_reader,
    # What it takes to leave ids such as 007 and NA as they are.
    "pandas, ids as text": partial(pandas_reader, dtype=str, keep_default_na=False),
    "pandas, Arrow's parser": partial(pandas_reader, engine="pyarrow"),
}


def measure(reader: str, path: Path, warm_up: Path) -> Measured:
    read = READERS[reader]()
    read(str(warm_up))  # imports, lazy ones too, stay outside the timing
    return timed(read, str(path))


def report(title: str, path: Path, warm_up: Path, readers: Iterable[str], rounds: int) -> None:
    results = interleaved({reader: partial(isolated, measure, reader, path, warm_up) for reader in readers}, rounds)
    ours = results["lightcf"]
    if any(measured.result != ours.result for measured in results.values()):
        sys.exit("The readers disagree on the number of pairs.")
    print_table(
        f"{title}: reading {ours.result:,} distinct pairs, median of {rounds} rounds",
        ["Code", "Time", "Ratio to lightcf", "Peak memory"],
        ([reader, *cells(measured, ours)] for reader, measured in results.items()),
    )


def report_growth(tenth: Path, whole: Path, warm_up: Path, rounds: int) -> None:
    logs = {"A tenth": tenth, "All": whole}
    results = interleaved(
        {name: partial(isolated, measure, "lightcf", path, warm_up) for name, path in logs.items()}, rounds
    )
    print_table(
        f"lightcf on ten times the rows, users and items, median of {rounds} rounds",
        ["Rows", "Time", "Ratio", "Peak memory"],
        ([name, *cells(measured, results["A tenth"])] for name, measured in results.items()),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="also time lightcf on these benchmark folders")
    parser.add_argument("--rows", type=int, default=10_000_000, help="of the generated log")
    parser.add_argument("--rounds", type=int, default=3, help="turns of each contender; the median counts")
    arguments = parser.parse_args()

    print_machine("duckdb", "pyarrow", "pandas")
    with tempfile.TemporaryDirectory() as scratch:
        log, tenth, small = (Path(scratch) / f"{name}.csv" for name in ("log", "tenth", "small"))
        isolated(write_log, str(small), 400_000)
        isolated(write_log, str(log), arguments.rows)
        isolated(write_log, str(tenth), arguments.rows // 10)
        report(
            f"A CSV of {arguments.rows:,} rows and {log.stat().st_size / 1e6:,.0f} MB",
            log,
            small,
            READERS,
            arguments.rounds,
        )
        report_growth(tenth, log, small, arguments.rounds)
        for folder in arguments.folders:
            report(folder.name, folder, small, ["lightcf"], arguments.rounds)


if __name__ == "__main__":
    main()
