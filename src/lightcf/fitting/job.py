"""What `fit` and `update` do around `build`: devices, threads, checkpoints and saving."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path

from lightcf.errors import LightcfError, Refused, whole_number
from lightcf.fitting.gate import Gate, kept_beside, promote
from lightcf.kernels.threads import limit_threads
from lightcf.ops import distributed
from lightcf.recommender import Recommender
from lightcf.recommender.storage import check_model_path
from lightcf.training.callbacks import Callbacks, as_callbacks
from lightcf.training.checkpoint import Checkpoints
from lightcf.training.devices import find_device
from lightcf.training.runtime import Runtime

log = logging.getLogger("lightcf")


@dataclass
class Job:
    """One call of `fit` or `update`."""

    runtime: Runtime
    checkpoints: Checkpoints
    out: Path | None
    gate: Gate | None
    began: float = field(default_factory=time.perf_counter)

    def finish(self, recommender: Recommender) -> Recommender:
        """Report the model's warnings and save it. Only then are the checkpoints deleted."""
        recommender.train_seconds = time.perf_counter() - self.began + self.checkpoints.resumed_seconds
        if distributed.is_main():
            for warning in recommender.record.warnings:
                log.warning("%s", warning)
            try:
                self._save(recommender)
            except Refused:  # it is saved all the same
                self.checkpoints.delete()
                raise
            self.checkpoints.delete()
        return recommender

    def _save(self, recommender: Recommender) -> None:
        if self.out is not None and self.gate is not None:
            promote(recommender, self.out, self.gate)
        elif self.out is not None:
            recommender.save(self.out)


@contextmanager
def job(
    seed: int,
    device: str,
    threads: int | None,
    out: str | PathLike[str] | None,
    resume: bool,
    progress: bool,
    callbacks: Callbacks,
    gate: bool | Gate | None,
) -> Iterator[Job]:
    """Check the options of a fit, and hold its threads and checkpoints for as long as it runs."""
    path = None if out is None else Path(out)
    if not isinstance(gate, bool | Gate | None):
        raise LightcfError(f"gate must be True, False or such as lightcf.Gate(max_loss=0.1), not {gate!r}.")
    if path is not None:
        distributed.on_main(partial(check_model_path, path))
        for copy in kept_beside(path) if gate else ():
            distributed.on_main(partial(check_model_path, copy))
    elif gate:
        raise LightcfError("The gate guards the live model's file. Name that with --out (out= in Python).")
    with Checkpoints(path) as checkpoints, limit_threads(threads):
        seed, progress = whole_number("seed", seed, 0), progress and distributed.is_main()
        runtime = Runtime(seed, find_device(str(device)), as_callbacks(callbacks), progress, checkpoints, resume)
        yield Job(runtime, checkpoints, path, Gate() if gate is True else gate or None)
