"""One of several processes that answer on a socket, from the snapshots that the supervisor sends."""

import gc
import mmap
import signal
import socket
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from threading import Thread

from lightcf.data.store import EventStore
from lightcf.kernels.threads import limit_threads, thread_count
from lightcf.server.app import application
from lightcf.server.listener import HttpServer
from lightcf.server.live import LiveModel, Served
from lightcf.server.metrics import Metrics
from lightcf.server.snapshot import Snapshot
from lightcf.server.warming import warm
from lightcf.util.machine import release_memory


def work(number: int, pipe_descriptor: int, listener: int, counts: int) -> None:
    """Answer until the supervisor closes the pipe, or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # uvicorn takes it while it runs, and then raises it again
    gc.freeze()  # requests would wait while each swap's collection went through all that was imported
    pipe = Connection(pipe_descriptor)
    options, store = pipe.recv()
    live = LiveModel(_received(pipe, None), EventStore(store))
    metrics = Metrics(live, mmap.mmap(counts, 0), number)
    server = HttpServer(application(live, metrics, options.token, options.access_log), options.drain)

    def follow() -> None:
        try:
            with suppress(EOFError, ConnectionError):
                pipe.send(True)
                while True:
                    _swap(pipe, live)
                    release_memory()
        finally:  # also if a model could not be taken over: its replacement starts afresh
            server.should_exit = True

    Thread(target=follow, name="lightcf-reload", daemon=True).start()
    with limit_threads(max(1, thread_count() // options.workers)), closing(live.store):
        server.run([socket.socket(fileno=listener)])


def _swap(pipe: Connection, live: LiveModel) -> None:
    old = live.latest
    live.latest = _received(pipe, old)
    if live.latest.model is not old.model:
        live.erase()  # until now, this process took the events of the newly erased


def _received(pipe: Connection, old: Served | None) -> Served:
    status, unavailable = pipe.recv()
    snapshot = Snapshot.received(pipe)
    if old is not None and old.status.reloads == status.reloads:
        return Served(old.model, status, unavailable)
    model = snapshot.mapped()
    warm(model, shop=True)  # the tables are there, but this process has yet to load their kernels
    return Served(model, status, unavailable)
