"""Carrying learned weights over to data with other users and items."""

import numpy as np

from lightcf.data import Interactions
from lightcf.errors import LightcfError
from lightcf.training.runtime import WarmStart
from lightcf.util.archive import nested


def carry_over(start: WarmStart, data: Interactions, initial: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The earlier weights in the shapes of the `initial` ones for `data`.

    Along an axis with an entry for each node, user or item, known ones keep their values and new ones get their
    initial values. In the table itself, a new node starts at the mean of its neighbours.
    """
    old, learned = start.data, nested("weights", start.scorer.arrays())
    # A node that has lost all its likes must not keep what they taught it.
    users = np.where(np.diff(data.matrix.indptr), old.users.rows(data.users), -1)
    items = np.where(data.item_degrees, old.items.rows(data.items), -1)
    nodes = np.append(users, np.where(items < 0, -1, items + len(old.users)))
    moves = {(len(old.items), len(items)): items, (len(old.users), len(users)): users}
    moves[len(old.users) + len(old.items), len(nodes)] = nodes
    weights = {}
    for name, fresh in initial.items():
        if name == "table":
            weights[name] = _grown_table(learned[name], users, items, len(old.users), data)
        else:
            weights[name] = _moved(learned[name], fresh, moves) if name in learned else fresh
        if weights[name].shape != fresh.shape:
            raise LightcfError(
                f"The learned {name} has the shape {weights[name].shape}, and these settings need {fresh.shape}. "
                "An update cannot change a model's size; fit it again."
            )
    return weights


def _moved(learned: np.ndarray, fresh: np.ndarray, moves: dict[tuple[int, int], np.ndarray]) -> np.ndarray:
    """`moves` has the old row of each new one, by an axis's old and new size."""
    for axis, sizes in enumerate(zip(learned.shape, fresh.shape, strict=False)):
        if sizes in moves and (axis == 0 or sizes[0] != sizes[1]):
            moved = learned.take(moves[sizes], axis)
            is_new = (moves[sizes] < 0).reshape(-1, *[1] * (moved.ndim - axis - 1))
            return np.where(is_new, fresh, moved) if moved.shape == fresh.shape else moved
    return learned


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
