"""Finding ids and histories in a model's data."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data import Interactions
from lightcf.data.ids import Ids
from lightcf.errors import UnknownId


def find_users(data: Interactions, text: str, k: int) -> list[dict[str, Any]]:
    rows = _matches(text, data.users, None, np.diff(data.matrix.indptr))[:k]
    return [{"user": name} for name in data.users.take(rows).to_pylist()]


def find_items(data: Interactions, text: str, k: int) -> list[dict[str, Any]]:
    return _items(data, _matches(text, data.items, data.titles, data.item_degrees)[:k])


def liked_items(data: Interactions, user: str, k: int) -> list[dict[str, Any]]:
    """Return up to `k` items that the user liked: latest first, or heaviest first where there are no times."""
    row = data.users.rows([user])[0]
    if row < 0:
        raise UnknownId(f"The model has no user {user!r}. Look for the id at /users.")
    own = slice(*data.matrix.indptr[row : row + 2])
    order = np.argsort(-(data.matrix.data if data.times is None else data.times)[own], kind="stable")
    return _items(data, data.matrix.indices[own][order[:k]])


def _matches(text: str, ids: Ids, titles: pa.Array | None, likes: np.ndarray) -> np.ndarray:
    """Rows whose id or title contains the text: the very id first, then by their number of likes."""
    found = np.zeros(len(ids), bool)
    for column in (ids.text,) if titles is None else (ids.text, titles):
        found[pc.indices_nonzero(pc.match_substring(column, text, ignore_case=True)).to_numpy()] = True
    rows = np.flatnonzero(found)
    return rows[np.lexsort((-likes[rows], rows != ids.rows([text])[0]))]


def _items(data: Interactions, rows: np.ndarray) -> list[dict[str, Any]]:
    return [
        {"item": data.items.text[row].as_py()} | ({} if data.titles is None else {"title": data.titles[row].as_py()})
        for row in rows
    ]
