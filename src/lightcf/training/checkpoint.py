"""Unfinished runs on disk."""

import hashlib
import json
import logging
import os
import secrets
import time
import zlib
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from lightcf.data.options import hint
from lightcf.errors import LightcfError
from lightcf.training.config import UNNAMED_IN_VERSION_1
from lightcf.util.archive import peek, read_archive, write_archive
from lightcf.util.files import check_writable, claiming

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
        self.resumed_seconds = 0.0  # that the runs which were resumed had taken

    def new_path(self, run: dict[str, Any]) -> Path:
        return self.folder / f"lightcf-{digest(run)}-{self._destination}-{secrets.token_hex(4)}.checkpoint"

    def earlier(self, run: dict[str, Any]) -> list[Path]:
        """The files that this run could resume from: those for the same `out` first, and of those the latest."""
        paths = [path for path in _latest_first(self.folder) if _differences(path, run) == []]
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


def _differences(path: Path, run: dict[str, Any]) -> list[str] | None:
    """What a file's run has that `run` has not, or None if it cannot be read."""
    if (description := peek(path)) is None:
        return None
    theirs = UNNAMED_IN_VERSION_1 | description["run"]
    different = (name for name, value in json.loads(json.dumps(run)).items() if theirs.get(name) != value)
    return ["other data" if name == "data" else f"{name}={theirs.get(name)!r}" for name in different]


def _latest_first(folder: Path) -> list[Path]:
    times = {}
    for path in folder.glob("lightcf-*.checkpoint"):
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
        others = _latest_first(self._files.folder)
        if not others:
            raise LightcfError(
                f"There is no checkpoint in {self._files.folder.resolve()}. Start again without resuming."
            )
        read_archive(others[0], "checkpoint")  # which reports any damage
        differences = _differences(others[0], self._run) or []
        if differences == ["other data"] and others[0].stem.count("-") == 1:  # as version 0.2 named its files
            raise LightcfError(
                f"{others[0]} has other data, or lightcf 0.2, which wrote it, read this log differently. Finish the "
                "fit with 0.2, whose model files open here, or start again without resuming. If the log has columns "
                f"that 0.2 left unread, it also resumes here with {hint('event', 'none')}, {hint('weight', 'none')} "
                f"or {hint('time', 'none')} for those."
            )
        raise LightcfError(
            f"A checkpoint resumes only on the same data and settings, and {others[0]} has {', '.join(differences)}. "
            "Repeat the first command, or start again without resuming."
        )
