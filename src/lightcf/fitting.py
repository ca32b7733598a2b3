"""`fit`: from interactions to a recommender."""

import logging
import time
import zlib
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lightcf.data import Interactions, check_shared_ids, read, read_later
from lightcf.errors import LightcfError, whole_number
from lightcf.kernels.threads import limit_threads
from lightcf.models import ClosedForm, Method, Model
from lightcf.recommender import Recommender
from lightcf.recommender.scorer import Scorer
from lightcf.recommender.storage import check_model_path
from lightcf.training.checkpoint import Checkpoint
from lightcf.training.devices import find_device
from lightcf.training.loop import Run
from lightcf.training.settings import Training, resolve

log = logging.getLogger("lightcf")


def fit(
    data: Any,
    model: str | Method | type[Method] = "lightgcn",
    *,
    preset: str | None = None,
    valid: Any = None,
    seed: int = 0,
    device: str = "cpu",
    threads: int | None = None,
    out: str | PathLike[str] | None = None,
    resume: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Recommender:
    """Train a model on `data`, which is anything that `read` takes.

    `settings` are the model's and the trainer's, such as `dim`, `sampler` and `epochs`. With `epochs`, training
    takes exactly that long. Otherwise it finds the best length on held-out pairs and then trains on them all;
    given `valid`, it stops on those pairs and never trains on them.

    The finished model is saved to `out`, if given. Unfinished work goes to a checkpoint beside it, or in the
    current folder, and `resume=True` carries on from there.
    """
    method, training = resolve(model, preset, settings)
    train, held_out = _read(data, valid)
    hidden = None if held_out is None else held_out.aligned(train.users, train.items).seen
    options: dict[str, Any] = {"device": device, "threads": threads, "out": out, "resume": resume, "progress": progress}
    return build(train, method, training, whole_number("seed", seed, 0), valid=held_out, hidden=hidden, **options)


def build(
    data: Interactions,
    method: Method,
    training: Training,
    seed: int,
    *,
    valid: Interactions | None = None,
    hidden: csr_array | None = None,
    start: dict[str, np.ndarray] | None = None,
    facts: dict[str, Any] | None = None,
    device: str = "cpu",
    threads: int | None = None,
    out: str | PathLike[str] | None = None,
    resume: bool = False,
    progress: bool = True,
) -> Recommender:
    """Train or solve, save, and only then drop the checkpoint. `start` holds weights to begin from."""
    place = find_device(str(device))
    if out is not None:
        check_model_path(Path(out))
    method = method.adapted(len(data)) if isinstance(method, Model) else method
    about: dict[str, Any] = {"model": method.name, "seed": seed, "settings": method.model_dump(mode="json")} | (
        facts or {}
    )
    scorer: Scorer
    checkpoint, started = None, time.perf_counter()
    with limit_threads(None if threads is None else whole_number("threads", threads, 1, 1024)):
        if isinstance(method, Model):
            about["settings"] |= training.model_dump()
            sources = [
                data.fingerprint,
                None if valid is None else valid.fingerprint,
                start and zlib.crc32(start["table"].data),
            ]
            identity = {"model": method.name, "seed": seed, "data": sources} | about["settings"]
            checkpoint = Checkpoint(Path(out or "model").parent, identity)
            run = Run(data, valid, method, training, seed, place, checkpoint, progress, start)
            if resume:
                run.resume()
            scorer, seconds = run.train(), run.seconds
            about |= {name: value for name, value in asdict(run.record).items() if name not in ("phase", "best")}
        else:
            assert isinstance(method, ClosedForm)
            scorer, seconds = method.solve(data, seed), time.perf_counter() - started
            about |= {"epochs": 0, "steps": 0, "history": [], "warnings": []}
    for warning in about["warnings"]:
        log.warning("%s", warning)
    recommender = Recommender(data, scorer, about, hidden)
    recommender.train_seconds = seconds
    if out is not None:
        recommender.save(out)
    if checkpoint is not None:
        checkpoint.path.unlink(missing_ok=True)
    return recommender


def _read(data: Any, valid: Any) -> tuple[Interactions, Interactions | None]:
    """Ids with no pair are dropped: a split leaves the test part's there, and they must not steer anything."""
    train = read(data).compact()
    if not len(train):
        raise LightcfError("There are no pairs to train on. Check the split.")
    if valid is None:
        return train, None
    held_out = read_later(valid, train, "valid")
    check_shared_ids(train.users, train.items, held_out)
    # Users known only from the validation data get a row, so that their pairs can be masked.
    return train.aligned(train.users.extended(held_out.users), train.items), held_out
