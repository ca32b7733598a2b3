"""Reading a service's event store as a log. Its columns are its own, whatever those of the other logs are called."""

from contextlib import closing
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from lightcf.data import merging
from lightcf.data.events import Events, Labels
from lightcf.data.feedback import Feedback, interpret
from lightcf.data.ids import Ids, text_array
from lightcf.data.interactions import Interactions
from lightcf.data.options import ReadOptions
from lightcf.data.report import Report
from lightcf.data.store import EventStore, Posted


def read_store(path: str | PathLike[str], options: ReadOptions, earlier: Feedback | None) -> Interactions:
    """Read all the events. A weight is a rating if the `earlier` data has ratings, and otherwise an amount."""
    with closing(EventStore(Path(path))) as store:
        users, items, times, types, weights, _ = store.columns()
    events = Events.of(
        _labels(users),
        _labels(items),
        times=np.array(times, np.float64),
        types=_labels(types) if any(types) and not options.declines("event") else None,
        weights=None if options.declines("weight") else np.array(weights, np.float64),
    )
    report = Report(str(path), "sqlite", {role: role for role in Posted._fields[:3]}, rows=len(events))
    if options.weighting is None and options.min_rating is None:
        options = replace(options, weighting=(earlier or Feedback()).posted_weighting)
    # A file's rows with no type are left out. These were acknowledged, so they stay.
    is_untyped = merging.is_blank(events, "types")
    bare, feedback = interpret(
        replace(events[is_untyped], types=None), replace(options, event_weights=None), report, earlier
    )
    if events.types is None:
        return Interactions.of(bare, feedback, report=report)
    typed, rules = interpret(events[~is_untyped], options, report, earlier)
    return Interactions.of(merging.concat(typed, bare).compact(), rules.extended(feedback), report=report)


def _labels(cells: tuple[str | None, ...]) -> Labels:
    rows = {name: row for row, name in enumerate(sorted(set(filter(None, cells))))}
    return Labels(Ids(text_array(list(rows))), np.array([rows.get(cell or "", -1) for cell in cells], np.int32))
