"""From any source to `Interactions`."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from lightcf.data.catalogue import Catalogue
from lightcf.data.checks import check_catalogue_ids, shared_pairs
from lightcf.data.events import Events
from lightcf.data.feedback import interpret, just_above
from lightcf.data.interactions import Interactions
from lightcf.data.io.catalogue import read_catalogue
from lightcf.data.io.sources import locate, read_events
from lightcf.data.io.stores import read_store
from lightcf.data.io.titles import read_titles
from lightcf.data.options import ReadKeywords, ReadOptions, hint
from lightcf.data.report import Report, counted
from lightcf.data.store import is_store
from lightcf.errors import LightcfError

log = logging.getLogger("lightcf")


@dataclass(frozen=True)
class Dataset:
    """The parts of a data set, each with its own ids."""

    train: Interactions
    valid: Interactions | None = None
    test: Interactions | None = None

    def notes(self) -> list[str]:
        parts = [part for part in (self.train, self.valid, self.test) if part is not None]
        return list(dict.fromkeys(note for part in parts for note in part.report.notes()))


def read(source: Any, **options: Unpack[ReadKeywords]) -> Interactions:
    """Read a log: files, a data frame, a database table, a SciPy matrix, or a folder's or standard split's train part.

    What was left out or assumed is logged as warnings.

    Args:
        source: For files, a path, a glob, a list of those, or "-" for standard input. Where they overlap, an event
            counts once.
        **options: The fields of `ReadOptions`. `user`, `item`, `weight`, `time`, `event` and `basket` choose columns,
            by name or by position from 1. Usual names need no option.

    Returns:
        The log's events, and the pairs that they add up to.
    """
    parts, settings = locate(source, _checked(options))
    return _read_train(parts["train"], settings)


def read_dataset(source: Any, **options: Unpack[ReadKeywords]) -> Dataset:
    """Like `read`, with the validation and test parts of a folder or a standard split."""
    sources, settings = locate(source, _checked(options))
    train = _read_train(sources.pop("train"), settings)
    parts = {"train": train} | {name: _read_part(each, settings, train) for name, each in sources.items()}
    for (name, earlier), (later_name, later) in combinations(parts.items(), 2):
        if overlap := shared_pairs(earlier, later):
            remark = f"The {later_name} part shares {counted(overlap, 'pair')} with the {name} part."
            later.report.remarks.append(remark)
            log.warning("%s", remark)
    return Dataset(**parts | {"train": replace(train, goal="missing")} if len(parts) > 1 else parts)


def read_later(source: Any, train: Interactions, part: str, **options: Any) -> Interactions:
    """Read test or update data by the columns and the rules of `train`. A folder gives its `part`. It may be empty."""
    if isinstance(source, Interactions):
        return source.compact()
    parts, settings = locate(source, _checked(options))
    if part not in parts and (len(parts) > 1 or _is_train_file(source, parts["train"])):
        raise LightcfError(f"{source} has no {part} part. Pass a file.")
    return _read_part(parts.get(part, parts["train"]), settings, train).compact()


def read_items(data: Interactions, options: ReadOptions) -> Catalogue:
    """Read the catalogue that the options name, with those of them that are not about the log's file alone."""
    shared = {name: getattr(options, name) for name in ("encoding", "decimal", "time_format")}
    return read_catalogue(options.items, data, table=options.items_table, **shared)


def _is_train_file(source: Any, found: Any) -> bool:
    """Whether the source is a folder in which the training part was picked out."""
    return isinstance(source, str | PathLike) and isinstance(found, Path) and found.parent == Path(source).expanduser()


def _checked(keywords: Mapping[str, Any]) -> ReadOptions:
    known = [option.name for option in fields(ReadOptions)]
    if unknown := keywords.keys() - known:
        raise LightcfError(f"Unknown option {min(unknown)!r}. The options are {', '.join(known)}.")
    return ReadOptions(**keywords)


def _read_train(source: Any, options: ReadOptions) -> Interactions:
    data = source if isinstance(source, Interactions) else _read_part(source, options, None)
    if options.items is not None:
        bare = replace(data, catalogue=None)
        catalogue = read_items(bare, options)
        check_catalogue_ids(data.items, catalogue.ids)
        data = bare.listing(catalogue)
    if options.titles is not None:
        item_column = data.report.columns.get("item", "")
        titles = read_titles(options.titles, data.items, item_column, options.encoding)
        data = replace(data, titles=titles) if options.items is None else data.retitled(titles)
    return _core(data, options.min_count) if options.min_count else data


def _read_part(source: Any, options: ReadOptions, train: Interactions | None) -> Interactions:
    sources = source if isinstance(source, list | tuple) else [source]
    if any(map(is_store, sources)):
        return _read_with_stores(sources, options, train)
    if isinstance(source, Events):
        events, report = source, Report("the events")
    elif train is None:
        events, report = read_events(source, options, None, {})
    else:
        events, report = read_events(source, options, train.report, {"user": train.users, "item": train.items})
    events, feedback = interpret(events, options, report, None if train is None else train.feedback)
    data = Interactions.of(events if report.format == "matrix" else events.compact(), feedback, report=report)
    report.merged = len(data.events) - len(data.values)
    if data.disliked.nnz:
        report.remarks.append(f"Seen but not liked: {counted(data.disliked.nnz, 'pair')} {_dislike_rule(data)}")
    if train is None and not len(data):
        raise LightcfError(
            f"There are no liked pairs in {report.source}. {' '.join(report.notes())} Check the columns."
        )
    report.log()
    return data


def _read_with_stores(sources: Sequence[Any], options: ReadOptions, train: Interactions | None) -> Interactions:
    logs = [each for each in sources if not is_store(each)]
    data = _read_part(logs, options, train) if logs else None
    logged = None if data is None else data.events
    for path in filter(is_store, sources):
        earlier = train if data is None or (train is not None and data.feedback.weighting == "none") else data
        posted = read_store(path, options, None if earlier is None else earlier.feedback)
        posted.report.log()
        data = posted if data is None else data.union(posted)
    assert data is not None
    if train is None and not len(data):
        raise LightcfError(f"There are no liked pairs in {data.report.source}. Post some events first.")
    if logged is None:
        logged = data.events[np.zeros(len(data.events), bool)].compact()
    return data if train is None else replace(data, logged=logged)


def _dislike_rule(data: Interactions) -> str:
    least = data.feedback.min_rating
    if data.events.types is not None:
        return f"whose events were negative or undone. {hint('event_weights')} changes that."
    if data.weighting != "rating":
        return f"with a weight of zero or less. {hint('weight', 'none')} changes that."
    rule = "0 or less" if least is None else f"{least:g} or less" if least == just_above(round(least, 4)) else None
    return f"rated {rule or f'below {least:g}'}. {hint('min_rating')} changes that."


def _core(data: Interactions, min_count: int) -> Interactions:
    core = data.k_core(min_count)
    if not len(core):
        raise LightcfError(f"No users and items have {min_count} liked pairs each. Lower {hint('min_count')}.")
    filtered = Report()
    filtered.drop(f"users with fewer than {min_count} liked pairs", len(data.users) - len(core.users))
    filtered.drop(f"items with fewer than {min_count} liked pairs", len(data.items) - len(core.items))
    filtered.drop("liked pairs of those users and items", len(data) - len(core))
    filtered.log()
    report = replace(data.report, dropped=data.report.dropped | filtered.dropped, min_count=min_count)
    return replace(core, report=report, unfiltered=None if data.events.times is None else data)
