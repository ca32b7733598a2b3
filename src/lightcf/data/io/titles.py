"""Item titles from a second table."""

from os import PathLike
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import as_floats, decoded, distinct, take_or_null
from lightcf.data.ids import TEXT, Ids, text_array
from lightcf.data.io.formats.files import Scratch
from lightcf.data.io.formats.table import Table
from lightcf.data.io.items.layout import item_layout
from lightcf.data.io.items.tables import item_table
from lightcf.data.io.names import named, recognised
from lightcf.data.io.values.ids import IdColumn
from lightcf.data.options import ReadOptions
from lightcf.data.ordering import run_starts
from lightcf.data.report import Report
from lightcf.errors import LightcfError


def read_titles(source: Any, items: Ids, item_column: str, encoding: str | None) -> pa.Array:
    """The commonest title of each item, or null. Without usual names, the columns are the id and then the title."""
    name = str(source) if isinstance(source, str | PathLike) else "the table of titles"
    keys, texts = IdColumn("item"), [text_array([])]
    with Scratch() as scratch:
        table = item_table(source, scratch, ReadOptions(encoding=encoding), Report(name))
        for key, title in table.load(*_layout(table, items, item_column, name)):
            if pa.types.is_nested(key.type) or pa.types.is_nested(title.type):
                raise LightcfError(f"The titles in {name} are not text. Name their column 'title'.")
            if len(key):
                keys.add(decoded(key))
                texts.append(decoded(title).cast(TEXT))
    labels, text = keys.finish(), pc.utf8_trim_whitespace(pa.concat_arrays(texts))
    if not len(filled := np.flatnonzero((as_floats(pc.binary_length(text)) > 0) & (labels.rows >= 0))):
        raise LightcfError(f"The titles in {name} are all empty. Fill that column, or pass no titles.")
    best = filled[_commonest(labels.rows[filled], distinct(pa.chunked_array([text]))[1][filled])]
    rows = np.full(len(labels.ids) + 1, -1)  # The extra place answers for unknown items.
    rows[labels.rows[best]] = best
    aligned = take_or_null(text, rows[labels.ids.rows(items)])
    if aligned.null_count == len(aligned):
        raise LightcfError(
            f"No item has a title in {name}: its ids look like {labels.ids.text[:3].to_pylist()}, and the items' "
            f"like {items.text[:3].to_pylist()}. Spell them alike, in a column named as in the log."
        )
    return aligned


def _layout(table: Table, items: Ids, item_column: str, name: str) -> tuple[list[int], int]:
    """The columns of the id and the title, and the first row of data."""
    layout = item_layout(table, items, item_column)
    if not any(len(row) > 1 for row in table.head[layout.start :]):
        raise LightcfError(f"There are no titles in {name}. It needs a column of item ids and one of titles.")
    names = layout.names or []
    is_named = named(names, item_column) or recognised(names, "item") or named(names, "id")
    if layout.title is None and is_named and sum(map(bool, names)) > 2:
        raise LightcfError(f"Cannot tell which of {names} in {name} is the title. Name it 'title'.")
    return [layout.key, int(layout.key == 0) if layout.title is None else layout.title], layout.start


def _commonest(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each key, the first position of its commonest value. Of equally common ones the earliest wins."""
    _, firsts, counts = np.unique(keys.astype(np.int64) << 32 | values, return_index=True, return_counts=True)
    firsts = firsts[np.lexsort((firsts, -counts, keys[firsts]))]
    return firsts[run_starts(keys[firsts])]
