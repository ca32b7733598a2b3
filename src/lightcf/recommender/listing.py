"""From ranked row numbers to Arrow tables of the user's own ids."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, cast

import numpy as np
import pyarrow as pa

from lightcf.data import Interactions
from lightcf.data.ids import TAKE, as_arrow, repeated_text, text_array
from lightcf.recommender.rules.columns import column_name
from lightcf.scorers.ranker import Lists

OWN_NAMES = {"user", "basket", "item", "score", "rank", "fallback", "title"}

type Shown = dict[str, pa.Array] | None  # columns of the catalogue, by their names in an answer


def shown_columns(data: Interactions, names: str | Iterable[str] | None) -> Shown:
    """The catalogue's columns of these names. One that is named like a column of the answer gets `item_` in front."""
    if names is None:
        return None
    shown = {}
    for given in [names] if isinstance(names, str) or not isinstance(names, Iterable) else names:
        label = name = column_name(data.attributes, str(given))
        assert data.attributes is not None
        if name.lower() == "title" and name == data.attributes.title and data.titles is not None:
            continue
        # Databases and spreadsheets ignore the letter case of a name.
        while label.lower() in OWN_NAMES or (label != name and label in data.attributes.columns):
            label = f"item_{label}"
        shown[label] = data.attributes.columns[name]
    return shown


def item_columns(data: Interactions, items: np.ndarray, shown: Shown = None, **others: pa.Array) -> dict[str, pa.Array]:
    rows = as_arrow(items)
    columns = {"item": TAKE.call([data.items.text, rows]), **others}
    if data.titles is not None:
        columns["title"] = TAKE.call([data.titles, rows])
    return columns | {name: TAKE.call([cells, rows]) for name, cells in shown.items()} if shown else columns


def table(columns: dict[str, pa.Array]) -> pa.Table:
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def lists_table(data: Interactions, users: pa.Array, lists: Lists, shown: Shown = None) -> pa.Table:
    filled = lists.items >= 0
    owners, places = filled.nonzero()
    numbers = {"score": lists.scores[filled], "rank": places + 1, "fallback": lists.fallback[owners]}
    columns = item_columns(data, lists.items[filled], shown, **{name: as_arrow(each) for name, each in numbers.items()})
    return table({"user": users.take(as_arrow(owners))} | columns)


def list_table(data: Interactions, user: str | None, lists: Lists, shown: Shown = None) -> pa.Table:
    """The same for one list, whose table would otherwise cost as much as its search."""
    count = _length(lists.items)
    ranks, fallback = _constant_columns(count, bool(lists.fallback[0]))
    scores = as_arrow(lists.scores[0, :count])
    columns = item_columns(data, lists.items[0, :count], shown, score=scores, rank=ranks, fallback=fallback)
    return table({"user": repeated_text(user, count)} | columns)


def named_table(data: Interactions, users: Sequence[str | None], lists: Lists, shown: Shown = None) -> pa.Table:
    """The table for some users' lists, or for that of a history, whose user is None."""
    if len(users) == 1:
        return list_table(data, users[0], lists, shown)
    return lists_table(data, text_array(cast(Sequence[str], users)), lists, shown)


def list_rows(data: Interactions, user: str | None, lists: Lists) -> list[dict[str, Any]]:
    """The rows of `list_table`, in a fraction of the time that they take through Arrow."""
    items, fallback = lists.items[0, : _length(lists.items)].tolist(), bool(lists.fallback[0])
    cells = zip(data.items.cells.take(items), lists.scores[0].tolist(), strict=False)
    rows = [
        {"user": user, "item": item, "score": score, "rank": rank, "fallback": fallback}
        for rank, (item, score) in enumerate(cells, 1)
    ]
    if data.title_cells is not None:
        for row, title in zip(rows, data.title_cells.take(items), strict=True):
            row["title"] = title
    return rows


def neighbours_table(data: Interactions, items: np.ndarray, scores: np.ndarray, shown: Shown = None) -> pa.Table:
    count = _length(items)
    ranks, _ = _constant_columns(count, False)
    return table(item_columns(data, items[0, :count], shown, score=as_arrow(scores[0, :count]), rank=ranks))


def _length(items: np.ndarray) -> int:
    return items.size if items[0, -1] >= 0 else int(items.argmin())


@lru_cache(4)
def _constant_columns(count: int, fallback: bool) -> tuple[pa.Array, pa.Array]:
    ranks = np.arange(1, count + 1)
    ranks.flags.writeable = False
    return as_arrow(ranks), as_arrow(np.full(count, fallback))
