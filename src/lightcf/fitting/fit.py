"""`fit`: from a log to a recommender."""

from datetime import timedelta
from os import PathLike
from typing import Any, Unpack

from lightcf.data import read, read_later
from lightcf.data.splits import Goal
from lightcf.errors import LightcfError
from lightcf.evaluation import Metric
from lightcf.fitting.build import build, with_validation_users
from lightcf.fitting.gate import Gate
from lightcf.fitting.job import job
from lightcf.fitting.keywords import SettingKeywords
from lightcf.fitting.limits import check_shardable
from lightcf.fitting.temporal import for_goal
from lightcf.losses import Loss
from lightcf.models import Method
from lightcf.ops import distributed
from lightcf.recommender import Recommender
from lightcf.samplers import Sampler
from lightcf.training.callbacks import Callbacks
from lightcf.training.config import configure, given


def fit(
    data: Any,
    model: str | Method | type[Method] | None = None,
    *,
    items: Any = None,
    goal: Goal | None = None,
    horizon: str | timedelta | float | None = None,
    preset: str | None = None,
    loss: str | Loss | type[Loss] | None = None,
    sampler: str | Sampler | type[Sampler] | None = None,
    metric: str | Metric | None = None,
    valid: Any = None,
    seed: int = 0,
    device: str = "cpu",
    threads: int | None = None,
    out: str | PathLike[str] | None = None,
    gate: bool | Gate = False,
    resume: bool = False,
    progress: bool = True,
    callbacks: Callbacks = (),
    **settings: Unpack[SettingKeywords],
) -> Recommender:
    """Train a model on a log.

    A log with times gets the time-aware model, and any other gets LightGCN. A `model`, `preset`, `loss`, `sampler`,
    `valid` or setting gives exactly that model instead, unless there is a `goal` or a `horizon` too.

    With `epochs`, training takes exactly that long. Otherwise the best length is found on held-out pairs, and then
    all pairs are trained on.

    Args:
        data: Anything that `read` takes.
        model: A model's name, class or object.
        items: The item catalogue, as anything that `read_catalogue` takes. Its new items can be recommended.
        goal: What the lists are for: "upcoming" items, the very "next" one, or those "missing" from the log.
        horizon: How far ahead "upcoming" looks, such as "14d". The default is the span of the last tenth of the events.
        preset: A named set of settings, such as "paper".
        loss: The ranking loss, as a name, a class or an object.
        sampler: How training pairs are drawn, likewise.
        metric: What epochs and open settings are chosen by, at 20. The default is NDCG.
        valid: Validation data to choose on. It is never trained on, and never recommended.
        seed: The same seed gives the same model.
        device: "cpu", "cuda", "cuda:N" or "mps".
        threads: How many CPU threads to use. The default is all.
        out: A file to save the model to. Checkpoints go beside it, or else to the current folder.
        gate: Whether a model at `out` is replaced only by one that is about as good, or the limits for that.
            Otherwise `Refused` is raised. The replaced or the refused model is kept beside `out`.
        resume: Whether to carry on from the checkpoint of the same call.
        progress: Whether to show a progress bar.
        callbacks: Functions of the `Run` to call after each epoch, or `Callback` objects.
        **settings: Those of the model, the loss, the sampler and the trainer, such as `dim` and `epochs`.

    Returns:
        The fitted recommender.
    """
    changes = {**settings} | given(loss=loss, sampler=sampler)
    is_chosen = bool(changes or given(model=model, preset=preset, valid=valid)) or distributed.size > 1
    config = configure(model or "lightgcn", preset, changes | given(metric=metric))
    if valid is not None and (unused := sorted(changes.keys() & {"validation", "refit"})):
        usual = configure(model or "lightgcn", preset, {key: changes[key] for key in changes.keys() - unused})
        if changed := [name for name in unused if config.settings().get(name) != usual.settings().get(name)]:
            raise LightcfError(f"{changed[0]} has no effect with validation data of your own. Leave it out.")
    with job(seed, device, threads, out, resume, progress, callbacks, gate) as this:
        check_shardable(config, this.runtime.device)
        # Ids with no pair are dropped: a split leaves the test part's there, and they must not steer anything.
        train = read(data, items=items).compact()
        if not len(train):
            raise LightcfError("There are no pairs to train on. Check the split.")
        if valid is not None:
            valid = read_later(valid, train, "valid")
            train = with_validation_users(train, valid)
        recommender = build(train, for_goal(train, config, is_chosen, goal, horizon), this.runtime, valid)
        return this.finish(recommender if valid is None else recommender.with_seen(valid))
