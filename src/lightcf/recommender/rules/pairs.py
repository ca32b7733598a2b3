"""Items that single users must not get."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, NamedTuple, Self

import numpy as np

from lightcf.data.ids import Ids, id_list, id_text, text_array
from lightcf.errors import LightcfError
from lightcf.scorers.query import row_spans
from lightcf.scorers.ranker import Barred


class Pairs(NamedTuple):
    """User n must not get `items[spans[n, 0]:spans[n, 1]]`. A spare last span serves all other users."""

    users: Ids
    spans: np.ndarray
    items: np.ndarray

    @classmethod
    def of(cls, source: Any, known: Ids) -> Self:
        """Read a dict of user: items, or a table or file of user and item. Unknown items are ignored."""
        users, owners, rows = owned_items(source, known, "user", "pairs to exclude")
        kept = (owners >= 0) & (rows >= 0)
        keys = np.sort(owners[kept].astype(np.int64) << 32 | rows[kept])
        return cls(users, row_spans((keys >> 32).searchsorted(np.arange(len(users) + 2))), keys.astype(np.int32))

    def barred(self, users: Ids | list[str]) -> Barred:
        """Return the items for a list for each of these users."""
        return self.spans[self.users.rows(users)], self.items


def owned_items(source: Any, known: Ids, role: str, name: str) -> tuple[Ids, np.ndarray, np.ndarray]:
    """The owners in a dict of owner: items, or in a table's `role` column, and each entry's owner and item, or -1."""
    if isinstance(source, Mapping) and source.keys() != {role, "item"}:
        return _listed(source, known)
    return _read(source, known, role, name)


def _listed(source: Mapping[Any, Any], known: Ids) -> tuple[Ids, np.ndarray, np.ndarray]:
    lists = [id_list(items) for items in source.values()]
    users = Ids(text_array([id_text(user) for user in source]))
    owners = users.rows(list(source)).repeat([len(each) for each in lists])
    return users, owners, known.rows([item for each in lists for item in each])


def _read(source: Any, known: Ids, role: str, name: str) -> tuple[Ids, np.ndarray, np.ndarray]:
    # Readers are slow to import, and serving needs none.
    from lightcf.data.arrays import decoded
    from lightcf.data.io.formats import file_table
    from lightcf.data.io.formats.files import Scratch, plain_file
    from lightcf.data.io.formats.frames import frame_table
    from lightcf.data.io.names import recognised
    from lightcf.data.io.values.ids import IdColumn
    from lightcf.data.options import ReadOptions
    from lightcf.data.report import Report

    is_file, users, items = isinstance(source, str | PathLike), IdColumn(role), IdColumn("item")
    with Scratch() as scratch:
        if is_file:
            table = file_table(plain_file(source, scratch), ReadOptions(header=True), Report(str(source)))
        else:
            table = frame_table(source)
        names = table.names or next(iter(table.head), [])
        columns = recognised(names, role)[:1] + recognised(names, "item")[:1]
        if len(columns) < 2:
            raise LightcfError(f"The {name} have the columns {names}. Name two of them {role!r} and 'item'.")
        start = int(table.names is None)
        for user, item in table.load(columns, start) if table.head[start:] else ():
            if len(user):
                users.add(decoded(user))
                items.add(decoded(item))
    who, what = users.finish(), items.finish()
    rows, firsts = np.unique(who.rows[who.rows >= 0], return_index=True)
    owners = Ids(who.ids.take(rows[firsts.argsort()]))  # in the table's order
    return owners, who.rows_in(owners), np.append(known.rows(what.ids), -1)[what.rows]
