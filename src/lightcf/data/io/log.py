"""From a table to events: one for each usable row."""

from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import decoded
from lightcf.data.events import Events, Labels
from lightcf.data.io.columns import Layout, find_layout
from lightcf.data.io.id_column import IdColumn
from lightcf.data.io.names import plain
from lightcf.data.io.table import Table
from lightcf.data.io.times import parse_times, without_serial_days
from lightcf.data.io.weights import parse_weights
from lightcf.data.options import ReadOptions, hint
from lightcf.data.report import Report
from lightcf.errors import LightcfError
from lightcf.ids import Ids, as_arrow, text_array

type Numbered = tuple[Ids, np.ndarray]

MOST_PENDING = 16
SUSPECT_SPELLINGS = {
    r"^\d+\.0$": "Ids are text, so '7.0' and '7' are different ids.",
    r"^\d[.,]\d+E\+\d\d$": "A spreadsheet has rounded them, which merges ids. Export the column as text.",
}


def table_events(table: Table, options: ReadOptions, report: Report) -> Events:
    layout = find_layout(table, options, report)
    report.format = table.format
    events = _parsed(table, layout, options, report)
    if table.format == "lines":
        report.columns = {}
    return events


def _parsed(table: Table, layout: Layout, options: ReadOptions, report: Report) -> Events:
    numbered_users, numbered_items, columns = _loaded(table, layout)
    users, items = Labels(*numbered_users), Labels(*numbered_items)
    report.rows += len(users.rows)
    _remark_on_spelling(users.ids, "user", report)
    _remark_on_spelling(items.ids, "item", report)

    usable = np.ones(len(users.rows), bool)
    for reason, rows in _unusable(users, items, layout if table.names is None else None):
        report.drop(reason, np.count_nonzero(rows & usable))
        usable &= ~rows
    if not usable.any():
        return Events.of(users[usable], items[usable])
    if not usable.all():
        users, items = users[usable], items[usable]
        columns = {role: column.take(as_arrow(np.flatnonzero(usable))) for role, column in columns.items()}

    def described(role: str) -> str:
        return f"{report.source}, {role} column {layout.name(role) or layout.columns[role] + 1!r},"

    details: dict[str, Any] = {}
    for role, name in (("event", "types"), ("basket", "baskets")):
        if role in columns:
            labels = IdColumn(role)
            for chunk in columns[role].chunks:
                labels.add(chunk)
            details[name] = Labels(*labels.finish())
    if "time" in columns:
        times = parse_times(columns["time"], described("time"), options.time_format)
        if not np.isnan(times).all():
            details["times"] = without_serial_days(times) if "date" in plain(layout.name("time") or "") else times
    if "weight" in columns:
        details["weights"] = parse_weights(columns["weight"], described("weight"), options.decimal)
    events = Events.of(users, items, **details)
    if events.weights is None or events.types is not None:  # a view has no quantity
        return events
    if (is_missing := np.isnan(events.weights)).all():
        raise LightcfError(f"{described('weight')} is empty. Pass {hint('weight', 'none')} to read no weights.")
    report.drop("rows with no weight", np.count_nonzero(is_missing))
    return events[~is_missing]


def _loaded(table: Table, layout: Layout) -> tuple[Numbered, Numbered, dict[str, pa.ChunkedArray]]:
    """The numbered users and items, and the other columns. One batch is numbered while the next is parsed."""
    users, items = IdColumn("user"), IdColumn("item")
    others: defaultdict[str, list[pa.Array]] = defaultdict(list)
    # A thread per column keeps its batches in order.
    with ThreadPoolExecutor(1) as user_thread, ThreadPoolExecutor(1) as item_thread:
        pending: deque[Future[None]] = deque()
        for batch in filter(len, table.load(list(layout.columns.values()), layout.start)):
            columns = {role: _plain(column, role) for role, column in zip(layout.columns, batch.columns, strict=True)}
            pending.append(user_thread.submit(users.add, columns.pop("user")))
            pending.append(item_thread.submit(items.add, columns.pop("item")))
            for role, column in columns.items():
                others[role].append(column)
            while len(pending) > MOST_PENDING:
                pending.popleft().result()
        numbered_users, numbered_items = user_thread.submit(users.finish), item_thread.submit(items.finish)
    for addition in pending:
        addition.result()
    joined = {role: pa.chunked_array(chunks) for role, chunks in others.items()}
    return numbered_users.result(), numbered_items.result(), joined


def _plain(column: pa.Array, role: str) -> pa.Array:
    if pa.types.is_nested(column.type):
        raise LightcfError(f"The {role} column holds {column.type}. Flatten it, or pass another {hint(role)}.")
    return decoded(column)


def _unusable(users: Labels, items: Labels, layout: Layout | None) -> Iterator[tuple[str, np.ndarray]]:
    for role, rows in (("user", users.rows), ("item", items.rows)):
        if rows.min(initial=0) < 0:
            yield f"rows with no {role} id", rows < 0
    if layout and layout.names:  # Joined exports repeat their header.
        names = text_array([layout.name("user") or "", layout.name("item") or ""])
        user, item = pc.index(users.ids.text, names[0]).as_py(), pc.index(items.ids.text, names[1]).as_py()
        if min(user, item) >= 0:
            yield "rows that repeat the header", (users.rows == user) & (items.rows == item)


def _remark_on_spelling(ids: Ids, role: str, report: Report) -> None:
    for pattern, remark in SUSPECT_SPELLINGS.items():
        if len(suspects := ids.text.filter(pc.match_substring_regex(ids.text, pattern))):
            report.remarks.append(f"There are {role} ids like {suspects[0].as_py()!r}. {remark}")
