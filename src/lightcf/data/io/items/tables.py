"""Opening the files and frames that hold a table of items."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Number
from os import PathLike
from typing import Any

from lightcf.data.io.formats import file_table
from lightcf.data.io.formats.files import Scratch, plain_file
from lightcf.data.io.formats.frames import frame_table
from lightcf.data.io.formats.table import Table, UnchosenTable
from lightcf.data.io.names import plain
from lightcf.data.options import ReadOptions, hint
from lightcf.data.report import Report
from lightcf.errors import LightcfError

USUAL_TABLES = set("item product movie film book song track article game catalog catalogue".split())  # noqa: SIM905


def item_table(source: Any, scratch: Scratch, options: ReadOptions, report: Report) -> Table:
    if isinstance(source, dict) and any(isinstance(cell, str | Number) for cell in source.values()):
        source = {name: [cell] for name, cell in source.items()}  # one item's record
    if isinstance(source, dict) and (keys := [key for key, cell in source.items() if isinstance(cell, Mapping)]):
        raise LightcfError(
            f"In a dict of dicts, {keys[0]!r} could be an item or a column. Pass a list with a dict for each item, "
            "which holds its id too, or a dict with a list for each column."
        )
    if not isinstance(source, str | PathLike):
        return replace(frame_table(source), source="the table of items")
    # With `header`, text is never taken for a user's items on each line.
    return file_table(plain_file(source, scratch, options.table), replace(options, header=True), report)


def catalogue_table(source: Any, scratch: Scratch, options: ReadOptions, report: Report) -> Table:
    """Of several tables, sheets or zipped files, the one that the options choose or that is named like `products`."""
    try:
        table = item_table(source, scratch, options, report)
    except UnchosenTable as error:
        if options.table is not None or (name := _usual(error.tables)) is None:
            raise LightcfError(
                f"{source} holds {', '.join(error.tables[:20]) or 'no tables'}. "
                f"Name the one with the catalogue: {hint('items_table')}."
            ) from None
    else:
        if options.table is not None or (name := _usual(table.sheets)) in (None, *table.sheets[:1]):
            return replace(table, source=table.source.replace("choose with --sheet", "choose with --items-table"))
    return catalogue_table(source, scratch, replace(options, table=name, sheet=name), report)


def _usual(tables: list[str]) -> str | None:
    """Names may be such as `shop.products` or `export/movies.csv`."""
    parts = {name: name.rpartition("/")[2].split(".") for name in tables}
    usual = [name for name in tables if any(plain(part).removesuffix("s") in USUAL_TABLES for part in parts[name])]
    return usual[0] if len(usual) == 1 else None
