"""Finding a source's parts, and reading each into `Events`."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa
from scipy.sparse import issparse

from lightcf.data.events import Events
from lightcf.data.io.folders import find_parts
from lightcf.data.io.formats import file_format, file_table, frame_table
from lightcf.data.io.lines import LinesOrTableError
from lightcf.data.io.log import table_events
from lightcf.data.io.matrices import matrix_events, unpickle_matrix
from lightcf.data.io.standard import STANDARD_SPLITS, fetch
from lightcf.data.io.text import existing_file
from lightcf.data.options import ReadOptions
from lightcf.data.report import Report
from lightcf.errors import LightcfError


def locate(source: Any, options: ReadOptions) -> tuple[dict[str, Any], ReadOptions]:
    """The source's parts by name ("train", and perhaps "valid" and "test"), and the options to read them with."""
    if not isinstance(source, str | PathLike):
        return {"train": source}, options
    path = Path(source).expanduser()
    if path.is_dir():
        return find_parts(path), options
    if not path.exists():
        if (name := str(source).lower()) not in STANDARD_SPLITS:
            raise LightcfError(f"{path} does not exist. Pass a file, a folder or one of {', '.join(STANDARD_SPLITS)}.")
        # The papers ignore Last.fm's play counts.
        return find_parts(fetch(name)), replace(options, weight=options.weight or "none")
    return {"train": existing_file(path)}, options


def read_events(part: Any, options: ReadOptions, earlier: Report | None) -> tuple[Events, Report]:
    """Read one part. Later data is read as the `earlier` training data was, and may be empty."""
    try:
        events, report = _read(part, options, {} if earlier is None else earlier.choices)
    except LinesOrTableError:
        if earlier is None or earlier.format not in ("lines", "delimited"):
            raise
        events, report = _read(part, replace(options, format=earlier.format), earlier.choices)
    pa.default_memory_pool().release_unused()  # or training would come on top of the parser's peak
    return events, report


def _read(source: Any, options: ReadOptions, choices: dict[str, str | int]) -> tuple[Events, Report]:
    if issparse(source):
        report = Report("the matrix", "matrix")
        return matrix_events(source, options, report), report
    if not isinstance(source, Path):
        report = Report("the table", choices=choices)
        return table_events(frame_table(source), options, report), report
    if file_format(source, options) == "pickle":
        report = Report(str(source), "pickle")
        return matrix_events(unpickle_matrix(source), options, report), report
    report = Report(str(source), choices=choices)
    return table_events(file_table(source, options, report), options, report), report
