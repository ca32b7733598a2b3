"""Saving a run as it goes, when it is stopped and when it diverges, and resuming it."""

import os
import signal
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from lightcf.errors import Diverged, LightcfError
from lightcf.ops import distributed
from lightcf.recommender.record import FitRecord
from lightcf.training.callbacks import Callback
from lightcf.training.checkpoint import Checkpoint, digest
from lightcf.training.run import Run
from lightcf.training.trainer import Position


@contextmanager
def checkpointing(run: Run) -> Iterator[Callback]:
    """Resume the run if that was asked for, and yield the callback that saves it."""
    with _deferred_stop() as stop:
        saver = _Saver(run, stop)
        try:
            yield saver
        except Diverged as error:
            raise Diverged(f"{error} {saver.save(run)}".strip()) from None


class _Saver(Callback):
    def __init__(self, run: Run, stop: threading.Event) -> None:
        self._stop, self._began, self._file = stop, time.perf_counter(), None
        if (files := run.runtime.checkpoints) is None:
            return
        identity = _identity(run)
        if distributed.any_worker(digest(identity) != distributed.on_main(lambda: digest(identity)))[0]:
            raise LightcfError("The workers have different data or settings. Give each the same command and files.")
        self._file = Checkpoint(files, identity)
        # A member of another model that left no checkpoint starts afresh.
        if run.runtime.resume and (not run.runtime.part_of or files.earlier(identity)):
            state, arrays = distributed.on_main(self._file.load)
            run.record = FitRecord.from_dict(run.record.as_dict() | state["record"])
            run.resume(state["record"]["phase"], Position(**state["position"]), arrays)
            self._began -= state["seconds"]
            files.resumed_seconds += state["seconds"]

    def on_step(self, run: Run) -> None:
        is_due = distributed.is_main() and self._file is not None and self._file.due
        stop, is_due = distributed.any_worker(self._stop.is_set(), is_due)
        if stop:
            raise KeyboardInterrupt(f"Stopped. {self.save(run)}")
        if is_due:
            self.save(run)

    def save(self, run: Run) -> str:
        """Write the checkpoint, and return a sentence that says where."""
        if (file := self._file) is None:
            return ""
        arrays = run.trainer.state()
        state = {"record": run.record.as_dict() | {"phase": run.phase}, "position": asdict(run.trainer.position)}
        path = distributed.on_main(lambda: file.save(state | {"seconds": time.perf_counter() - self._began}, arrays))
        return f"The work so far is in {path}." if path else "The work so far could not be saved."


def _identity(run: Run) -> dict[str, Any]:
    """All that a checkpoint must share with the run that resumes it."""
    valid, weights, whole = run.valid, run.start_weights, run.runtime.part_of
    data = [
        run.data.fingerprint,
        None if valid is None else valid.fingerprint,
        weights and zlib.crc32(weights["table"].data),
    ]
    return {
        "model": run.record.model,
        "seed": run.record.seed,
        "data": data + [whole] * bool(whole),
    } | run.record.settings


@contextmanager
def _deferred_stop() -> Iterator[threading.Event]:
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
