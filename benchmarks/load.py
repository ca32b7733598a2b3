"""Load the service with wrk: its peak rate beside an empty endpoint's, its latency at half of that, a worker's memory.

It needs Linux and `apt install wrk`. Each request is for the next of up to 50,000 users, and no answer is cached.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple
from urllib.request import ProxyHandler, build_opener

from fastapi import FastAPI, Response
from harness import duration, print_machine, print_table
from service import HOST, Service, address, running, sample_users, serving

import lightcf
from lightcf.server import create_app
from lightcf.server.listener import HttpServer, listen

CONNECTIONS = 64
# wrk cannot hold a rate, so each connection waits for a random time between its requests.
SCRIPT = """
local requests, place = {}, 0
function init(args)
  for path in io.lines(args[1]) do requests[#requests + 1] = wrk.format("GET", path) end
  local wait = tonumber(args[2])
  if wait > 0 then delay = function() return math.floor(0.5 - wait * math.log(1 - math.random())) end end
end
function request() place = place % #requests + 1; return requests[place] end
function done(summary, latency)
  local e = summary.errors
  io.write(string.format("[%d, %d, %d, %d, %d]", summary.requests, summary.duration, latency:percentile(50),
    latency:percentile(99), e.connect + e.read + e.write + e.status + e.timeout))
end
"""


class Run(NamedTuple):
    rate: float
    median: float
    p99: float
    cpu: float  # the server's seconds for each request


def wrk(service: Service, paths: list[str], seconds: int, rate: float | None = None) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "script.lua")).write_text(SCRIPT)
        (listed := Path(folder, "paths")).write_text("\n".join(paths))
        wait = 1000 * CONNECTIONS / rate if rate else 0
        options = "-t1", f"-c{CONNECTIONS}", f"-d{seconds}", "-s", script, f"http://{HOST}:{service.port}"
        before = service.cpu_seconds()
        output = subprocess.check_output(["wrk", *options, "--", listed, str(wait)], text=True)
    count, *times, errors = json.loads(output.splitlines()[-1])
    if errors or not count:
        sys.exit(f"Requests failed:\n{output}")
    length, median, p99 = (each / 1e6 for each in times)
    return Run(count / length, median, p99, (service.cpu_seconds() - before) / count)


def serve_empty(model: Path, folder: str, kind: str) -> None:
    """An endpoint that does nothing, as the first route of the service or of a FastAPI application with no other."""
    app = FastAPI() if kind == "bare" else create_app(model, events=Path(folder, "events.sqlite"))

    @app.get("/empty")
    async def empty() -> Response:
        return Response(b"[]", media_type="application/json")

    app.router.routes.insert(0, app.router.routes.pop())
    with listen(HOST, 0) as listener:
        print(f"{HOST}:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
        HttpServer(app).run([listener])


def rates(model: Path, paths: list[str], folder: str, seconds: int, rounds: int) -> None:
    with ExitStack() as stack:
        service = stack.enter_context(serving(model, folder, 1))
        contenders = {"`/recommend`": (service, paths)}
        for name, kind in (("Empty endpoint of the service", "own"), ("Empty endpoint of bare FastAPI", "bare")):
            contenders[name] = stack.enter_context(running(__file__, model, "--empty", folder, kind)), ["/empty"]
        wrk(service, paths, 1)
        turns = [[wrk(*each, seconds) for each in contenders.values()] for _ in range(rounds)]
        peaks = [Run(*map(statistics.median, zip(*runs, strict=True))) for runs in zip(*turns, strict=True)]
        half = wrk(service, paths, seconds * rounds, peaks[0].rate / 2)
    ours = peaks[0]
    rows = [
        [name, f"{run.rate:,.0f}", f"{ours.rate / run.rate:.0%}", duration(run.cpu), f"{run.cpu / ours.cpu:.0%}"]
        for name, run in zip(contenders, peaks, strict=True)
    ]
    header = ["", "Requests/s", "`/recommend`'s share (target: 70%)", "CPU a request", "The share by CPU"]
    print_table(f"{model.name}: one worker, {CONNECTIONS} connections, median of {rounds} turns", header, rows)
    row = [f"{half.rate:,.0f}", f"{half.rate / ours.rate:.0%}", duration(half.median), duration(half.p99)]
    print_table("At half of the peak rate", ["Requests/s", "Of the peak", "Median", "p99 (target: 5 ms)"], [row])


def worker_megabytes(model: Path, paths: list[str], folder: str, seconds: int) -> tuple[float, float]:
    """After load on two workers: what the larger has to itself, and what the whole service takes."""
    with serving(model, folder, 2) as service:
        while len(workers := service.process.children()) < 2 or any(each.num_threads() < 2 for each in workers):
            time.sleep(0.1)
        for other in workers:  # each in turn answers alone, so both are ready
            other.suspend()
            try:
                build_opener(ProxyHandler({})).open(f"http://{HOST}:{service.port}/readyz").close()
                wrk(service, paths, seconds)
            finally:
                other.resume()
        return max(each.memory_full_info().uss for each in workers) / 1e6, service.megabytes()


def memory(model: Path, paths: list[str], folder: str, seconds: int) -> None:
    tiny = lightcf.fit(lightcf.sample_shop(dated=True), out=(file := Path(folder, "tiny.safetensors")), progress=False)
    idle, _ = worker_megabytes(file, [address(user) for user in tiny.data.users], folder, 1)
    (own, whole), size = worker_megabytes(model, paths, folder, seconds), model.stat().st_size / 1e6
    header = ["Model file", "Supervisor and workers", "A worker's own", "With a tiny model", "Added (target: 25%)"]
    row = [*(f"{each:,.1f} MB" for each in (size, whole, own, idle)), f"{(own - idle) / size:.0%}"]
    print_table("Memory with two workers", header, [row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a model file from `lightcf fit`")
    parser.add_argument("--seconds", type=int, default=5, help="of each turn")
    parser.add_argument("--rounds", type=int, default=3, help="turns of each contender; the median counts")
    parser.add_argument("--only", choices=["rates", "memory"])
    parser.add_argument("--empty", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.empty:
        return serve_empty(arguments.model, *arguments.empty)
    if not shutil.which("wrk"):
        sys.exit("This needs wrk: apt install wrk")

    print_machine("fastapi", "uvicorn")
    paths = [address(user) for user in sample_users(lightcf.load(arguments.model), 50_000)]
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only != "memory":
            rates(arguments.model, paths, folder, arguments.seconds, arguments.rounds)
        if arguments.only != "rates":
            memory(arguments.model, paths, folder, arguments.seconds)


if __name__ == "__main__":
    main()
