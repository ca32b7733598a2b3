"""Joining exports of one log, which may overlap."""

import numpy as np

from lightcf.data import merging
from lightcf.data.events import Events
from lightcf.data.report import Report


def joined(exports: list[Events], report: Report) -> Events:
    """Every event once, or as often as one export has it. The order of the exports does not matter."""
    if len(exports) == 1:
        return exports[0]
    kept: list[tuple[Events, float, float]] = []
    # Those with more columns go first, so that an event keeps its cells. Then short ones, which others may restate.
    for export in sorted(exports, key=lambda export: (-len(export.details), len(export))):
        first, last = _span(export)
        near = [events for events, start, end in kept if start <= last and first <= end]
        can_restate = export.times is not None or export.baskets is not None or len(export) >= sum(map(len, near))
        new = merging.new_events(merging.concat(*near), export) if near and can_restate else export
        report.drop("rows that another of the files also holds", len(export) - len(new))
        kept.append((new, first, last))
    return merging.concat(*(events for events, *_ in kept))


def _span(events: Events) -> tuple[float, float]:
    """The first and the last time. Exports of different days need not be compared."""
    if events.times is None or np.isnan(events.times).any():
        return -np.inf, np.inf
    return events.times.min(initial=np.inf), events.times.max(initial=-np.inf)
