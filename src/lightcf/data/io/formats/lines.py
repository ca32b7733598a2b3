"""A line for each user, with all of that user's items: LightGCN's `1 5 7`, and SELFRec's `1:5 7`."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import as_numpy
from lightcf.data.ids import as_arrow, text_array
from lightcf.data.io.formats.files import File
from lightcf.data.io.formats.table import Table, loaded_table, preview
from lightcf.data.options import ReadOptions, hint
from lightcf.data.report import Report
from lightcf.errors import LightcfError

TABLE_SHARE = 0.8  # Where this share of the lines has one width, the rest may be damaged rows.


def holds_lines(file: File, encoding: str | None, usual_format: str) -> bool:
    """Lines name each user once and vary in length. A table repeats its users and has one width."""
    block = next(file.blocks(encoding))
    if _has_colons(block):
        return True
    words = _words(block)
    shares = np.bincount(as_numpy(pc.list_value_length(words)), minlength=5) / len(words)
    users_repeat = len(pc.unique(words.values.take(words.offsets[:-1]))) < len(words)
    if shares[1:3].max() == 1 or (users_repeat and shares.max() >= TABLE_SHARE):
        return False
    may_be_table = shares.max() == 1 or shares[3:5].max() >= TABLE_SHARE
    if not users_repeat and not may_be_table:
        return True
    if usual_format in ("lines", "delimited"):
        return usual_format == "lines"
    raise LightcfError(
        f"Cannot tell what the lines of {file.name} hold:{preview([[' '.join(row)] for row in words[:4].to_pylist()])}"
        f"\nIf each is a user and then items, pass {hint('format', 'lines')}. "
        f"If each is a user, an item and perhaps a weight, pass {hint('format', 'delimited')}."
    )


def lines_table(file: File, options: ReadOptions, report: Report) -> Table:
    users, items = [], []
    for lines in _lines(file, options, report):
        starts = as_numpy(lines.offsets)
        item_counts = np.diff(starts) - 1
        users.append(lines.values.take(as_arrow(np.repeat(starts[:-1], item_counts))))
        items.append(lines.values.take(as_arrow(np.delete(np.arange(starts[-1]), starts[:-1]))))
        report.drop("lines with a user and no items", np.count_nonzero(item_counts == 0))
    table = pa.Table.from_arrays([pa.chunked_array(ids, pa.large_string()) for ids in (users, items)], ["user", "item"])
    return loaded_table(file.name, "lines", table)


def _lines(file: File, options: ReadOptions, report: Report) -> Iterator[pa.ListArray]:
    encoding = report.convention("encoding", options)
    separator = report.convention("separator", options)
    has_colons = _has_colons(next(file.blocks(encoding), ""))
    for block in file.blocks(encoding):
        block = re.sub(r"(?m)^([^:\n]*):", r"\1 ", block) if has_colons else block
        yield _words(block.replace(separator, " ") if separator in (",", ";") else block)


def _has_colons(block: str) -> bool:
    """Whether each line starts with a user of its own and a colon. In `user:1 5` and `u:1 i:5` it is part of an id."""
    starts = [re.fullmatch(r"\s*([^:\s]+):([^:]*)", line) for line in block.splitlines() if line.strip()]
    return bool(starts) and len({start[1] for start in starts if start}) == len(starts)


def _words(block: str) -> pa.ListArray:
    lines = pc.ascii_trim_whitespace(pc.split_pattern(text_array([block]), "\n").values)
    return pc.ascii_split_whitespace(lines.filter(pc.binary_length(lines).cast(pa.bool_())))
