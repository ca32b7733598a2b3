"""`update`: a new recommender from an old one and what has happened since."""

import logging
import math
from dataclasses import replace
from os import PathLike
from typing import Any, Unpack

from lightcf.data import Interactions, read_later
from lightcf.data.events import Events, Labels
from lightcf.data.feedback import Feedback
from lightcf.data.io.titles import read_titles
from lightcf.data.updates import with_batch, with_catalogue, with_restored, without_ids
from lightcf.errors import LightcfError, whole_number
from lightcf.evaluation import Metric
from lightcf.fitting.build import build
from lightcf.fitting.content import extended
from lightcf.fitting.gate import Gate
from lightcf.fitting.job import job
from lightcf.fitting.keywords import SettingKeywords
from lightcf.losses import Loss
from lightcf.models import Method
from lightcf.recommender import Recommender
from lightcf.recommender.arguments import listed_ids
from lightcf.samplers import Sampler
from lightcf.training.callbacks import Callbacks
from lightcf.training.config import Config, configure, given
from lightcf.training.runtime import WarmStart

EPOCH_SHARE = 0.25  # of the epochs that the first model took

log = logging.getLogger("lightcf")


def update(
    recommender: Recommender,
    data: Any = None,
    *,
    remove_users: Any = (),
    remove_items: Any = (),
    restore_users: Any = (),
    restore_items: Any = (),
    items: Any = None,
    titles: Any = None,
    encoding: str | None = None,
    model: Method | type[Method] | None = None,
    loss: str | Loss | type[Loss] | None = None,
    sampler: str | Sampler | type[Sampler] | None = None,
    metric: str | Metric | None = None,
    device: str = "cpu",
    threads: int | None = None,
    out: str | PathLike[str] | None = None,
    gate: bool | Gate = False,
    resume: bool = False,
    progress: bool = True,
    callbacks: Callbacks = (),
    **settings: Unpack[SettingKeywords],
) -> Recommender:
    """Add events to a model, erase users, retire items, and train on from the old weights.

    Events that the model already holds are not added again, and if nothing changes, nothing is trained.

    Args:
        recommender: The old model, which stays as it is.
        data: New events, as anything that `read` takes.
        remove_users: Users to erase, as ids or a file of them. Later updates keep them out.
        remove_items: Items to retire, likewise.
        restore_users: Erased users whose events may come back.
        restore_items: Retired items, likewise.
        items: New or changed rows of the catalogue. Without new events, nothing is trained.
        titles: A table of new or changed titles.
        encoding: The encoding of those tables, if it is not UTF-8.
        model: The class of a loaded model that no installed package offers.
        loss: Likewise its loss, or another loss to go on with.
        sampler: Likewise its sampler.
        metric: Likewise its metric.
        device: As for `fit`.
        threads: As for `fit`.
        out: As for `fit`.
        gate: As for `fit`.
        resume: As for `fit`.
        progress: As for `fit`.
        callbacks: As for `fit`.
        **settings: Settings to change, such as `lr`. `epochs` defaults to a quarter of the first fit's.

    Returns:
        The new recommender.
    """
    old, record = recommender.data, recommender.record
    changes = {**settings} | given(loss=loss, sampler=sampler, metric=metric)
    epochs = changes.pop("epochs", None)
    removed = listed_ids(remove_users, "user", old.users), listed_ids(remove_items, "item", old.items)
    restored = listed_ids(restore_users, "user", old.users), listed_ids(restore_items, "item", old.items)
    if data is None and items is None and titles is None and not any((*removed, *restored, changes, epochs)):
        raise LightcfError("There is nothing to update. Pass new data or catalogue rows, or users or items to remove.")
    new = with_restored(old, *restored)
    if data is not None:
        new = with_batch(new, read_later(data, old, "train"))
    if items is not None:
        new = with_catalogue(new, items, encoding)
    new = without_ids(new, *removed)
    if not len(new):
        raise LightcfError("No liked pair would be left. Remove fewer users or items.")
    is_same = new.events is old.events
    if titles is not None:
        new = new.with_new_items()
        new = new.retitled(read_titles(titles, new.items, str(old.report.choices.get("item", "")), encoding))

    with job(record.seed, device, threads, out, resume, progress, callbacks, gate) as this:
        if is_same and not changes and epochs is None:
            log.info("No event was added or removed, so nothing is trained.")
            scorer = recommender.scorer
            if new.catalogue is not old.catalogue:
                encoder = scorer.content.encoder if scorer.content else None
                new, scorer, record = extended(new, scorer, record, encoder, recommender)
            return this.finish(_hiding_like(recommender, Recommender(new, scorer, record, config=recommender.config)))
        first_epochs = record.first_epochs or record.epochs
        length = max(2, math.ceil(EPOCH_SHARE * first_epochs)) if epochs is None else whole_number("epochs", epochs, 1)
        if record.members is None and (record.epochs or epochs):
            changes["epochs"] = length
        start = WarmStart(old, record, length, recommender.scorer)
        updated = build(new, _config(recommender, model, changes), this.runtime, start=start)
        updated.record = replace(updated.record, first_epochs=first_epochs, updates=(record.updates or 0) + 1)
        return this.finish(_hiding_like(recommender, updated))


def _config(recommender: Recommender, model: Method | type[Method] | None, changes: dict[str, Any]) -> Config:
    """The settings of the record. The classes are those that made it or, once it has been loaded, found by name."""
    record, config = recommender.record, recommender.config
    kind = model or (record.model if config is None else type(config.model))
    classes = {} if config is None else {role: choice for role, (_, choice) in config.choices().items()}
    return configure(kind, None, changes, record.settled() | classes)


def _hiding_like(old: Recommender, new: Recommender) -> Recommender:
    """The `new` model, which also counts as seen the pairs that the `old` one hid."""
    if old.hidden is None:
        return new
    users, items = map(Labels, (old.data.users, old.data.items), old.hidden.tocoo().coords, strict=True)
    return new.with_seen(Interactions.of(Events.of(users, items), Feedback()))
