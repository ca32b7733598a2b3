"""Finding a source's parts, and reading each into `Events`."""

import glob
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse

from lightcf.data.events import Events, Labels
from lightcf.data.ids import Ids, text_array
from lightcf.data.io.folders import find_parts, parquet_parts
from lightcf.data.io.formats import file_format, file_table
from lightcf.data.io.formats.files import STANDARD_INPUT, File, Scratch, plain_file
from lightcf.data.io.formats.frames import SOURCE, frame_table
from lightcf.data.io.formats.matrices import matrix_events, unpickle_matrix
from lightcf.data.io.layout.roles import find_layout
from lightcf.data.io.log import Piece, export_events
from lightcf.data.io.overlap import joined
from lightcf.data.io.standard import STANDARD_SPLITS, fetch
from lightcf.data.io.values.guests import without_guests
from lightcf.data.options import ROLES, ReadOptions, hint
from lightcf.data.report import Report
from lightcf.errors import LightcfError


def locate(source: Any, options: ReadOptions) -> tuple[dict[str, Any], ReadOptions]:
    """The source's parts by name ("train", and perhaps "valid" and "test"), and the options to read them with."""
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    if not isinstance(source, str | PathLike) or source == STANDARD_INPUT:
        return {"train": source}, options
    path = Path(source).expanduser()
    if path.is_dir():
        return find_parts(path), options
    if not path.exists() and (name := str(source).lower()) in STANDARD_SPLITS:
        # The papers ignore Last.fm's play counts.
        return find_parts(fetch(name)), replace(options, weight=options.weight or "none")
    return {"train": source}, options


def read_events(
    part: Any, options: ReadOptions, earlier: Report | None, known: dict[str, Ids]
) -> tuple[Events, Report]:
    """Read one part. Later data is read as the `earlier` data with the `known` ids was, and may be empty."""
    if issparse(part):
        report = Report("the matrix", "matrix")
        return matrix_events(part, options, report), report
    exports = find_exports(part, f"Pass a file, a folder or one of {', '.join(STANDARD_SPLITS)}.")
    report = Report(name_of(exports))
    if earlier is not None:
        report.format, report.choices = earlier.format, dict(earlier.choices)
        report.conventions = deepcopy(earlier.conventions)
    with Scratch() as scratch:
        pieces = []
        for number, source in _opened(exports, scratch, options, report):
            if isinstance(source, File) and file_format(source, options) == "pickle":
                if len(exports) > 1:
                    raise LightcfError(f"{source.name} is a matrix, which cannot be joined to others. Pass it alone.")
                report.format = "pickle"
                return matrix_events(unpickle_matrix(source), options, report), report
            table = file_table(source, options, report) if isinstance(source, File) else frame_table(source)
            if earlier is None and table.format not in ("sqlite", "duckdb"):
                _refuse_database_options(source, table.source, options)
            report.source = table.source if [len(each) for each in exports] == [1] else report.source
            if layout := find_layout(table, options, report):
                pieces.append(Piece(table, layout, number))
                report.format = table.format
        if not pieces:
            return _no_events(report, is_later=earlier is not None), report
        expected = {role for role in ROLES if getattr(options, role) or (earlier and role in earlier.choices)}
        events = joined(export_events(pieces, known, expected, options, report), report)
    if earlier is not None and report.format in ("delimited", "lines") and options.encoding is None:
        _remark_on_encoding(report)
    if report.format == "lines":  # each user has one line, so none stands for many
        report.columns = {}
        if options.guests is None:
            return events, report
    return without_guests(events, options, report, known.get("user")), report


def find_exports(part: Any, remedy: str) -> list[list[Any]]:
    """The tables of each export. Exports may overlap, but the files of a Parquet folder do not.

    The `remedy` is for a path that does not exist.
    """
    exports: list[list[Any]] = []
    for source in part if isinstance(part, list | tuple) else [part]:
        if not isinstance(source, str | PathLike) or source == STANDARD_INPUT:
            exports.append([source])
            continue
        for path in _matches(source, remedy):
            exports.append(parquet_parts(path) if path.is_dir() else [path])
    if not exports:
        raise LightcfError("The list of sources is empty. Pass one file or more.")
    return exports


def _matches(source: str | PathLike[str], remedy: str) -> list[Path]:
    path = Path(source).expanduser()
    if path.exists():
        return [path]
    if glob.escape(str(path)) == str(path):
        raise LightcfError(f"{path} does not exist. {remedy}")
    found = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    found = [each for each in found if not each.name.startswith("_") and not ("**" in str(path) and each.is_dir())]
    if not found:
        raise LightcfError(f"No file matches {path}. Check the pattern and the current folder.")
    return found


def name_of(exports: list[list[Any]]) -> str:
    names = [str(each) if isinstance(each, str | Path) else SOURCE for export in exports for each in export]
    names = list(dict.fromkeys(names))
    return " and ".join(names) if len(names) <= 2 else f"{names[0]} and {len(names) - 1:,} more"


def _opened(
    exports: list[list[Any]], scratch: Scratch, options: ReadOptions, report: Report
) -> Iterator[tuple[int, Any]]:
    """Each export's number with each of its frames and plain files."""
    for number, export in enumerate(exports):
        for source in export:
            if isinstance(source, str | Path):
                source = plain_file(source, scratch, report.convention("table", options))
            yield number, source


def _refuse_database_options(source: Any, name: str, options: ReadOptions) -> None:
    if options.query is not None or (options.table is not None and not getattr(source, "is_member", False)):
        option = "table" if options.query is None else "query"
        raise LightcfError(f"{hint(option)} is for a SQLite or DuckDB file, and {name} is neither. Leave it out.")


def _remark_on_encoding(report: Report) -> None:
    if encoding := report.conventions.get("encoding"):
        report.remark(f"Read as {encoding} text, like the training data. {hint('encoding', 'utf-8')} changes that.")


def _no_events(report: Report, is_later: bool) -> Events:
    if not is_later:
        raise LightcfError(
            f"{report.source} is empty: it has no data. It needs a row per interaction, with a user and an item."
        )
    report.remark(f"{report.source} has no rows.")
    nothing = Labels(Ids(text_array([])), np.empty(0, np.int32))
    return Events.of(nothing, nothing)
