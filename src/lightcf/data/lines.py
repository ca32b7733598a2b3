"""LightGCN's format: each line is a user and then all of that user's items."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import as_numpy, text_array
from lightcf.data.options import ReadOptions, hint
from lightcf.data.report import Report
from lightcf.data.table import Table, head_of, preview
from lightcf.data.text import blocks, single_spaced
from lightcf.errors import LightcfError
from lightcf.ids import as_arrow

TABLE_SHARE = 0.8  # Of the lines that have one width, from which the rest may be damage.


class LinesOrTableError(LightcfError):
    """A file of words that makes sense both ways."""


def holds_lines(path: Path, encoding: str | None) -> bool:
    """Lines name each user once and vary in length. A table repeats its users and has one width."""
    words = _words(next(blocks(path, encoding)))
    lengths = as_numpy(pc.list_value_length(words))
    widths = np.bincount(lengths, minlength=3)
    users_repeat = len(pc.unique(words.values.take(words.offsets[:-1]))) < len(words)
    if widths.argmax() == len(widths) - 1 == 2 and not widths[1]:
        return False  # Plain pairs.
    if widths[1] == len(words) or (users_repeat and widths.max() >= TABLE_SHARE * len(words)):
        return False
    if (
        not users_repeat
        and widths[3:5].max(initial=0) < TABLE_SHARE * len(words)
        and widths[3:].max(initial=0) < len(words)
    ):
        return True
    raise LinesOrTableError(
        f"Cannot tell what the lines of {path} hold:{preview([[' '.join(row)] for row in words[:4].to_pylist()])}\n"
        f"If each is a user and then items, pass {hint('format', 'lines')}. "
        f"If each is a user, an item and perhaps a weight, pass {hint('format', 'delimited')}."
    )


def lines_table(path: Path, options: ReadOptions, report: Report) -> Table:
    users, items = [], []
    for block in blocks(path, options.encoding):
        lines = _words(block.replace(options.separator, " ") if options.separator in (",", ";") else block)
        starts = as_numpy(lines.offsets)
        item_counts = np.diff(starts) - 1
        users.append(lines.values.take(as_arrow(np.repeat(starts[:-1], item_counts))))
        items.append(lines.values.take(as_arrow(np.delete(np.arange(starts[-1]), starts[:-1]))))
        report.drop("lines with a user and no items", np.count_nonzero(item_counts == 0))
    table = pa.Table.from_arrays([pa.chunked_array(ids, pa.large_string()) for ids in (users, items)], ["user", "item"])
    return Table("lines", head_of(table), lambda columns, _: table.select(columns).columns, table.column_names)


def _words(block: str) -> pa.ListArray:
    return pc.split_pattern(text_array([line for line in single_spaced(block).split("\n") if line]), " ")
