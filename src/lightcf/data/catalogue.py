"""The item catalogue: what is known of the items apart from who took them."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import take_or_null
from lightcf.data.ids import Ids, as_arrow

type Kind = Literal["text", "category", "tags", "number", "date", "vector", "label"]

USES: dict[Kind, str] = {
    "text": "content by its words, rules",
    "category": "content, rules",
    "tags": "content by each tag, rules",
    "number": "content, rules with ranges",
    "vector": "content as it is",
    "date": "only rules with ranges, and returned columns",
    "label": "only rules and returned columns",
}


@dataclass(frozen=True, eq=False, repr=False)
class Catalogue:
    """A row for each item, with columns under the user's own names. An empty cell is null.

    Attributes:
        ids: The items.
        columns: Text, categories and labels are large strings, tags are large lists of those, numbers are float64,
            dates are timestamps in seconds, and vectors are fixed-size lists of float32.
        kinds: What each column holds. A label, such as a link or a bar code, says nothing of what an item is like.
        title: The column that holds the titles, if any does.
        id_column: What the source called the column of ids.
        spellings: How the source spelled each column, such as its decimal mark, for reading later rows alike.
    """

    ids: Ids
    columns: dict[str, pa.Array]
    kinds: dict[str, Kind]
    title: str | None = None
    id_column: str | None = None
    spellings: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"Catalogue({len(self):,} items; {', '.join(f'{name}: {kind}' for name, kind in self.kinds.items())})"

    def aligned(self, items: Ids) -> Self:
        """A row for each of these items, in their order. It is empty for one that is not listed."""
        if items == self.ids:
            return self
        rows = self.ids.rows(items)
        return replace(self, ids=items, columns={name: take_or_null(each, rows) for name, each in self.columns.items()})

    def where(self, kept: np.ndarray) -> Self:
        """The rows that a boolean mask marks."""
        return self if kept.all() else self.aligned(self.ids.where(kept))

    def updated(self, later: Catalogue) -> Self:
        """With the rows and columns of `later`, whose cells replace those here. Known ids keep their rows."""
        ids, kinds = self.ids.extended(later.ids), self.settled_kinds()
        old, new = self.aligned(ids).columns, dict(later.aligned(ids).columns)
        rows = later.ids.rows(ids)
        sources = as_arrow(np.where(rows < 0, np.arange(len(ids)), len(ids) + rows))
        for name in new.keys() & kinds.keys():
            new[name] = pa.concat_arrays([old[name], later.columns[name]]).take(sources)
        if ids is self.ids and all(name in old and column.equals(old[name]) for name, column in new.items()):
            return self
        return replace(
            self,
            ids=ids,
            columns=old | new,
            kinds=self.kinds | later.kinds | kinds,
            title=self.title if self.title in kinds else later.title,
            spellings=self.spellings | later.spellings,
        )

    def fits(self, later: Catalogue) -> bool:
        """Whether the columns that both have are of one type, as `updated` needs them."""
        shared = later.columns.keys() & self.settled_kinds().keys()
        return all(later.columns[name].type == self.columns[name].type for name in shared)

    def settled_kinds(self) -> dict[str, Kind]:
        """The kinds of the columns that have a value. An empty column may yet turn out to be of any."""
        return {name: kind for name, kind in self.kinds.items() if self.columns[name].null_count < len(self)}

    def titles_of(self, items: Ids) -> pa.Array | None:
        """A title or null for each of these items, if there is a column of titles."""
        return None if self.title is None else take_or_null(self.columns[self.title], self.ids.rows(items))

    def to_arrow(self) -> pa.Table:
        """The ids, as the first column, and the others."""
        return pa.Table.from_arrays([self.ids.text, *self.columns.values()], [self.id_column or "item", *self.columns])

    def describe(self) -> list[dict[str, Any]]:
        """For each column: its kind, the share that is filled, its number of distinct values or tags, and its use."""
        return [
            {
                "column": name,
                "kind": kind,
                "filled": (len(self) - (values := self.columns[name]).null_count) / max(len(self), 1),
                "distinct": None if kind == "vector" else _distinct(values.flatten() if kind == "tags" else values),
                "use": "titles, " * (name == self.title) + USES[kind],
            }
            for name, kind in self.kinds.items()
        ]


def _distinct(values: pa.Array) -> int:
    return pc.count_distinct(values).as_py()
