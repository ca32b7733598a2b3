"""Reading an item catalogue."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, get_args

import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import is_text, take_or_null
from lightcf.data.catalogue import Catalogue, Kind
from lightcf.data.ids import Ids, as_arrow, text_array
from lightcf.data.interactions import Interactions
from lightcf.data.io.formats.files import Scratch
from lightcf.data.io.items.columns import Column
from lightcf.data.io.items.kinds import sample_of, share
from lightcf.data.io.items.layout import item_layout
from lightcf.data.io.items.naming import column_names, position_of
from lightcf.data.io.items.rows import Rows
from lightcf.data.io.items.tables import catalogue_table
from lightcf.data.io.sources import find_exports, name_of
from lightcf.data.options import ReadOptions
from lightcf.data.report import SPELLINGS, Report, counted
from lightcf.errors import LightcfError

KINDS = get_args(Kind.__value__)
EMPTY = Catalogue(Ids(text_array([])), {}, {})

log = logging.getLogger("lightcf")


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
        source: Files in any format that `read` takes, a data frame, or a list with a dict for each item.
        data: The log that the catalogue is for, which helps to find the ids. If that has a catalogue already, its
            columns keep their kinds, and an item keeps its cell in any column that its record or table lacks.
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
    earlier, items = (None, EMPTY.ids) if data is None else (data.catalogue, data.items)
    if isinstance(source, Catalogue):
        if earlier is None or earlier.fits(source):
            return source
        source, item, title = source.to_arrow(), source.id_column or "item", source.title
    options = ReadOptions(format=format, separator=separator, encoding=encoding, table=table, sheet=table, query=query)
    options = replace(options, decimal=decimal, time_format=time_format)
    logged, exports = Report() if data is None else data.report, find_exports(source, "Pass the catalogue's file.")
    report = Report(name_of(exports), conventions={"separator": logged.conventions.get("separator")})
    id_name = item or (earlier and earlier.id_column) or str(logged.choices.get("item", ""))

    rows = Rows(items, report, is_update=earlier is not None)
    has_records = any(isinstance(each, dict) and len(each) > 1 for each in chain(*exports))
    with Scratch() as scratch:
        for each in chain(*exports):
            opened = catalogue_table(each, scratch, options, report)
            layout = item_layout(opened, items, id_name, header)
            if any(map(any, opened.head[layout.start :])):
                report.source = opened.source if len(exports) == len(exports[0]) == 1 else report.source
                names = column_names(opened, layout, earlier, report, has_records and isinstance(each, dict))
                key = layout.key if item is None else position_of(item, names, opened.source)
                titles = layout.title if title is None else position_of(title, names, opened.source)
                rows.add(opened, replace(layout, key=key, title=titles), names)
    if not rows.separators:
        if earlier is None:
            raise LightcfError(f"{report.source} has no items. It needs a row for each, with its id and other columns.")
        log.warning("%s has no rows.", report.source)
        return EMPTY
    catalogue = _converted(rows, _checked(kinds or {}, rows.separators, report), earlier or EMPTY, logged, options)
    pa.default_memory_pool().release_unused()
    described = [f"id = {rows.id_column or 'column 1'}", *map(": ".join, catalogue.kinds.items())]
    log.info("Read %s from %s (%s).", counted(len(catalogue), "item"), report.source, ", ".join(described))
    replace(report, rows=0).log()
    return catalogue


def _converted(
    rows: Rows, kinds: dict[str, Kind], earlier: Catalogue, logged: Report, options: ReadOptions
) -> Catalogue:
    """Where a column's cells leave their spelling open, it is the table's, else as it was `earlier`, else the log's."""
    ids, settled = rows.finish(), earlier.settled_kinds()
    wanted: dict[str, Kind] = {**({rows.title: "text"} if rows.title else {}), **settled, **kinds}
    usual = {option: logged.conventions[option] for option in SPELLINGS if option in logged.conventions}
    columns, found, spellings = {}, dict[str, Kind](), {}
    for name, separator in rows.separators.items():
        spellings[name] = usual | earlier.spellings.get(name, {}) | rows.spelling
        width = getattr(earlier.columns[name].type, "list_size", None) if name in settled else None
        column = Column(name, spellings[name], separator, name in rows.typed, width, options, rows.report)
        if kind := wanted.get(name):
            found[name], columns[name] = kind, column.converted(rows.pop(name), kind)
        else:
            found[name], columns[name] = column.recognised(rows.pop(name))
        if found[name] == settled.get(name) and (lacking := rows.lacking(name)).any():
            kept = take_or_null(earlier.columns[name], earlier.ids.rows(ids))
            columns[name] = pc.if_else(pc.and_(as_arrow(lacking), columns[name].is_null()), kept, columns[name])
    title = rows.title if rows.title and is_text(columns[rows.title].type) else _title(columns, found)
    return Catalogue(ids, columns, found, title, rows.id_column, spellings)


def _checked(kinds: Mapping[str, Kind], columns: Iterable[str], report: Report) -> dict[str, Kind]:
    """The kinds under the columns' own names."""
    if unknown := [kind for kind in kinds.values() if kind not in KINDS]:
        raise LightcfError(f"Unknown kind of column {unknown[0]!r}. Use {', '.join(KINDS)}.")
    names = dict(enumerate(columns))
    return {names[position_of(name, names, report.source)]: kind for name, kind in kinds.items()}


def _title(columns: dict[str, pa.Array], kinds: dict[str, Kind]) -> str | None:
    """Where no name shows it, the title is the first column of short text."""
    texts = (name for name, kind in kinds.items() if kind == "text")
    return next((name for name in texts if share(sample_of(columns[name]), r"(?s)^.{150}") < 0.5), None)
