"""What `fit` and `update` do around `build`: devices, threads, checkpoints and saving."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from lightcf.errors import whole_number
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
    began: float = field(default_factory=time.perf_counter)

    def finish(self, recommender: Recommender) -> Recommender:
        """Report the model's warnings and save it. Only then are the checkpoints deleted."""
        recommender.train_seconds = time.perf_counter() - self.began + self.checkpoints.resumed_seconds
        if distributed.is_main():
            for warning in recommender.record.warnings:
                log.warning("%s", warning)
            if self.out is not None:
                recommender.save(self.out)
            self.checkpoints.delete()
        return recommender


@contextmanager
def job(
    seed: int,
    device: str,
    threads: int | None,
    out: str | PathLike[str] | None,
    resume: bool,
    progress: bool,
    callbacks: Callbacks,
) -> Iterator[Job]:
    """Check the options of a fit, and hold its threads and checkpoints for as long as it runs."""
    path = None if out is None else Path(out)
    if path is not None:
        distributed.on_main(lambda: check_model_path(path))
    with Checkpoints(path) as checkpoints, limit_threads(threads):
        seed, progress = whole_number("seed", seed, 0), progress and distributed.is_main()
        runtime = Runtime(seed, find_device(str(device)), as_callbacks(callbacks), progress, checkpoints, resume)
        yield Job(runtime, checkpoints, path)
