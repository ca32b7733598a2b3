"""Reading an item catalogue."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import as_mask, decoded, is_text, take_or_null
from lightcf.data.catalogue import Catalogue, Kind
from lightcf.data.events import Labels
from lightcf.data.ids import Ids, text_array
from lightcf.data.interactions import Interactions
from lightcf.data.io.formats.files import Scratch
from lightcf.data.io.formats.table import Table, preview
from lightcf.data.io.items.columns import Column, plain_cells
from lightcf.data.io.items.kinds import sample_of, share
from lightcf.data.io.items.layout import ItemLayout, item_layout, item_table
from lightcf.data.io.names import named, plain
from lightcf.data.io.values.ids import IdColumn, without_float_endings
from lightcf.data.options import ReadOptions
from lightcf.data.report import SPELLINGS, Report, counted
from lightcf.errors import LightcfError

KINDS = get_args(Kind.__value__)
NO_IDS = Ids(text_array([]))


def read_catalogue(
    source: Any,
    data: Interactions | None = None,
    *,
    item: str | None = None,
    title: str | None = None,
    kinds: Mapping[str, Kind] | None = None,
    format: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    time_format: str | None = None,
    table: str | None = None,
    query: str | None = None,
) -> Catalogue:
    """Read a table with a row for each item: its id, its title and any other columns.

    What was left out or assumed is logged as warnings.

    Args:
        source: A file in any format that `read` takes, or a data frame.
        data: The log that the catalogue is for, which helps to find the ids. If that has a catalogue already, its
            columns keep their kinds.
        item: The name of the column of ids, unless it is a usual one or the log's.
        title: The name of the column of titles, unless it is a usual one.
        kinds: What some columns hold, where that is not to be recognised: "text", "category", "tags", "number",
            "date", "vector" or "label".
        format: As for `read`.
        separator: As for `read`.
        header: As for `read`.
        encoding: As for `read`.
        decimal: The decimal mark of numbers: "." or ",".
        time_format: A `strptime` pattern for dates.
        table: A database's table, a workbook's sheet or a file in a zip, unless its name is such as "products".
        query: As for `read`.

    Returns:
        The catalogue, for `items=` of `read`, `fit` and `update`.
    """
    if isinstance(source, Catalogue):
        return source
    options = ReadOptions(
        format=format, separator=separator, encoding=encoding, decimal=decimal, time_format=time_format, table=table,
        sheet=table, query=query,
    )  # fmt: skip
    earlier, items = (None, NO_IDS) if data is None else (data.catalogue, data.items)
    log = Report() if data is None else data.report
    report = Report(str(source) if isinstance(source, str | PathLike) else "the table of items")
    with Scratch() as scratch:
        opened = item_table(source, scratch, options, report)
        id_name = item or (earlier and earlier.id_column) or str(log.choices.get("item", ""))
        layout = item_layout(opened, items, id_name, header)
        names = _names(opened, layout, earlier, report)
        if item is not None:
            layout = replace(layout, key=_position(names, item, report))
        if title is not None:
            layout = replace(layout, title=_position(names, title, report))
        labels, cells, typed = _loaded(opened, layout, list(names), items)
    rows = _first_rows(labels, report)
    given = {names[_position(names, name, report)]: _checked(kind) for name, kind in (kinds or {}).items()}
    known = {} if earlier is None else earlier.settled_kinds()
    columns, found, spellings = {}, dict[str, Kind](), {}
    for position in list(cells):
        name, column = names[position], _merged(cells.pop(position), labels, rows)
        if column.null_count == len(column) and not (layout.names or [""] * (position + 1))[position]:
            continue
        spellings[name] = {option: log.conventions[option] for option in SPELLINGS if option in log.conventions}
        spellings[name] |= earlier.spellings.get(name, {}) if earlier is not None and name in known else {}
        reader = Column(name, spellings[name], opened.separator, position in typed, options, report)
        kind = given.get(name) or known.get(name) or ("text" if position == layout.title else None)
        found[name], columns[name] = (kind, reader.converted(column, kind)) if kind else reader.recognised(column)
    title = _title(columns, found) if layout.title is None else names[layout.title]
    if title is not None and not is_text(columns[title].type):
        title = None
    ids = Ids(labels.ids.take(labels.rows[rows]))
    id_column = names[layout.key] if layout.names else None
    described = ", ".join([f"id = {names[layout.key]}", *(f"{name}: {kind}" for name, kind in found.items())])
    logging.getLogger("lightcf").info("Read %s from %s (%s).", counted(len(ids), "item"), report.source, described)
    report.rows = 0
    report.log()
    return Catalogue(ids, columns, found, title, id_column, spellings)


def _checked(kind: Kind) -> Kind:
    if kind not in KINDS:
        raise LightcfError(f"Unknown kind of column {kind!r}. Use {', '.join(KINDS)}.")
    return kind


def _position(names: dict[int, str], name: str, report: Report) -> int:
    if not (found := named(list(names.values()), str(name))):
        raise LightcfError(f"{report.source} has no column {name!r}. Choose one of {list(names.values())}.")
    return list(names)[found[0]]


def _names(table: Table, layout: ItemLayout, earlier: Catalogue | None, report: Report) -> dict[int, str]:
    """A distinct name for each column that is to be read, by its position. Known columns are spelled as before."""
    rows = [row for row in table.head[layout.start :] if any(row)]
    if not rows:
        raise LightcfError(f"{report.source} has no items. It needs a row for each, with its id and other columns.")
    width = max({len(row) for row in rows}, key=[len(row) for row in rows].count)
    if width < 2:
        raise LightcfError(
            f"{report.source} has one column:{preview(table.head)}\nA catalogue needs the items' ids and at least one "
            f"more, such as their titles. If it has them, part them with commas, semicolons or tabs."
        )
    known, names = [] if earlier is None else list(earlier.columns), dict[int, str]()
    written = [*(layout.names or []), *[""] * width][:width]
    for position, cell in enumerate(written):
        is_unnamed = plain(cell) in ("", "unnamed0", "indexlevel0")
        if (
            layout.names
            and is_unnamed
            and position != layout.key
            and all(row[position].isdecimal() for row in rows if len(row) == width)
        ):
            continue  # a data frame's index
        name = stem = cell.strip() or f"column_{position + 1}"
        if (match := named(known, name)) and known[match[0]] not in written:
            name = stem = known[match[0]]
        elif position == layout.title and not match and earlier and earlier.title and plain(name) != "description":
            name = stem = name if named(written, earlier.title) else earlier.title
        copies = 1
        while name in names.values() or (copies > 1 and name in written):
            name = f"{stem}_{(copies := copies + 1)}"
        if copies > 1:
            report.remark(f"{report.source} has several columns named {stem!r}. Column {position + 1} is now {name!r}.")
        names[position] = name
    return names


def _loaded(
    table: Table, layout: ItemLayout, positions: list[int], items: Ids
) -> tuple[Labels, dict[int, list[pa.Array]], set[int]]:
    """The rows' ids, the other columns in batches, and which of those held numbers and not text."""
    keys, typed = IdColumn("item", items), set[int]()
    cells: dict[int, list[pa.Array]] = {position: [] for position in positions if position != layout.key}
    for key, *others in table.load([layout.key, *cells], layout.start):
        if pa.types.is_nested(key.type):
            raise LightcfError(f"The ids in {table.source} are {key.type}. Name the column of ids as in the log.")
        if len(key):
            keys.add(decoded(key))
            for (position, batches), batch in zip(cells.items(), others, strict=True):
                typed |= {position} if pa.types.is_floating(batch.type) or pa.types.is_decimal(batch.type) else set()
                batches.append(plain_cells(batch))
    labels = without_float_endings(keys.finish(), [slice(None)], items)
    if layout.names and (header := layout.names[layout.key]) not in items:  # exports that were joined repeat it
        is_header = np.append(as_mask(pc.is_in(labels.ids.text, text_array([header]))), False)
        labels = Labels(labels.ids, np.where(is_header[labels.rows], -1, labels.rows))
    is_blank = np.ones(len(labels.rows), bool)
    for batches in cells.values():
        is_blank &= np.concatenate([np.zeros(0, bool), *(as_mask(batch.is_null()) for batch in batches)])
    return Labels(labels.ids, np.where(is_blank & (labels.rows < 0), -2, labels.rows)), cells, typed


def _first_rows(labels: Labels, report: Report) -> np.ndarray:
    """The first row of each id, in the table's order."""
    report.drop("catalogue rows with no item id", np.count_nonzero(labels.rows == -1))
    numbers, firsts, counts = np.unique(labels.rows, return_index=True, return_counts=True)
    if not (has_id := numbers >= 0).any():
        raise LightcfError(f"The column of ids in {report.source} is empty. Fill it, and name it as in the log.")
    if len(repeated := numbers[has_id & (counts > 1)]):
        report.remark(
            f"Items with several rows in {report.source}: {len(repeated):,}, such as "
            f"{labels.ids.text[int(repeated[0])].as_py()!r}. In each column, the last filled cell counts."
        )
    return np.sort(firsts[has_id])


def _merged(batches: list[pa.Array], labels: Labels, rows: np.ndarray) -> pa.Array:
    """For the id of each of the `rows`, its last filled cell."""
    column = pa.concat_arrays(batches)
    batches.clear()
    if len(rows) == len(column):
        return column
    filled = np.flatnonzero(as_mask(column.is_valid()) & (labels.rows >= 0))
    last = np.full(len(labels.ids), -1)
    np.maximum.at(last, labels.rows[filled], filled)
    return take_or_null(column, last[labels.rows[rows]])


def _title(columns: dict[str, pa.Array], kinds: dict[str, Kind]) -> str | None:
    """Where no name shows it, the title is the first column of short text."""
    texts = (name for name, kind in kinds.items() if kind == "text")
    return next((name for name in texts if share(sample_of(columns[name]), r"(?s)^.{150}") < 0.5), None)
