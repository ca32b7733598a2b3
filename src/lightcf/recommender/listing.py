"""From ranked row numbers to Arrow tables of the user's own ids."""

from functools import lru_cache

import numpy as np
import pyarrow as pa

from lightcf.data import Interactions
from lightcf.data.ids import as_arrow, repeated_text
from lightcf.scorers.ranker import Lists


def item_columns(data: Interactions, items: np.ndarray, **others: pa.Array) -> dict[str, pa.Array]:
    columns = {"item": data.items.take(items), **others}
    return columns if data.titles is None else columns | {"title": data.titles.take(as_arrow(items))}


def table(columns: dict[str, pa.Array]) -> pa.Table:
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def lists_table(data: Interactions, users: pa.Array, lists: Lists) -> pa.Table:
    filled = lists.items >= 0
    owners, places = filled.nonzero()
    numbers = {"score": lists.scores[filled], "rank": places + 1, "fallback": lists.fallback[owners]}
    columns = item_columns(data, lists.items[filled], **{name: as_arrow(values) for name, values in numbers.items()})
    return table({"user": users.take(as_arrow(owners))} | columns)


def list_table(data: Interactions, user: str | None, lists: Lists) -> pa.Table:
    """The same for one list, whose table would otherwise cost as much as its search."""
    count = _length(lists.items)
    ranks, fallback = _constant_columns(count, bool(lists.fallback[0]))
    scores = as_arrow(lists.scores[0, :count])
    columns = item_columns(data, lists.items[0, :count], score=scores, rank=ranks, fallback=fallback)
    return table({"user": repeated_text(user, count)} | columns)


def neighbours_table(data: Interactions, items: np.ndarray, scores: np.ndarray) -> pa.Table:
    count = _length(items)
    ranks, _ = _constant_columns(count, False)
    return table(item_columns(data, items[0, :count], score=as_arrow(scores[0, :count]), rank=ranks))


def _length(items: np.ndarray) -> int:
    return items.size if items[0, -1] >= 0 else int(items.argmin())


@lru_cache(4)
def _constant_columns(count: int, fallback: bool) -> tuple[pa.Array, pa.Array]:
    ranks = np.arange(1, count + 1)
    ranks.flags.writeable = False
    return as_arrow(ranks), as_arrow(np.full(count, fallback))
