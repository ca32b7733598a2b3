"""LightGCN's format: each line is a user and then all of that user's items."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import as_numpy
from lightcf.data.io.table import Table, loaded_table, preview
from lightcf.data.io.text import blocks
from lightcf.data.options import ReadOptions, hint
from lightcf.data.report import Report
from lightcf.errors import LightcfError
from lightcf.ids import as_arrow, text_array

TABLE_SHARE = 0.8  # Where this share of the lines has one width, the rest may be damaged rows.


class LinesOrTableError(LightcfError):
    """A file of words that makes sense both ways."""


def holds_lines(path: Path, encoding: str | None) -> bool:
    """Lines name each user once and vary in length. A table repeats its users and has one width."""
    words = _words(next(blocks(path, encoding)))
    shares = np.bincount(as_numpy(pc.list_value_length(words)), minlength=5) / len(words)
    users_repeat = len(pc.unique(words.values.take(words.offsets[:-1]))) < len(words)
    if shares[1:3].max() == 1 or (users_repeat and shares.max() >= TABLE_SHARE):
        return False
    may_be_table = shares.max() == 1 or shares[3:5].max() >= TABLE_SHARE
    if not users_repeat and not may_be_table:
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
    return loaded_table("lines", table)


def _words(block: str) -> pa.ListArray:
    lines = pc.ascii_trim_whitespace(pc.split_pattern(text_array([block]), "\n").values)
    return pc.ascii_split_whitespace(lines.filter(pc.binary_length(lines).cast(pa.bool_())))
