"""`fit`: from interactions to a recommender."""

import logging
import time
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from lightcf.data import Interactions, check_shared_ids, read, read_later
from lightcf.errors import LightcfError, whole_number
from lightcf.files import check_writable
from lightcf.kernels.threads import limit_threads
from lightcf.models import ClosedForm, Method, Model
from lightcf.recommender import Recommender
from lightcf.recommender.scorer import Scorer
from lightcf.training.checkpoint import Checkpoint
from lightcf.training.devices import find_device
from lightcf.training.loop import Run
from lightcf.training.settings import resolve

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
    seed, place = whole_number("seed", seed, 0), find_device(str(device))
    threads = None if threads is None else whole_number("threads", threads, 1, 1024)
    if out is not None:
        check_writable(Path(out))
    train, held_out = _read(data, valid)
    scorer: Scorer
    about: dict[str, Any] = {
        "model": method.name,
        "seed": seed,
        "settings": method.model_dump(mode="json"),
        "data": train.fingerprint,
    }
    checkpoint, started = None, time.perf_counter()
    with limit_threads(threads):
        if isinstance(method, Model):
            about["settings"] |= training.model_dump()
            identity = {
                "model": method.name,
                "seed": seed,
                "data": [train.fingerprint, held_out and held_out.fingerprint],
            }
            checkpoint = Checkpoint(Path(out or "model").parent, identity | about["settings"])
            run = Run(train, held_out, method, training, seed, place, checkpoint, progress)
            if resume:
                run.resume()
            scorer, seconds = run.train(), run.seconds
            about |= {name: value for name, value in asdict(run.record).items() if name not in ("phase", "best")}
        else:
            assert isinstance(method, ClosedForm)
            scorer, seconds = method.solve(train, seed), time.perf_counter() - started
            about |= {"epochs": 0, "steps": 0, "history": [], "warnings": []}
    for warning in about["warnings"]:
        log.warning("%s", warning)
    hidden = None if held_out is None else held_out.aligned(train.users, train.items).seen
    recommender = Recommender(train, scorer, about, hidden, train_seconds=seconds)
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
