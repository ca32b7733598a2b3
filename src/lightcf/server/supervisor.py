"""The process that loads models for the workers, and replaces a worker that dies. It answers no request itself."""

import logging
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from pathlib import Path
from threading import Lock, current_thread, main_thread
from typing import NamedTuple
from weakref import WeakKeyDictionary

from lightcf.errors import LightcfError
from lightcf.recommender import Recommender
from lightcf.server.listener import GRACE_SECONDS
from lightcf.server.loader import POLL_SECONDS, Loader
from lightcf.server.metrics import WORKER_BYTES
from lightcf.server.snapshot import Snapshot
from lightcf.util.machine import release_memory

START = "import sys; from lightcf.server.worker import work; work(*map(int, sys.argv[1:]))"

log = logging.getLogger("lightcf")


class Options(NamedTuple):
    workers: int
    token: str | None
    access_log: bool
    drain: int


@dataclass
class Worker:
    """It says through its `pipe` that it is ready. It stops when the pipe closes, which it does if either end dies."""

    process: subprocess.Popen[bytes]
    pipe: Connection
    is_ready: bool = False


class Supervisor:
    """Takes the files of a `Loader`."""

    def __init__(self, options: Options, model: Path, events: Path | None, unavailable: Path | None) -> None:
        self._options, self._snapshots = options, WeakKeyDictionary[Recommender, Snapshot]()
        self._workers: dict[int, Worker] = {}
        self._sending = Lock()
        self._loader = Loader(model, events, unavailable, self._shared)
        release_memory()

    def run(self, sockets: list[socket.socket]) -> None:
        """Keep the workers answering on a socket until a signal says to stop."""
        with tempfile.TemporaryFile() as counts, _stop_signals() as stop:
            counts.write(bytes(self._options.workers * WORKER_BYTES))
            counts.flush()
            with self._loader.watching(POLL_SECONDS, self._tell_all):
                try:
                    self._keep_alive([sockets[0].fileno(), counts.fileno()], stop)
                finally:
                    sockets[0].close()
                    self._stop_all()

    def _shared(self, model: Recommender) -> Recommender:
        snapshot = Snapshot.of(model)
        self._snapshots[mapped := snapshot.mapped()] = snapshot
        return mapped

    def _keep_alive(self, descriptors: list[int], stop: list[int]) -> None:
        has_served = False
        while not stop:
            for number in set(range(self._options.workers)) - self._workers.keys():
                self._start(number, descriptors)
            readable = wait([each.pipe for each in self._workers.values()], timeout=0.1)
            for number, worker in [each for each in self._workers.items() if each[1].pipe in readable]:
                with suppress(EOFError, OSError):
                    has_served = worker.is_ready = worker.pipe.recv()
                    continue
                with self._sending:
                    self._workers.pop(number).pipe.close()
                status = worker.process.wait()
                time.sleep(0.1 if worker.is_ready else 1)  # a signal to the whole group may reach a worker first
                if stop:
                    return
                if not has_served and status > 0:
                    raise LightcfError("A worker could not start. Try without --workers.")
                log.warning("Worker %d ended with status %d. Starting another.", worker.process.pid, status)

    def _start(self, number: int, descriptors: list[int]) -> None:
        ours, theirs = Pipe()
        with theirs:
            passed = [theirs.fileno(), *descriptors]
            command = [sys.executable, "-P", "-c", START, *map(str, [number, *passed])]
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=passed, env=environment)
        with self._sending, suppress(OSError):
            worker = self._workers[number] = Worker(process, ours)
            ours.send((self._options, self._loader.live.store.path))
            self._tell(worker)

    def _tell_all(self) -> None:
        with self._sending:
            for worker in self._workers.values():
                with suppress(OSError):  # it has died, and its replacement will be told
                    self._tell(worker)

    def _tell(self, worker: Worker) -> None:
        served = self._loader.live.latest
        worker.pipe.send((served.status, served.unavailable))
        self._snapshots[served.model].send(worker.pipe)

    def _stop_all(self) -> None:
        with self._sending:
            for worker in self._workers.values():
                worker.pipe.close()
        deadline = time.monotonic() + self._options.drain + GRACE_SECONDS + 5
        for worker in self._workers.values():
            with suppress(subprocess.TimeoutExpired):
                worker.process.wait(deadline - time.monotonic())
            worker.process.kill()
            worker.process.wait()


@contextmanager
def _stop_signals() -> Iterator[list[int]]:
    """Yield a list to which Ctrl-C and SIGTERM are added."""
    stop, signals = list[int](), (signal.SIGINT, signal.SIGTERM) if current_thread() is main_thread() else ()
    before = {each: signal.signal(each, lambda number, _: stop.append(number)) for each in signals}
    try:
        yield stop
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
