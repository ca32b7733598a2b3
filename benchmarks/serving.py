"""Time one client's HTTP recommendation beside an empty endpoint and the Python call."""

import argparse
import json
import sys
import tempfile
from contextlib import closing
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path

from harness import Measured, interleaved, print_machine, print_table, timed
from service import HOST, address, running, sample_users

import lightcf

K = 20


def get(connection: HTTPConnection, path: str) -> bytes:
    connection.request("GET", path)
    return connection.getresponse().read()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a model file from `lightcf fit`")
    parser.add_argument("--rounds", type=int, default=5000, help="turns of each contender; the median counts")
    arguments = parser.parse_args()

    print_machine("fastapi", "uvicorn")
    path, rounds, model = arguments.model, arguments.rounds, lightcf.load(arguments.model)
    users = sample_users(model, rounds)
    names, addresses = cycle(users), cycle([address(user, K) for user in users])
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Path(__file__).with_name("load.py"), path, "--empty", folder, "own") as service,
        closing(HTTPConnection(HOST, service.port, timeout=60)) as connection,
    ):
        model.recommend(users[0])
        turns = {
            "Python call": lambda: timed(lambda: model.recommend(next(names), k=K)),
            "Empty endpoint": lambda: timed(get, connection, "/empty"),
            "HTTP recommend": lambda: timed(get, connection, next(addresses)),
        }
        results = interleaved(turns, rounds)
    call, empty, http = results.values()
    if json.loads(http.result) != call.result.to_pylist():
        sys.exit("The server and the Python call disagree on the list.")
    results["Target: empty + 1.2 × call"] = Measured(empty.seconds + 1.2 * call.seconds)
    rows = [[name, f"{measured.seconds * 1e6:,.0f} µs"] for name, measured in results.items()]
    rows.append(["(HTTP − empty) / call", f"{(http.seconds - empty.seconds) / call.seconds:.2f}×"])
    print_table(f"{path.name}: the top {K} for one user, median of {rounds:,} turns", ["Work", "Time"], rows)


if __name__ == "__main__":
    main()
