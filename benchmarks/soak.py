"""Many clients ask and post events while the model is swapped and a worker is killed. Then the disk fills, and all die.

Every answer is compared with the Python call on the model that it names. It needs Linux.
"""

import argparse
import asyncio
import json
import random
import shutil
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing, suppress
from hashlib import file_digest
from pathlib import Path

import numpy as np
import psutil
from harness import duration, print_machine, print_table
from pydantic_core import to_json
from service import HOST, K, Service, address, sample_users, serving

import lightcf
from lightcf.data.store import EventStore

USERS_EACH = 20
EVENT_SHARE = 0.05  # of the requests


class Soak:
    """Each user belongs to one client, so the events that their next list must follow from are known."""

    def __init__(self, model: lightcf.Recommender) -> None:
        self.items, self.events = list(model.data.items), defaultdict[str, list[dict]](list)
        self.answers = Counter[tuple[str, str, int, int]]()  # model, user, number of events, hash of the body
        self.failures, self.waits, self.is_on = Counter[str](), list[float](), True

    async def request(self, streams: list, port: int, path: str, body: bytes = b"") -> tuple[str, bytes]:
        """Ask until it works. An event has a time, so sending it again is safe."""
        while self.is_on or not body:
            try:
                streams[:] = streams or await asyncio.open_connection(HOST, port)
                head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: {HOST}\r\nContent-Length: {len(body)}"
                streams[1].write(f"{head}\r\n\r\n".encode() + body)
                first, *lines = (await streams[0].readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                headers = dict(line.split(": ", 1) for line in lines)
                content = await streams[0].readexactly(int(headers["content-length"]))
                if first.split()[1] == "200":
                    return headers["lightcf-model"], content
                self.failures[first] += 1
            except OSError, asyncio.IncompleteReadError:
                self.failures["broken connection"] += 1
                if not self.is_on:
                    break
                streams and streams.pop().close()
                streams.clear()
            await asyncio.sleep(0.05)
        raise ConnectionError

    async def ask(self, streams: list, port: int, user: str) -> None:
        start = time.perf_counter()
        model, body = await self.request(streams, port, address(user))
        self.waits.append(time.perf_counter() - start)
        self.answers[model, user, len(self.events[user]), hash(body)] += 1

    async def client(self, port: int, users: list[str]) -> None:
        streams: list = []
        with suppress(ConnectionError):
            while self.is_on:
                user = random.choice(users)
                if random.random() < EVENT_SHARE:
                    event = {"item": random.choice(self.items), "time": time.time()}
                    await self.request(streams, port, "/events", json.dumps(event | {"user": user}).encode())
                    self.events[user].append(event)
                await self.ask(streams, port, user)
        streams and streams[1].close()

    def wrong(self, models: dict[str, lightcf.Recommender]) -> int:
        def expected(model: str, user: str, events: int) -> int:
            rows = models[model].recommend([user], history=self.events[user][:events] or None, k=K, warn=False)
            return hash(to_json(rows.to_pylist()))

        return sum(count for (*asked, body), count in self.answers.items() if expected(*asked) != body)

    def lost(self, path: Path) -> int:
        with closing(EventStore(path)) as store:
            kept = set(zip(*store.columns()[:3], strict=True))
        return sum((user, *each.values()) not in kept for user, own in self.events.items() for each in own)


async def run(soak: Soak, service: Service, users: list[str], files: list[Path], options: argparse.Namespace) -> bool:
    """Return whether every swap happened, and the only failures were the killed worker's connections."""
    live, *sources = files
    await soak.request(streams := [], service.port, "/health")
    tasks = [
        asyncio.create_task(soak.client(service.port, users[n :: options.clients])) for n in range(options.clients)
    ]
    start, rows = time.monotonic(), []
    for period in range(options.swaps + 1):
        if period:
            (await asyncio.to_thread(shutil.copy, sources[period % 2], live.with_name("draft"))).replace(live)
        if period == (options.swaps + 1) // 2:
            service.process.children()[0].kill()
        await asyncio.sleep(start + options.seconds * (period + 1) / (options.swaps + 1) - time.monotonic())
        while True:  # on a slow machine, a swap must not overtake the last
            streams.pop().close()
            reloads = json.loads((await soak.request(streams := [], service.port, "/health"))[1])["reloads"]
            if reloads >= period or time.monotonic() > start + 5 * options.seconds:
                break
            await asyncio.sleep(0.2)
        rows.append([f"{time.monotonic() - start:.0f} s", str(reloads), f"{service.megabytes():,.0f} MB"])
    streams.pop().close()
    print_table(f"{options.clients} clients, {options.workers} workers", ["Time", "Swaps", "Memory (PSS)"], rows)
    waits = map(duration, np.percentile(soak.waits, [50, 99, 100]))
    print("\nWaits: median {}, p99 {}, longest {}.".format(*waits), f"Retried: {dict(soak.failures)}.")
    is_sound = reloads == options.swaps and soak.failures.keys() <= {"broken connection"}

    for size in (1, psutil.RLIM_INFINITY):  # as on a full disk, no file can grow
        soak.failures.clear()
        for worker in service.process.children():
            worker.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))
        await asyncio.sleep(1)
        print(f"With {'no room' if size == 1 else 'room again'}, retried: {dict(soak.failures)}.")
    for process in service.family:
        process.kill()
    soak.is_on = False
    await asyncio.gather(*tasks)
    return is_sound


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a model file from `lightcf fit`")
    parser.add_argument("--other", type=Path, help="the model to swap with; by default, the first after one more epoch")
    for name, default in {"clients": 64, "seconds": 60, "swaps": 10, "workers": 2}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()

    print_machine("fastapi", "uvicorn")
    with tempfile.TemporaryDirectory() as folder:
        live, other = Path(shutil.copy(options.model, Path(folder, "live"))), options.other or Path(folder, "other")
        first = lightcf.load(live)
        if not options.other:
            lightcf.update(first, epochs=1, out=other, progress=False)
        models = {}
        for path in (options.model, other):
            with path.open("rb") as file:
                models[file_digest(file, "sha256").hexdigest()[:12]] = lightcf.load(path)
        soak, users = Soak(first), sample_users(first, (USERS_EACH - 1) * options.clients)
        users += [f"visitor {n}" for n in range(options.clients)]
        with serving(live, folder, options.workers) as service:
            is_sound = asyncio.run(run(soak, service, users, [live, options.model, other], options))
        wrong, lost = soak.wrong(models), soak.lost(Path(folder, "events.sqlite"))
    events = sum(map(len, soak.events.values()))
    print(
        f"{soak.answers.total():,} answers, {wrong} wrong. {events:,} events acknowledged, {lost} lost after kill -9."
    )
    if wrong or lost or not is_sound:
        sys.exit("The soak failed.")


if __name__ == "__main__":
    main()
