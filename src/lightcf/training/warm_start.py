"""Carrying learned weights over to data with other users and items."""

import numpy as np
from scipy.sparse import block_diag

from lightcf.data import Interactions
from lightcf.errors import LightcfError
from lightcf.models import Model
from lightcf.training.runtime import WarmStart
from lightcf.training.trainer import initial_weights
from lightcf.util.archive import nested


def carry_over(start: WarmStart, data: Interactions, model: Model, seed: int) -> dict[str, np.ndarray]:
    """The earlier weights, in the shapes that the model needs for `data`.

    Along an axis with an entry for each node, user or item, known ones keep their values and new ones get their
    initial values. In the table itself, a new node starts at the mean of its neighbours.
    """
    old, learned = start.data, nested("weights", start.scorer.arrays())
    # A node that has lost all its likes must not keep what they taught it.
    users = np.where(np.diff(data.matrix.indptr), old.users.rows(data.users), -1)
    items = np.where(data.item_degrees, old.items.rows(data.items), -1)
    old_rows = {
        "users": users,
        "items": items,
        "nodes": np.append(users, np.where(items < 0, -1, items + len(old.users))),
    }
    weights = initial_weights(model, data.graph, seed)
    axes = _axes(model, data, weights) if len(weights) > 1 else {}
    for name in weights.keys() & learned.keys():
        fresh = weights[name]
        if name == "table":
            weights[name] = _grown_table(learned[name], users, items, len(old.users), data)
        else:
            weights[name] = _moved(learned[name], fresh, [old_rows.get(axis) for axis in axes[name]])
        if weights[name].shape != fresh.shape:
            raise LightcfError(
                f"The learned {name} has the shape {weights[name].shape}, and these settings need {fresh.shape}. "
                "An update cannot change a model's size; fit it again."
            )
    return weights


def _axes(model: Model, data: Interactions, weights: dict[str, np.ndarray]) -> dict[str, list[str]]:
    """What each axis of each weight counts. Sizes can be equal by chance, so it adds one user and two items to see."""
    larger = initial_weights(model, block_diag([data.graph, np.ones((1, 2), np.float32)], "csr"), 0)
    by_growth = {1: "users", 2: "items", 3: "nodes"}
    return {
        name: [by_growth.get(growth, "other") for growth in np.subtract(larger[name].shape, values.shape)]
        for name, values in weights.items()
    }


def _moved(learned: np.ndarray, fresh: np.ndarray, old_rows: list[np.ndarray | None]) -> np.ndarray:
    """`old_rows` has, for each axis that follows the data, where each entry was before, or -1."""
    is_new = np.zeros(fresh.shape, bool)
    for axis, rows in enumerate(old_rows[: learned.ndim]):
        if rows is not None:
            learned = learned.take(rows, axis)
            np.moveaxis(is_new, axis, 0)[rows < 0] = True
    return np.where(is_new, fresh, learned) if learned.shape == fresh.shape else learned


def _grown_table(
    table: np.ndarray, user_rows: np.ndarray, item_rows: np.ndarray, split: int, data: Interactions
) -> np.ndarray:
    users = table[user_rows] * (user_rows >= 0)[:, None]
    items = table[item_rows + split] * (item_rows >= 0)[:, None]
    for side, rows, edges, other in (
        (users, user_rows, data.graph, items),
        (items, item_rows, data.graph.T.tocsr(), users),
    ):
        fresh = edges[np.flatnonzero(rows < 0)]
        side[rows < 0] = fresh @ other / np.maximum(fresh.sum(1), 1e-12)[:, None]
    whole = np.vstack([users, items])
    blank = ~whole.any(1)  # the new nodes that have no neighbour
    whole[blank] = np.random.default_rng(0).normal(0, table.std(), (blank.sum(), table.shape[1]))
    return whole
