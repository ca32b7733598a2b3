"""What the benchmarks of the service share: running it as the command does, and its memory."""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from threading import Thread
from typing import NamedTuple
from urllib.parse import urlencode

import numpy as np
import psutil

import lightcf

HOST = "127.0.0.1"
K = 10


class Service(NamedTuple):
    port: int
    process: psutil.Process

    @property
    def family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children()]

    def megabytes(self) -> float:
        """The memory of all its processes, with shared pages counted once."""
        return sum(each.memory_full_info().pss for each in self.family) / 1e6

    def cpu_seconds(self) -> float:
        return sum(sum(each.cpu_times()[:2]) for each in self.family)


@contextmanager
def running(*arguments: object) -> Iterator[Service]:
    """Run Python with these arguments. It must print its address first."""
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            if not (address := re.search(rf"{HOST}:(\d+)", line := process.stderr.readline())):
                sys.exit(line + process.stderr.read())
            Thread(target=sys.stderr.writelines, args=(process.stderr,), daemon=True).start()
            yield Service(int(address[1]), psutil.Process(process.pid))
        finally:
            process.terminate()


def serving(model: Path, folder: str | Path, workers: int) -> AbstractContextManager[Service]:
    store = Path(folder, "events.sqlite")
    return running("-m", "lightcf", "serve", model, "--port", 0, "--workers", workers, "--events", store)


def sample_users(model: lightcf.Recommender, count: int) -> list[str]:
    """Up to `count` distinct users who liked something."""
    return model.data.users.take(
        np.random.default_rng(0).permutation(np.flatnonzero(model.personal))[:count]
    ).to_pylist()


def address(user: str, k: int = K) -> str:
    return f"/recommend?{urlencode({'user': user, 'k': k})}"
