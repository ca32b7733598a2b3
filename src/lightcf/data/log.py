"""From a table to a log: id maps, and a pair for each usable row."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import decoded, text_array
from lightcf.data.columns import Layout, find_layout
from lightcf.data.names import RATINGS, plain
from lightcf.data.options import ReadOptions, hint
from lightcf.data.pairs import Pairs, Weighting
from lightcf.data.report import Report
from lightcf.data.table import Table
from lightcf.data.times import parse_times
from lightcf.data.values import encode_ids, parse_weights
from lightcf.errors import LightcfError
from lightcf.ids import Ids, as_arrow

SUSPECT_SPELLINGS = {
    r"^\d+\.0$": "Ids are text, so '7.0' and '7' are different ids.",
    r"^\d[.,]\d+E\+\d\d$": "A spreadsheet has rounded them, which merges ids. Export the column as text.",
}


@dataclass(frozen=True)
class Log:
    users: Ids
    items: Ids
    pairs: Pairs
    weighting: Weighting | Literal["unnamed"]


def table_log(table: Table, options: ReadOptions, report: Report) -> Log:
    layout = find_layout(table, options, report)
    report.format = table.format
    log = _parsed(table, layout, options, report)
    pa.default_memory_pool().release_unused()  # The text is done with, and merging needs the room.
    if table.format == "lines":
        report.columns = {}
    return log


def _parsed(table: Table, layout: Layout, options: ReadOptions, report: Report) -> Log:
    loaded = table.load(list(layout.columns.values()), layout.start)
    columns = {role: decoded(column) for role, column in zip(layout.columns, loaded, strict=True)}
    with ThreadPoolExecutor(2) as pool:
        encoded = pool.map(encode_ids, [columns.pop("user"), columns.pop("item")], ["user", "item"])
        (users, user_rows), (items, item_rows) = encoded
    pairs = Pairs(user_rows, item_rows)
    report.rows += len(pairs)
    _remark_on_spelling(users, "user", report)
    _remark_on_spelling(items, "item", report)

    usable = (user_rows >= 0) & (item_rows >= 0)
    report.drop("rows with no user id", np.count_nonzero(user_rows < 0))
    report.drop("rows with no item id", np.count_nonzero((user_rows >= 0) & (item_rows < 0)))
    if table.names is None and layout.names:  # Joined exports repeat their header.
        is_header = _is(users, user_rows, layout.name("user")) & _is(items, item_rows, layout.name("item")) & usable
        report.drop("rows that repeat the header", np.count_nonzero(is_header))
        usable &= ~is_header
    if not usable.all():
        pairs = pairs[usable]
        columns = {role: column.take(as_arrow(np.flatnonzero(usable))) for role, column in columns.items()}

    def described(role: str) -> str:
        return f"{report.source}, {role} column {layout.name(role) or layout.columns[role] + 1!r},"

    if "time" in columns and len(pairs):
        times = parse_times(columns["time"], described("time"), options.time_format)
        pairs = replace(pairs, times=None if np.isnan(times).all() else times)
    if "weight" not in columns or not len(pairs):
        return Log(users, items, pairs, "none")
    weights = parse_weights(columns["weight"], described("weight"), options.decimal)
    is_missing = np.isnan(weights)
    if is_missing.all():
        raise LightcfError(f"{described('weight')} is empty. Pass {hint('weight', 'none')} to read no weights.")
    report.drop("rows with no weight", np.count_nonzero(is_missing))
    name = layout.name("weight")
    pairs = replace(pairs, weights=weights)[~is_missing]
    if name is None:
        return Log(users, items, pairs, "unnamed")
    return Log(users, items, pairs, "rating" if plain(name) in RATINGS or plain(name).endswith("rating") else "amount")


def _is(ids: Ids, rows: np.ndarray, name: str | None) -> np.ndarray:
    return rows == pc.index(ids.text, text_array([name or ""])[0]).as_py()


def _remark_on_spelling(ids: Ids, role: str, report: Report) -> None:
    for pattern, remark in SUSPECT_SPELLINGS.items():
        if len(suspects := ids.text.filter(pc.match_substring_regex(ids.text, pattern))):
            report.remarks.append(f"There are {role} ids like {suspects[0].as_py()!r}. {remark}")
