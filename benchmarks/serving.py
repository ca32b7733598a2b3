"""Time an HTTP recommendation beside an empty endpoint and the Python call, or soak the server while models swap."""

import argparse
import json
import multiprocessing
import shutil
import socket
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import cycle
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import psutil
from fastapi import Response
from harness import Measured, duration, interleaved, print_machine, print_table, timed

import lightcf
from lightcf.server import create_app
from lightcf.server.listener import HttpServer, listen

K = 20
HOST = "127.0.0.1"


def run_server(model: Path, listener: socket.socket) -> None:
    app = create_app(model)

    @app.get("/empty")
    async def empty() -> Response:
        return Response(b"[]", media_type="application/json")

    app.router.routes.insert(0, app.router.routes.pop())  # so that it is found no later than /recommend
    HttpServer(app).run([listener])


@contextmanager
def server(model: Path) -> Iterator[tuple[int, psutil.Process]]:
    """The port and the process of a server that is ready."""
    with listen(HOST, 0) as listener:
        port = listener.getsockname()[1]
        process = multiprocessing.get_context("spawn").Process(target=run_server, args=(model, listener), daemon=True)
        process.start()
    try:
        health(port)
        yield port, psutil.Process(process.pid)
    finally:
        process.terminate()
        process.join()


def connect(port: int) -> closing[HTTPConnection]:
    return closing(HTTPConnection(HOST, port, timeout=60))


def get(connection: HTTPConnection, path: str) -> bytes:
    connection.request("GET", path)
    response = connection.getresponse()
    body = response.read()
    if response.status != 200:
        raise HTTPException(f"status {response.status}")
    return body


def health(port: int) -> dict:
    with connect(port) as connection:
        return json.loads(get(connection, "/health"))


def sample_users(model: lightcf.Recommender, count: int) -> list[str]:
    return model.data.users.take(np.random.default_rng(0).choice(np.flatnonzero(model.personal), count)).to_pylist()


def address(user: str) -> str:
    return f"/recommend?{urlencode({'user': user, 'k': K})}"


def latency(path: Path, rounds: int) -> None:
    model = lightcf.load(path)
    users = sample_users(model, rounds)
    names, addresses = iter(users), iter([address(user) for user in users])
    with server(path) as (port, _), connect(port) as connection:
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


def keep_asking(port: int, users: list[str], until: float) -> tuple[list[float], Counter[str]]:
    """One client's waiting times and failures."""
    waits, failures = [], Counter[str]()
    with connect(port) as connection:
        for user in cycle(users):
            if time.monotonic() > until:
                break
            try:
                seconds, _, body = timed(get, connection, address(user))
                if {row["user"] for row in json.loads(body)} != {user}:
                    raise ValueError("a wrong answer")
                waits.append(seconds)
            except (OSError, HTTPException, ValueError) as error:
                failures[repr(error)] += 1
                connection.close()
    return waits, failures


def soak(path: Path, clients: int, seconds: float, swaps: int) -> None:
    users, rows = sample_users(lightcf.load(path), 100 * clients), []
    with tempfile.TemporaryDirectory() as folder:
        live, draft = shutil.copy(path, folder), Path(folder, "draft")
        with server(live) as (port, process), ThreadPoolExecutor(clients) as pool:
            start = time.monotonic()
            asking = [pool.submit(keep_asking, port, users[n::clients], start + seconds) for n in range(clients)]
            for period in range(swaps + 1):
                if period:
                    shutil.copy(path, draft).replace(live)
                time.sleep(max(0, start + seconds * (period + 1) / (swaps + 1) - time.monotonic()))
                reloads, megabytes = health(port)["reloads"], process.memory_info().rss / 1e6
                rows.append([f"{time.monotonic() - start:.0f} s", str(reloads), f"{megabytes:,.0f} MB"])
            waits, failures = zip(*(client.result() for client in asking), strict=True)
    waits, failures = np.concatenate(waits), sum(failures, Counter())
    print_table(f"{path.name}: {clients} clients, {swaps} swaps", ["Time", "Swaps done", "Server memory (RSS)"], rows)
    print(f"\n{len(waits):,} answered, {failures.total():,} failed.")
    if failures or reloads != swaps:
        sys.exit(f"Failures: {dict(failures)}. Swaps done: {reloads} of {swaps}.")
    print(
        "Waits: median {}, 99th percentile {}, longest {}.".format(*map(duration, np.percentile(waits, [50, 99, 100])))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a model file from `lightcf fit`")
    parser.add_argument("--rounds", type=int, default=5000, help="turns of each contender; the median counts")
    parser.add_argument("--soak", action="store_true", help="run many clients while the model is replaced")
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--swaps", type=int, default=10)
    arguments = parser.parse_args()

    print_machine("fastapi", "uvicorn")
    if arguments.soak:
        soak(arguments.model, arguments.clients, arguments.seconds, arguments.swaps)
    else:
        latency(arguments.model, arguments.rounds)


if __name__ == "__main__":
    main()
