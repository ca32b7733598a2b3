"""Item titles from a second table."""

from os import PathLike
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import as_floats, decoded, take_or_null
from lightcf.data.io.formats import file_table, frame_table
from lightcf.data.io.header import MOST_TITLE_ROWS
from lightcf.data.io.id_column import IdColumn
from lightcf.data.io.names import named, recognised
from lightcf.data.io.text import existing_file
from lightcf.data.options import ReadOptions
from lightcf.data.report import Report
from lightcf.errors import LightcfError
from lightcf.ids import Ids, text_array


def read_titles(source: Any, items: Ids, item_column: str, encoding: str | None) -> pa.Array:
    """The first title of each item, or null. Without usual names, the columns are the id and then the title."""
    if isinstance(source, str | PathLike):
        report = Report(source=str(source))
        table = file_table(existing_file(source), ReadOptions(encoding=encoding, header=True), report)
    else:
        report, table = Report(source="the table of titles"), frame_table(source)
    # A header that is not recognised does no harm: it is one more id that no item has.
    candidates = table.head[:MOST_TITLE_ROWS] if table.names is None else [table.names]
    columns, start = [0, 1], 0
    for row, names in enumerate(candidates):
        key = (named(names, item_column) or recognised(names, "item") or named(names, "id"))[:1]
        titles = [column for column in recognised(names, "title") if column not in key]
        if key and len(names) > 1:
            if not titles and sum(map(bool, names)) > 2:
                raise LightcfError(f"Cannot tell which of {names} in {report.source} is the title. Name it 'title'.")
            columns, start = [key[0], titles[0] if titles else int(key[0] == 0)], row + (table.names is None)
            break
    if not any(len(row) > 1 for row in table.head[start:]):
        raise LightcfError(f"There are no titles in {report.source}. It needs a column of item ids and one of titles.")

    keys, texts = IdColumn("item"), [text_array([])]
    for batch in filter(len, table.load(columns, start)):
        if any(pa.types.is_nested(column.type) for column in batch.columns):
            raise LightcfError(f"The titles in {report.source} are not text. Name their column 'title'.")
        keys.add(decoded(batch[0]))
        texts.append(decoded(batch[1]).cast(pa.large_string()))
    ids, rows = keys.finish()
    text = pc.utf8_trim_whitespace(pa.concat_arrays(texts))
    known = np.flatnonzero((as_floats(pc.binary_length(text)) > 0) & (rows >= 0))[::-1]
    first = np.full(len(ids) + 1, -1)  # The extra place answers for unknown items.
    first[rows[known]] = known
    aligned = take_or_null(text, first[ids.rows(items)])
    if not len(known):
        raise LightcfError(f"The titles in {report.source} are all empty. Fill that column, or pass no titles.")
    if aligned.null_count == len(aligned):
        raise LightcfError(
            f"No item has a title in {report.source}: its ids look like {ids.text[:3].to_pylist()}, and the items' "
            f"like {items.text[:3].to_pylist()}. Spell them alike, in a column named as in the log."
        )
    return aligned
