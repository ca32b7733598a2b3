"""Spreads kernels over threads.

Kernels release the GIL and run on ordinary Python threads. Unlike an OpenMP pool these sleep when idle, so
they get along with PyTorch, threaded servers and busy neighbours. Each call writes only its own rows, so
results do not depend on the number of threads.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import numba

from lightcf.errors import whole_number
from lightcf.util.machine import core_limit

# Waking a thread costs about as much as this many multiply-adds on data that is not in the cache.
WORK_PER_THREAD = 1 << 20

_limit: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    return _limit.get() or min(numba.config.NUMBA_NUM_THREADS, core_limit())  # type: ignore[attr-defined]


def checked_threads(threads: int | None) -> int | None:
    return None if threads is None else whole_number("threads", threads, 1, 1024)


@contextmanager
def limit_threads(threads: int | None) -> Iterator[None]:
    token = _limit.set(checked_threads(threads) or _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


@cache
def _helpers(count: int, _process: int) -> ThreadPoolExecutor:
    """Return the thread pool. It is cached by process, because a forked child inherits a pool but not its threads."""
    return ThreadPoolExecutor(count, "lightcf")


def parallel_for(function: Callable[..., Any], count: int, *args: Any, work: int, parts: int = 4) -> None:
    """Call `function(start, stop, *args)` over `range(count)`.

    Each thread gets about `parts` ranges, handed out on demand and ever shorter, so that all finish together.
    """
    if (useful := min(count, work // WORK_PER_THREAD)) <= 1 or (threads := min(thread_count(), useful)) == 1:
        function(0, count, *args)
        return
    pieces = min(count, threads * parts)
    taper = 2 if parts > 1 else 1
    cuts = [count - count * (pieces - piece) ** taper // pieces**taper for piece in range(pieces + 1)]
    waiting = iter(range(pieces))

    def drain() -> None:
        for piece in waiting:
            function(cuts[piece], cuts[piece + 1], *args)

    pool = _helpers(thread_count() - 1, os.getpid())
    helpers = [pool.submit(drain) for _ in range(threads - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
