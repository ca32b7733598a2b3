"""Unfinished runs on disk."""

import hashlib
import json
import logging
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lightcf.archive import read_archive, write_archive
from lightcf.errors import LightcfError

SECONDS_BETWEEN_SAVES = 60

log = logging.getLogger("lightcf")


class Checkpoint:
    """The file of one run. Its name follows from the data and settings, so runs never overwrite each other's."""

    def __init__(self, folder: Path, run: dict[str, Any]) -> None:
        self._run = json.loads(json.dumps(run))
        digest = hashlib.sha256(json.dumps(run, sort_keys=True).encode()).hexdigest()
        self.path = folder / f"lightcf-{digest[:12]}.checkpoint"
        self._saved_at = time.monotonic()

    @property
    def due(self) -> bool:
        return time.monotonic() - self._saved_at > SECONDS_BETWEEN_SAVES

    def save(self, state: dict[str, Any], arrays: dict[str, np.ndarray]) -> bool:
        """A failure is reported and not raised: it must not end a run that can still finish."""
        try:
            write_archive(self.path, "checkpoint", {"run": self._run, "state": state}, arrays)
        except LightcfError as error:
            log.warning("No checkpoint was saved. %s", error)
            return False
        finally:
            self._saved_at = time.monotonic()
        return True

    def load(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        if self.path.exists():
            description, arrays = read_archive(self.path, "checkpoint")
            return description["state"], arrays
        others = sorted(self.path.parent.glob("lightcf-*.checkpoint"), key=lambda path: path.stat().st_mtime)
        if not others:
            raise LightcfError(f"There is no checkpoint in {self.path.parent.resolve()}. Start again without resuming.")
        theirs = read_archive(others[-1], "checkpoint")[0]["run"]
        differences = [
            "other data" if name == "data" else f"{name}={value!r}"
            for name, value in theirs.items()
            if self._run.get(name) != value
        ]
        raise LightcfError(
            f"A checkpoint resumes only on the same data and settings, and {others[-1]} has {', '.join(differences)}. "
            "Repeat the first command, or start again without resuming."
        )


@contextmanager
def deferred_stop() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C or SIGTERM into a flag, so that a step is never cut in half. A second acts at once."""
    requested, process = threading.Event(), os.getpid()
    in_main_thread = threading.current_thread() is threading.main_thread()
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if in_main_thread}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def request(number: int, _: object) -> None:
        requested.set()
        restore()
        if os.getpid() != process:  # a forked child has no run to finish
            signal.raise_signal(number)

    for number in before:
        signal.signal(number, request)
    try:
        yield requested
    finally:
        restore()
