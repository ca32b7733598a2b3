"""From tables to events: one for each usable row. What a column's cells mean is decided over all the tables."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import as_mask, decoded
from lightcf.data.events import Events, Labels
from lightcf.data.ids import TEXT, Ids, as_arrow, text_array
from lightcf.data.io.formats.table import Table
from lightcf.data.io.layout.roles import Layout
from lightcf.data.io.names import AMOUNTS, DOUBTFUL, RATINGS, plain
from lightcf.data.io.values.cells import MISSING
from lightcf.data.io.values.ids import IdColumn, cleaned_text, whole_floats, without_float_endings
from lightcf.data.io.values.times import TimeColumn
from lightcf.data.io.values.weights import WeightColumn
from lightcf.data.options import ROLES, ReadOptions, hint
from lightcf.data.report import Report
from lightcf.errors import LightcfError

MOST_PENDING = 16
DETAILS = {"time": "times", "event": "types", "weight": "weights", "basket": "baskets"}


@dataclass(frozen=True)
class Piece:
    """A table that has data, and the number of the export that it is part of."""

    table: Table
    layout: Layout
    export: int


def export_events(
    pieces: list[Piece], known: dict[str, Ids], expected: set[str], options: ReadOptions, report: Report
) -> list[Events]:
    """The events of each export, all on the same ids.

    `known` has the training data's ids, by role. The `expected` roles are those that it or an option has a column for.
    """
    cells, ends = _loaded(pieces, known, options, report)
    if "event" in cells:
        cells["event"] = _without_missing_types(cells["event"], options)
    for role in _blank_roles(cells, report):
        if role not in expected:
            del cells[role], report.choices[role]
            report.unused.append(report.columns.pop(role))
    spans = [slice(*bounds) for bounds in pairwise([0, *ends])]
    for role in [role for role, column in cells.items() if isinstance(column, Labels) and role != "event"]:
        cells[role] = without_float_endings(cells[role], spans, known.get(role))
    for role in ("user", "item"):
        _remark_on_spelling(cells[role].ids, role, report)
    usable = np.ones(ends[-1], bool)
    for reason, rows in _unusable(cells, pieces, spans, report):
        report.drop(reason, np.count_nonzero(rows & usable))
        usable &= ~rows
    exports = []
    for number in dict.fromkeys(piece.export for piece in pieces):
        own = [index for index, piece in enumerate(pieces) if piece.export == number]
        span = slice(spans[own[0]].start, spans[own[-1]].stop)
        chosen = span if usable[span].all() else span.start + np.flatnonzero(usable[span])
        roles = {role for index in own for role in pieces[index].layout.columns if role in cells}
        details = {name: cells[role][chosen] for role, name in DETAILS.items() if role in roles}
        if "times" in details and np.isnan(details["times"]).all():
            del details["times"]
        exports.append(Events.of(cells["user"][chosen], cells["item"][chosen], **details))
    return exports


def _loaded(
    pieces: list[Piece], known: dict[str, Ids], options: ReadOptions, report: Report
) -> tuple[dict[str, Any], list[int]]:
    """Each role's whole column, and the row at which each piece ends."""
    roles = [role for role in ROLES if any(role in piece.layout.columns for piece in pieces)]
    columns = {role: _column(role, pieces, known.get(role), options, report) for role in roles}
    ends, rows = [], 0
    # The ids of one batch are numbered while the next is parsed. A thread per column keeps its batches in order.
    with ThreadPoolExecutor(1) as user_thread, ThreadPoolExecutor(1) as item_thread:
        threads, pending = {"user": user_thread, "item": item_thread}, deque[Future[None]]()
        for piece in pieces:
            for batch in _batches(piece, report):
                rows += (size := len(batch["user"]))
                for role, column in columns.items():
                    if role in threads:
                        pending.append(threads[role].submit(column.add, batch[role]))
                    else:
                        column.add(batch[role] if role in batch else pa.nulls(size, TEXT))
                while len(pending) > MOST_PENDING:
                    pending.popleft().result()
            ends.append(rows)
        for addition in pending:
            addition.result()
        numbered = {role: thread.submit(columns.pop(role).finish) for role, thread in threads.items()}
        others = {role: column.finish() for role, column in columns.items()}
    pa.default_memory_pool().release_unused()  # or sorting and training would come on top of the parser's peak
    return {role: labels.result() for role, labels in numbered.items()} | others, ends


def _column(role: str, pieces: list[Piece], known: Ids | None, options: ReadOptions, report: Report) -> Any:
    having = [piece for piece in pieces if role in piece.layout.columns]
    names = {plain(piece.layout.name(role) or "") for piece in having}
    if role == "time":
        return TimeColumn(_described(role, report), any("dat" in name for name in names), options, report)
    if role == "event" and (untyped := [piece for piece in pieces if role not in piece.layout.columns]):
        raise LightcfError(
            f"{having[0].table.source} has event types and {untyped[0].table.source} has none. "
            f"Give it a column of them, or pass {hint('event', 'none')}."
        )
    if role != "weight":
        return IdColumn(role, known)
    if names & RATINGS and names & AMOUNTS:
        raise LightcfError(
            f"Some of {report.source} hold ratings and some amounts, which cannot be merged. "
            f"Read them apart, or pass {hint('weight', 'none')}."
        )
    separators = {piece.table.separator for piece in having if piece.table.separator}
    return WeightColumn(_described(role, report), separators, options, report)


def _without_missing_types(types: Labels, options: ReadOptions) -> Labels:
    """`NULL` and the like are no type, unless they were given a weight."""
    given = {name.casefold() for name in options.event_weights or ()}
    is_missing = as_mask(pc.is_in(pc.ascii_lower(types.ids.text), text_array(sorted({*MISSING} - given))))
    if not is_missing.any():
        return types
    return Labels(types.ids, np.where(np.append(is_missing, True)[types.rows], np.int32(-1), types.rows))


def _blank_roles(cells: dict[str, Any], report: Report) -> list[str]:
    """The roles whose column is wholly empty and can be done without. An empty `rating` is more likely a mistake."""
    roles = ["event"] if "event" in cells and cells["event"].rows.max(initial=-1) < 0 else []
    if plain(report.columns.get("weight", "")) in DOUBTFUL["weight"] and np.isnan(cells["weight"]).all():
        roles.append("weight")
    return roles


def _described(role: str, report: Report) -> str:
    return f"{report.source}, {role} column {report.choices[role]!r},"


def _batches(piece: Piece, report: Report) -> Iterator[dict[str, pa.Array]]:
    layout = piece.layout
    for columns in piece.table.load(list(layout.columns.values()), layout.start):
        batch = {role: decoded(column) for role, column in zip(layout.columns, columns, strict=True)}
        for role, column in batch.items():
            if pa.types.is_nested(column.type):
                raise LightcfError(f"The {role} column holds {column.type}. Flatten it, or pass another {hint(role)}.")
        report.rows += len(batch["user"])
        if piece.table.names is None and layout.name("user") and layout.name("item"):
            batch = _without_headers(batch, layout, report)
        if len(batch["user"]):
            yield batch


def _without_headers(batch: dict[str, pa.Array], layout: Layout, report: Report) -> dict[str, pa.Array]:
    """Exports that were joined into one file repeat their header."""
    names = {role: layout.name(role) or "" for role in ("item", "user")}
    if not all(name.encode() in bytes(batch[role].buffers()[2] or b"") for role, name in names.items()):
        return batch
    is_header = np.ones(len(batch["user"]), bool)
    for role, name in names.items():
        is_header &= as_mask(pc.equal(cleaned_text(batch[role].cast(TEXT)), cleaned_text(text_array([name]))[0]))
    report.drop("rows that repeat the header", np.count_nonzero(is_header))
    return {role: column.filter(as_arrow(~is_header)) for role, column in batch.items()}


def _remark_on_spelling(ids: Ids, role: str, report: Report) -> None:
    if 0 < len(floats := ids.where(whole_floats(ids))) < len(ids):
        report.remark(
            f"There are {role} ids like {floats.text[0].as_py()!r} among others, so '7.0' and '7' are different ids."
        )
    if len(rounded := ids.text.filter(pc.match_substring_regex(ids.text, r"^\d[.,]\d+E\+\d\d$"))):
        report.remark(
            f"There are {role} ids like {rounded[0].as_py()!r}. A spreadsheet has rounded them, which merges ids. "
            "Export the column as text."
        )


def _unusable(
    cells: dict[str, Any], pieces: list[Piece], spans: list[slice], report: Report
) -> Iterator[tuple[str, np.ndarray]]:
    for role in ("user", "item"):
        if cells[role].rows.min(initial=0) < 0:
            yield f"rows with no {role} id", cells[role].rows < 0
    if "weight" in cells and "event" not in cells:  # a view has no quantity
        is_missing = np.isnan(cells["weight"])
        if len(is_missing) and is_missing.all():
            raise LightcfError(
                f"{_described('weight', report)} is empty. Pass {hint('weight', 'none')} to read no weights."
            )
        for piece, span in zip(pieces, spans, strict=True):
            is_missing[span] &= "weight" in piece.layout.columns
        yield "rows with no weight", is_missing
