"""Carrying a learned table over to data with other users and items."""

import numpy as np

from lightcf.data import Interactions


def grown(table: np.ndarray, old: Interactions, new: Interactions) -> np.ndarray:
    """The old rows in their new places. A new node starts at the mean of its neighbours, or at random without any."""
    # A node that has lost all its likes must not keep what they taught it.
    user_rows = np.where(np.diff(new.matrix.indptr), old.users.rows(new.users), -1)
    item_rows = np.where(new.item_degrees, old.items.rows(new.items), -1)
    users = table[user_rows] * (user_rows >= 0)[:, None]
    items = table[item_rows + len(old.users)] * (item_rows >= 0)[:, None]
    for side, rows, edges, other in (
        (users, user_rows, new.graph, items),
        (items, item_rows, new.graph.T.tocsr(), users),
    ):
        fresh = edges[np.flatnonzero(rows < 0)]
        side[rows < 0] = fresh @ other / np.maximum(fresh.sum(1), 1e-12)[:, None]
    whole = np.vstack([users, items])
    blank = ~whole.any(1)
    whole[blank] = np.random.default_rng(0).normal(0, table.std(), (blank.sum(), table.shape[1]))
    return whole
