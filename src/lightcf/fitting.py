"""`fit`: from interactions to a recommender."""

import logging
import time
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from scipy.sparse import csr_array

from lightcf import auto
from lightcf.data import Interactions, check_shared_ids, read, read_later
from lightcf.errors import LightcfError, whole_number
from lightcf.kernels.threads import limit_threads
from lightcf.learning import Learned, Learner
from lightcf.models import Auto, Method
from lightcf.ops.team import ALONE, Team
from lightcf.recommender import Recommender
from lightcf.recommender.storage import check_model_path
from lightcf.training.checkpoint import Checkpoints
from lightcf.training.devices import find_device
from lightcf.training.settings import Training, resolve
from lightcf.training.team import check_divisible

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
    team: Team = ALONE,
    **settings: Any,
) -> Recommender:
    """Train a model on `data`, which is anything that `read` takes.

    `settings` are the model's and the trainer's, such as `dim`, `sampler` and `epochs`. With `epochs`, training
    takes exactly that long. Otherwise it finds the best length on held-out pairs and then trains on them all;
    given `valid`, it stops on those pairs and never trains on them.

    The finished model is saved to `out`, if given. Unfinished work goes to a checkpoint beside it, or in the
    current folder, and `resume=True` carries on from there. `team` is for the command under torchrun: only its
    leader's result is the whole model.
    """
    method, training = resolve(model, preset, settings)
    check_divisible(method, team, find_device(str(device)))
    # Ids with no pair are dropped: a split leaves the test part's there, and they must not steer anything.
    train, held_out, hidden = read(data).compact(), None, None
    if not len(train):
        raise LightcfError("There are no pairs to train on. Check the split.")
    if valid is not None:
        held_out = read_later(valid, train, "valid")
        train = beside_validation(train, held_out)
        hidden = held_out.aligned(train.users, train.items).seen
    options: dict[str, Any] = {"device": device, "threads": threads, "out": out, "resume": resume, "progress": progress}
    return deliver(
        lambda learner: learn(learner, train, method, training, held_out), train, hidden, seed, team=team, **options
    )


def learn(
    learner: Learner, data: Interactions, method: Method, training: Training, valid: Interactions | None
) -> Learned:
    if isinstance(method, Auto):
        return auto.choose(learner, data, method, valid)
    return learner.learn(data, method, training, valid)


def beside_validation(train: Interactions, valid: Interactions) -> Interactions:
    """Users known only from the validation data get a row, so that their pairs can be masked."""
    check_shared_ids(train.users, train.items, valid)
    return train.aligned(train.users.extended(valid.users), train.items)


def deliver(
    work: Callable[[Learner], Learned],
    data: Interactions,
    hidden: csr_array | None,
    seed: int,
    *,
    device: str = "cpu",
    threads: int | None = None,
    out: str | PathLike[str] | None = None,
    resume: bool = False,
    progress: bool = True,
    team: Team = ALONE,
) -> Recommender:
    """Do the work, save its result, and only then drop its checkpoints."""
    checkpoints = Checkpoints(None if out is None else Path(out))
    learner = Learner(
        whole_number("seed", seed, 0), find_device(str(device)), progress and team.leads, checkpoints, resume, team
    )
    if out is not None:
        team.decided(lambda: check_model_path(Path(out)))
    started = time.perf_counter()
    with checkpoints:
        with limit_threads(threads):
            recommender = Recommender(data, *work(learner), hidden)
        recommender.train_seconds = time.perf_counter() - started + sum(learner.resumed_seconds)
        if not team.leads:
            return recommender
        for warning in recommender.about["warnings"]:
            log.warning("%s", warning)
        if out is not None:
            recommender.save(out)
        checkpoints.delete()
    return recommender
