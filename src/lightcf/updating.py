"""`update`: a new recommender from an old one and what has happened since."""

import logging
import math
from typing import Any

from lightcf import auto
from lightcf.data import Interactions, check_shared_ids, read_later
from lightcf.data.titles import read_titles
from lightcf.errors import LightcfError, whole_number
from lightcf.fitting import deliver
from lightcf.ids import Ids, id_list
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
    titles: Any = None,
    encoding: str | None = None,
    model: type[Method] | None = None,
    epochs: int | None = None,
    **options: Any,
) -> Recommender:
    """Add the interactions in `data`, erase users, retire items, and train on from the old weights.

    `titles` is a table of new or changed titles, in this `encoding`. The old recommender stays as it is.
    `options` are `fit`'s: `out`, `resume`, `device`, `threads` and `progress`.
    A model defined outside any installed package must be passed as `model`.
    """
    old, about = recommender.data, recommender.about
    users, items = id_list(remove_users), id_list(remove_items)
    if data is None and titles is None and not users and not items:
        raise LightcfError("There is nothing to update. Pass new data, or users or items to remove.")
    merged = old
    if data is not None:
        new = read_later(data, old, "train")
        check_shared_ids(old.users, old.items, new, update=True)
        merged = old.union(new)
    _check_known("user", users, merged.users)
    _check_known("item", items, merged.items)
    merged = merged.without(users, items)
    if not len(merged):
        raise LightcfError("No liked pair would be left. Remove fewer users or items.")
    if titles is not None:
        merged = merged.retitled(read_titles(titles, merged.items, str(old.report.choices.get("item", "")), encoding))
    hidden = None
    if recommender.hidden is not None:
        hidden = Interactions(old.users, old.items, recommender.hidden).aligned(merged.users, merged.items).matrix
    first_epochs = about.get("first_epochs", about["epochs"])
    length = max(2, math.ceil(EPOCH_SHARE * first_epochs)) if epochs is None else whole_number("epochs", epochs, 1)

    def work(learner: Learner) -> Learned:
        learned = Learned(recommender.scorer, about)
        if about["model"] == Auto.name:
            scorer, facts = auto.renew(learner, learned, old, merged, length)
        else:
            scorer, facts = learner.renew(learned.origin, old, merged, length, model)
        return Learned(scorer, facts | {"first_epochs": first_epochs, "updates": about.get("updates", 0) + 1})

    return deliver(work, merged, hidden, about["seed"], **options)


def _check_known(role: str, names: list[str], ids: Ids) -> None:
    """An erasure that silently did nothing would be worse than none."""
    unknown = ids.unknown(names)
    if unknown and len(unknown) == len(names):
        raise LightcfError(
            f"None of the {role}s to remove is in the model. They look like {unknown[:3]}, and the model's like "
            f"{ids.text[:3].to_pylist()}."
        )
    if unknown:
        log.warning("Not in the model, so not removed: %d %s ids, such as %r.", len(unknown), role, unknown[0])
