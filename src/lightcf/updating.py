"""`update`: a new recommender from an old one and what has happened since."""

import logging
import math
from typing import Any

from lightcf import auto
from lightcf.data import Interactions, read_later
from lightcf.data.events import Events, Labels
from lightcf.data.feedback import Feedback
from lightcf.data.io.titles import read_titles
from lightcf.data.updates import with_batch, with_restored, without_ids
from lightcf.errors import LightcfError, whole_number
from lightcf.fitting import deliver
from lightcf.ids import id_list
from lightcf.learning import Learned, Learner
from lightcf.models import Auto, Method
from lightcf.recommender import Recommender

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
    titles: Any = None,
    encoding: str | None = None,
    model: type[Method] | None = None,
    epochs: int | None = None,
    **options: Any,
) -> Recommender:
    """Add the events in `data`, erase users, retire items, and train on from the old weights.

    Events that the model already holds are not added again, and if nothing changes, nothing is trained. Removed ids
    stay out of later updates, until they are given as `restore_users` or `restore_items`.

    `titles` is a table of new or changed titles, in this `encoding`. The old recommender stays as it is.
    `options` are `fit`'s: `out`, `resume`, `device`, `threads` and `progress`.
    A model defined outside any installed package must be passed as `model`.
    """
    old, about = recommender.data, recommender.about
    removed, restored = (
        [id_list(ids) for ids in pair] for pair in ((remove_users, remove_items), (restore_users, restore_items))
    )
    if data is None and titles is None and not any(removed + restored):
        raise LightcfError("There is nothing to update. Pass new data, or users or items to remove.")
    merged = with_restored(old, *restored)
    if data is not None:
        merged = with_batch(merged, read_later(data, old, "train"))
    merged = without_ids(merged, *removed)
    if not len(merged):
        raise LightcfError("No liked pair would be left. Remove fewer users or items.")
    if titles is not None:
        merged = merged.retitled(read_titles(titles, merged.items, str(old.report.choices.get("item", "")), encoding))
    hidden = None
    if recommender.hidden is not None:
        users, items = map(Labels, (old.users, old.items), recommender.hidden.tocoo().coords, strict=True)
        hidden = Interactions.of(Events.of(users, items).aligned(merged.users, merged.items), Feedback()).matrix
    first_epochs = about.get("first_epochs", about["epochs"])
    length = max(2, math.ceil(EPOCH_SHARE * first_epochs)) if epochs is None else whole_number("epochs", epochs, 1)

    def work(learner: Learner) -> Learned:
        learned = Learned(recommender.scorer, about)
        if merged.events is old.events and epochs is None:
            log.info("No event was added or removed, so nothing is trained.")
            return learned
        if about["model"] == Auto.name:
            scorer, facts = auto.renew(learner, learned, old, merged, length)
        else:
            scorer, facts = learner.renew(learned.origin, old, merged, length, model)
        return Learned(scorer, facts | {"first_epochs": first_epochs, "updates": about.get("updates", 0) + 1})

    return deliver(work, merged, hidden, about["seed"], **options)
