"""Loading the tables of a catalogue, with one row for each id."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import as_mask, decoded, take_or_null
from lightcf.data.ids import TEXT, Ids, text_array
from lightcf.data.io.formats.table import Table
from lightcf.data.io.items.columns import as_text, plain_cells
from lightcf.data.io.items.kinds import decimal_mark
from lightcf.data.io.items.layout import ItemLayout
from lightcf.data.io.names import plain
from lightcf.data.io.values.ids import IdColumn, without_float_endings
from lightcf.data.report import Report
from lightcf.errors import LightcfError

TOTALS = "total", "totals", "grandtotal", "sum"  # what a spreadsheet has below its rows


class Rows:
    """Takes one table after another, and joins their columns by name. The log's `items` keep their spelling.

    Only in an update does a key that a record lacks differ from an empty cell.
    """

    def __init__(self, items: Ids, report: Report, is_update: bool) -> None:
        self.items, self.report, self.is_update = items, report, is_update
        self.id_column: str | None = None
        self.title: str | None = None
        self.separators: dict[str, str | None] = {}  # for each column, that of its text file
        self.typed: set[str] = set()  # the columns that held numbers, and not their text
        self.spelling: dict[str, str] = {}
        self._keys = IdColumn("item", self.items)
        self._headers: list[str] = []
        self._batches: list[dict[str, pa.Array]] = []
        self._is_blank: list[np.ndarray] = []
        self._count = 0
        self._given: dict[str, list[np.ndarray]] = {}  # in an update, the rows that have each column

    def add(self, table: Table, layout: ItemLayout, names: dict[int, str]) -> None:
        """Load the columns that have `names`."""
        self.id_column = names[layout.key] if layout.names else None
        names = {position: name for position, name in names.items() if position != layout.key}
        self.title = self.title or (None if layout.title is None else names.get(layout.title))
        self.separators |= dict.fromkeys(names.values(), table.separator)
        if mark := decimal_mark(table.head):
            self.spelling["decimal"] = mark
        if layout.names and table.names is None and layout.names[layout.key] not in self.items:
            self._headers.append(layout.names[layout.key])
        first = self._count
        for key, *others in table.load([layout.key, *names], layout.start):
            if pa.types.is_nested(key.type):
                raise LightcfError(f"The ids in {table.source} are {key.type}. Name the column of ids as in the log.")
            if len(key):
                batch = dict(zip(names.values(), others, strict=True))
                self.typed |= {name for name, cells in batch.items() if _is_fractional(cells.type)}
                self._keys.add(decoded(key))
                self._batches.append(batch := {name: plain_cells(cells) for name, cells in batch.items()})
                filled = [as_mask(cells.is_valid()) for cells in batch.values()]
                self._is_blank.append(~np.any([np.zeros(len(key), bool), *filled], axis=0))
                self._count += len(key)
        if self.is_update and names:
            rows = np.arange(first, self._count)
            given = [rows[mask] for mask in table.present(list(names))] if table.present else [rows] * len(names)
            for name, own in zip(names.values(), given, strict=True):
                self._given.setdefault(name, []).append(own)

    def finish(self) -> Ids:
        """The ids, in the order of their first rows."""
        labels = without_float_endings(self._keys.finish(), [slice(None)], self.items)
        is_blank = np.concatenate(self._is_blank)
        self.report.drop("catalogue rows with no item id", np.count_nonzero((labels.rows < 0) & ~is_blank))
        # Exports that were joined into one file repeat their header.
        is_header = np.append(as_mask(pc.is_in(labels.ids.text, text_array(self._headers))), False)
        self._numbers = np.where(is_header[labels.rows], -1, labels.rows)
        if (last := np.flatnonzero(self._numbers >= 0)[-1:]).size:
            name = labels.ids.text[int(self._numbers[last[0]])].as_py()
            if plain(name) in TOTALS and name not in self.items:
                self.report.drop(f"the catalogue's last row, {name!r}", 1)
                self._numbers[last] = -1
        numbers, firsts, counts = np.unique(self._numbers, return_index=True, return_counts=True)
        if not (has_id := numbers >= 0).any():
            raise LightcfError(
                f"The column of ids in {self.report.source} is empty. Fill it, or name another as in the log."
            )
        if len(repeated := numbers[has_id & (counts > 1)]):
            self.report.remark(
                f"Items with several rows in {self.report.source}: {len(repeated):,}, such as "
                f"{labels.ids.text[int(repeated[0])].as_py()!r}. In each column, the last filled cell counts."
            )
        self._listed = self._numbers[np.sort(firsts[has_id])]
        return Ids(labels.ids.take(self._listed))

    def lacking(self, name: str) -> np.ndarray:
        """Mark those of an update's ids for which no row has this column, not even as an empty cell."""
        return ~np.isin(self._listed, self._numbers[np.concatenate(self._given[name])])

    def pop(self, name: str) -> pa.Array:
        """Hand over a column, with the last filled cell of each of the ids that `finish` gave."""
        parts = [batch.pop(name, None) for batch in self._batches]
        kinds = {part.type for part in parts if part is not None}
        kind = kinds.pop() if len(kinds) == 1 else TEXT
        column = pa.concat_arrays(
            [
                pa.nulls(len(rows), kind) if part is None else part if part.type == kind else as_text(part)
                for part, rows in zip(parts, self._is_blank, strict=True)
            ]
        )
        del parts
        if len(self._listed) == len(column):
            return column
        filled = np.flatnonzero(as_mask(column.is_valid()) & (self._numbers >= 0))
        last = np.full(self._numbers.max() + 1, -1)
        np.maximum.at(last, self._numbers[filled], filled)
        return take_or_null(column, last[self._listed])


def _is_fractional(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_decimal(kind)
