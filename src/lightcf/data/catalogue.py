"""The item catalogue: what is known of the items apart from who took them."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import pyarrow as pa

from lightcf.data.arrays import take_or_null
from lightcf.data.ids import Ids

type Kind = Literal["text", "category", "tags", "number", "date", "vector", "label"]


@dataclass(frozen=True, eq=False)
class Catalogue:
    """A row for each item, with columns under the user's own names. An empty cell is null.

    Attributes:
        ids: The items.
        columns: Text, categories and labels are large strings, tags are large lists of those, numbers are float64,
            dates are timestamps in seconds, and vectors are fixed-size lists of float32.
        kinds: What each column holds. A label, such as a link or a bar code, says nothing of what an item is like.
        title: The column that holds the titles, if any does.
    """

    ids: Ids
    columns: dict[str, pa.Array]
    kinds: dict[str, Kind]
    title: str | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def aligned(self, items: Ids) -> Self:
        """A row for each of these items, in their order. It is empty for one that is not listed."""
        if items == self.ids:
            return self
        rows = self.ids.rows(items)
        return replace(self, ids=items, columns={name: take_or_null(each, rows) for name, each in self.columns.items()})
