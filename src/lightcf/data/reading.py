"""From any source to `Interactions`."""

from dataclasses import dataclass, fields, replace
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa
from scipy.sparse import issparse

from lightcf.data.checks import shared_pairs
from lightcf.data.folders import find_parts
from lightcf.data.formats import file_format, file_table, frame_table
from lightcf.data.interactions import Interactions
from lightcf.data.likes import interactions_of
from lightcf.data.lines import LinesOrTableError
from lightcf.data.log import table_log
from lightcf.data.matrices import matrix_log, unpickle_matrix
from lightcf.data.options import ReadOptions, hint
from lightcf.data.report import Report, counted
from lightcf.data.standard import STANDARD_SPLITS, fetch
from lightcf.data.text import existing_file
from lightcf.data.titles import read_titles
from lightcf.errors import LightcfError


@dataclass(frozen=True)
class Dataset:
    """The parts of a data set, each with its own ids."""

    train: Interactions
    valid: Interactions | None = None
    test: Interactions | None = None

    def notes(self) -> list[str]:
        parts = [part for part in (self.train, self.valid, self.test) if part is not None]
        return list(dict.fromkeys(note for part in parts for note in part.report.notes()))


def read(source: Any, **options: Any) -> Interactions:
    """Read a file, a data frame, a SciPy matrix, or the training part of a folder or a standard split.

    `user`, `item`, `weight` and `time` choose columns, by name or by position from 1. Usual names need no option.
    `ReadOptions` lists the rest.
    """
    parts, settings = _locate(source, options)
    return _read_train(parts["train"], settings)


def read_dataset(source: Any, **options: Any) -> Dataset:
    """Like `read`, with the validation and test parts of a folder or a standard split."""
    paths, settings = _locate(source, options)
    train = _read_train(paths.pop("train"), settings)
    parts = {"train": train} | {name: _read_held_out(path, settings, train) for name, path in paths.items()}
    for (name, earlier), (later_name, later) in combinations(parts.items(), 2):
        if overlap := shared_pairs(earlier, later):
            later.report.remarks.append(
                f"The {later_name} part shares {counted(overlap, 'pair')} with the {name} part."
            )
    return Dataset(**parts)


def read_later(source: Any, train: Interactions, part: str, **options: Any) -> Interactions:
    """Read test or update data by the columns and the rating scale of `train`. A folder gives its `part`."""
    if isinstance(source, Interactions):
        return source.compact()
    paths, settings = _locate(source, options)
    if part not in paths and (len(paths) > 1 or (isinstance(source, str | PathLike) and Path(source).is_dir())):
        raise LightcfError(f"{source} has no {part} part. Pass a file.")
    return _read_held_out(paths.get(part, paths["train"]), settings, train).compact()


def _locate(source: Any, keywords: dict[str, Any]) -> tuple[dict[str, Any], ReadOptions]:
    known = [option.name for option in fields(ReadOptions)]
    if unknown := keywords.keys() - known:
        raise LightcfError(f"Unknown option {min(unknown)!r}. The options are {', '.join(known)}.")
    options = ReadOptions(**keywords)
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


def _read_train(source: Any, options: ReadOptions) -> Interactions:
    data = source if isinstance(source, Interactions) else _read_part(source, options, None)
    if options.min_count:
        data = _core(data, options.min_count)
    if options.titles is None:
        return data
    item_column = data.report.columns.get("item", "")
    return replace(data, titles=read_titles(options.titles, data.items, item_column, options.encoding))


def _read_held_out(path: Any, options: ReadOptions, train: Interactions) -> Interactions:
    try:
        return _read_part(path, options, train)
    except LinesOrTableError:
        if train.report.format not in ("lines", "delimited"):
            raise
        return _read_part(path, replace(options, format=train.report.format), train)


def _read_part(source: Any, options: ReadOptions, train: Interactions | None) -> Interactions:
    choices = {} if train is None else train.report.choices
    if issparse(source):
        report = Report("the matrix", "matrix")
        log = matrix_log(source, options, report)
    elif not isinstance(source, Path):
        report = Report("the table", choices=choices)
        log = table_log(frame_table(source), options, report)
    elif file_format(source, options) == "pickle":
        report = Report(str(source), "pickle")
        log = matrix_log(unpickle_matrix(source), options, report)
    else:
        report = Report(str(source), choices=choices)
        log = table_log(file_table(source, options, report), options, report)
    data = interactions_of(log, options, report, train)
    pa.default_memory_pool().release_unused()  # or training would come on top of the parser's peak
    # An update may hold nothing but returns and bad ratings.
    if not (len(data) if train is None else data.seen.nnz):
        raise LightcfError(
            f"There are no liked pairs in {report.source}. {' '.join(report.notes())} Check the columns."
        )
    return data if issparse(source) else data.compact()


def _core(data: Interactions, min_count: int) -> Interactions:
    core = data.k_core(min_count)
    if not len(core):
        raise LightcfError(f"No users and items have {min_count} liked pairs each. Lower {hint('min_count')}.")
    report = replace(data.report, dropped=dict(data.report.dropped), min_count=min_count)
    report.drop(f"users with fewer than {min_count} liked pairs", len(data.users) - len(core.users))
    report.drop(f"items with fewer than {min_count} liked pairs", len(data.items) - len(core.items))
    report.drop("liked pairs of those users and items", len(data) - len(core))
    return replace(core, report=report)
