"""Time a large CSV with text ids to a sparse matrix: lightcf against pandas, each in a process of its own.

python benchmarks/reading.py [--rows N] [--folder BENCHMARK_FOLDER]
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from pathlib import Path


def write_log(path: str, rows: int) -> None:
    """A log in random order, with a user for each 20 rows, an item for each 100, and skewed activity."""
    import duckdb

    query = """
        SELECT printf('customer-%012x', hash(floor(pow(hash(row) / 2.0 ^ 64, 1.5) * $rows / 20)) >> 16) AS customer,
               'SKU-' || floor(pow(hash(row + $rows) / 2.0 ^ 64, 3) * $rows / 100)::BIGINT AS product
        FROM range($rows) AS numbers(row)
    """
    duckdb.sql(query, params={"rows": rows}).write_csv(path)


def lightcf_reader() -> Callable[[str], int]:
    from lightcf.data import read_dataset

    return lambda path: len(read_dataset(path).train)


def pandas_reader(**options: object) -> Callable[[str], int]:
    import numpy as np
    import pandas as pd
    from scipy.sparse import coo_array

    def read(path: str) -> int:
        frame = pd.read_csv(path, **options)
        users, items = (pd.factorize(frame[name])[0] for name in ("customer", "product"))
        return coo_array((np.ones(len(frame), np.float32), (users, items))).tocsr().nnz

    return read


READERS = {
    "lightcf": lightcf_reader,
    "pandas, defaults": pandas_reader,
    # What it takes to leave ids such as 007 and NA as they are.
    "pandas, ids as text": partial(pandas_reader, dtype=str, keep_default_na=False),
}


def measure(reader: str, path: str) -> None:
    read = READERS[reader]()  # Imports stay outside the timing.
    start = time.perf_counter()
    pairs = read(path)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"pairs": pairs, "seconds": seconds, "megabytes": peak / 1e6}))


def run(reader: str, path: str, repeats: int) -> dict[str, float]:
    command = [sys.executable, __file__, "--measure", reader, path]
    best = min((json.loads(subprocess.check_output(command)) for _ in range(repeats)), key=itemgetter("seconds"))
    print(f"{reader:20} {best['seconds']:6.2f} s {best['megabytes']:7,.0f} MB {best['pairs']:12,} pairs")
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="the fastest run counts")
    parser.add_argument("--folder", help="also time this benchmark folder")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    parser.add_argument("--write", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        return measure(*arguments.measure)
    if arguments.write:
        return write_log(arguments.write, arguments.rows)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "log.csv"
        # In another process, because a child inherits its parent's peak memory.
        subprocess.check_call([sys.executable, __file__, "--write", path, "--rows", str(arguments.rows)])
        print(f"{arguments.rows:,} rows, {path.stat().st_size / 1e6:,.0f} MB")
        results = {reader: run(reader, str(path), arguments.repeats) for reader in READERS}
    ours = results.pop("lightcf")
    for reader, theirs in results.items():
        if ours["pairs"] != theirs["pairs"]:
            sys.exit("The readers disagree on the number of pairs.")
        speed, memory = theirs["seconds"] / ours["seconds"], ours["megabytes"] / theirs["megabytes"]
        print(f"Against {reader}: {speed:.1f}× the speed, in {memory:.0%} of the memory")
    if arguments.folder:
        print(arguments.folder)
        run("lightcf", arguments.folder, arguments.repeats)


if __name__ == "__main__":
    main()
