"""Unfinished runs on disk."""

import hashlib
import json
import logging
import os
import secrets
import signal
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from lightcf.archive import read_archive, write_archive
from lightcf.errors import LightcfError
from lightcf.files import check_writable, claiming

SECONDS_BETWEEN_SAVES = 60
NOWHERE = "unnamed"  # the destination of a fit with no `out`

log = logging.getLogger("lightcf")


def digest(run: dict[str, Any]) -> str:
    """Names a run's data and settings."""
    return hashlib.sha256(json.dumps(run, sort_keys=True).encode()).hexdigest()[:12]


class Checkpoints(ExitStack):
    """The checkpoint files of one fit, which lie beside its `out`.

    It owns those that it began, and those that it resumed from a stopped fit with the same `out` or with none.
    They stay locked until it exits, and it overwrites or deletes no others.
    """

    def __init__(self, out: Path | None) -> None:
        super().__init__()
        self.folder = out.parent if out else Path()
        self._destination = f"{zlib.crc32(os.fsencode(out.name)):08x}" if out else NOWHERE
        self._owned: set[Path] = set()

    def new_path(self, run: dict[str, Any]) -> Path:
        return self.folder / f"lightcf-{digest(run)}-{self._destination}-{secrets.token_hex(4)}.checkpoint"

    def earlier(self, run: dict[str, Any]) -> list[Path]:
        """The files that this run could resume from: those for the same `out` first, and of those the latest."""
        paths = _latest_first(self.folder, f"lightcf-{digest(run)}*.checkpoint")
        return sorted(paths, key=lambda path: _destination(path) != self._destination)

    def take_over(self, path: Path) -> bool:
        """Own an earlier file, unless it is for another `out` or its fit is still running."""
        if is_free := _destination(path) in (self._destination, NOWHERE) and self._lock(path):
            self._owned.add(path)
        return is_free

    def begin(self, path: Path) -> None:
        if path not in self._owned:
            self._lock(path)
            self._owned.add(path)

    def delete(self) -> None:
        for path in self._owned:
            path.unlink(missing_ok=True)

    def _lock(self, path: Path) -> bool:
        return self.enter_context(claiming(path.with_name(f".{path.stem}.lock")))


def _destination(path: Path) -> str:
    parts = path.stem.split("-")
    return parts[2] if len(parts) > 2 else NOWHERE  # version 0.2 named none


def _latest_first(folder: Path, pattern: str) -> list[Path]:
    times = {}
    for path in folder.glob(pattern):
        with suppress(FileNotFoundError):  # its fit has just finished
            times[path] = path.stat().st_mtime_ns
    return sorted(times, key=times.__getitem__, reverse=True)


class Checkpoint:
    """The file of one run, which is one model's training within a fit."""

    def __init__(self, files: Checkpoints, run: dict[str, Any]) -> None:
        self._files, self._run = files, json.loads(json.dumps(run))
        self._path = files.new_path(run)
        self._saved_at = time.monotonic()

    @property
    def due(self) -> bool:
        return time.monotonic() - self._saved_at > SECONDS_BETWEEN_SAVES

    def save(self, state: dict[str, Any], arrays: dict[str, np.ndarray]) -> Path | None:
        """Return the file. A failure is reported and not raised: it must not end a run that can still finish."""
        try:
            check_writable(self._path)
            self._files.begin(self._path)
            write_archive(self._path, "checkpoint", {"run": self._run, "state": state}, arrays)
        except LightcfError as error:
            log.warning("No checkpoint was saved. %s", error)
            return None
        finally:
            self._saved_at = time.monotonic()
        return self._path

    def load(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Another fit's file serves too, but is only read."""
        if earlier := self._files.earlier(self._run):
            own = next(filter(self._files.take_over, earlier), None)
            self._path = own or self._path
            description, arrays = read_archive(own or earlier[0], "checkpoint")
            return description["state"], arrays
        others = _latest_first(self._files.folder, "lightcf-*.checkpoint")
        if not others:
            raise LightcfError(
                f"There is no checkpoint in {self._files.folder.resolve()}. Start again without resuming."
            )
        theirs = read_archive(others[0], "checkpoint")[0]["run"]
        differences = [
            "other data" if name == "data" else f"{name}={value!r}"
            for name, value in theirs.items()
            if self._run.get(name) != value
        ]
        raise LightcfError(
            f"A checkpoint resumes only on the same data and settings, and {others[0]} has {', '.join(differences)}. "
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
