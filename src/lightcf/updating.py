"""`update`: a new recommender from an old one and what has happened since."""

import logging
import math
from typing import Any

import numpy as np

from lightcf.data import Interactions, check_shared_ids, read_later
from lightcf.data.titles import read_titles
from lightcf.errors import LightcfError
from lightcf.fitting import build
from lightcf.ids import Ids, id_list
from lightcf.models import Method
from lightcf.recommender import Recommender
from lightcf.recommender.vectors import Vectors
from lightcf.training.settings import resolve

EPOCH_SHARE = 0.25  # of the epochs that the first model took

log = logging.getLogger("lightcf")


def update(
    recommender: Recommender,
    data: Any = None,
    *,
    remove_users: Any = (),
    remove_items: Any = (),
    titles: Any = None,
    model: type[Method] | None = None,
    epochs: int | None = None,
    **options: Any,
) -> Recommender:
    """Add the interactions in `data`, erase users, retire items, and train on from the old weights.

    `titles` is a table of new or changed titles. The old recommender stays as it is.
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
        merged = merged.retitled(read_titles(titles, merged.items, str(old.report.choices.get("item", "")), None))
    hidden = None
    if recommender.hidden is not None:
        hidden = Interactions(old.users, old.items, recommender.hidden).aligned(merged.users, merged.items).matrix
    first_epochs, start = about.get("first_epochs", about["epochs"]), None
    settings = dict(about["settings"])
    if isinstance(recommender.scorer, Vectors):
        settings |= about["scaling"]
        settings["epochs"] = max(2, math.ceil(EPOCH_SHARE * first_epochs)) if epochs is None else epochs
        start = recommender.scorer.weights | {"table": _grown(recommender.scorer.weights["table"], old, merged)}
    facts = {"first_epochs": first_epochs, "updates": about.get("updates", 0) + 1}
    method, training = resolve(model or about["model"], None, settings)
    return build(merged, method, training, about["seed"], hidden=hidden, start=start, facts=facts, **options)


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


def _grown(table: np.ndarray, old: Interactions, new: Interactions) -> np.ndarray:
    """The old rows in their new places. A new node starts at the mean of its neighbours, or at random without any."""
    user_rows, item_rows = old.users.rows(new.users), old.items.rows(new.items)
    users = table[user_rows] * (user_rows >= 0)[:, None]
    items = table[item_rows + len(old.users)] * (item_rows >= 0)[:, None]
    for side, rows, edges, other in (
        (users, user_rows, new.graph, items),
        (items, item_rows, new.graph.T.tocsr(), users),
    ):
        fresh = edges[np.flatnonzero(rows < 0)]
        side[rows < 0] = fresh @ other / np.maximum(fresh.sum(1), 1e-12)[:, None]
    grown = np.vstack([users, items])
    blank = ~grown.any(1)
    grown[blank] = np.random.default_rng(0).normal(0, table.std(), (blank.sum(), table.shape[1]))
    return grown
