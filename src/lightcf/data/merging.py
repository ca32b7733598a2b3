"""Joining logs that may overlap, so that no event counts twice."""

import numpy as np

from lightcf.data.events import Events, Labels, concat_columns, numbers
from lightcf.data.ordering import sort_rows


def concat(*parts: Events) -> Events:
    """All the events of several logs. The first one's ids keep their rows, and new ones follow."""
    users, items, details = concat_columns(parts)
    return Events.of(users, items, **details)


def new_events(old: Events, batch: Events) -> Events:
    """The events of `batch` that `old` does not hold. Of an event that `old` has twice and `batch` thrice, one is new.

    Two events are the same if they agree in their time and in every other cell that both have. Events with neither a
    time nor a basket cannot be told from repeats, so they are held only if the batch restates the whole of `old`.
    """
    if batch.times is None and batch.baskets is None:
        held = _held(old, batch) if len(batch) >= len(old) else np.zeros(len(batch), bool)
        return batch[~held] if np.count_nonzero(held) == len(old) else batch
    near = old.per_user(batch.users.rows(old.users) >= 0)
    if old.times is not None and batch.times is not None and not np.isnan(batch.times).any():
        near &= old.times >= batch.times.min(initial=np.inf)
    if batch.times is None:
        near &= False if old.baskets is None else old.baskets.rows >= 0
    return batch[~_held(old[near], batch)]


def without_restated(old: Events, batch: Events) -> Events:
    """`old` without the pairs that `batch` rates with no time, since only the batches' order says which is later."""
    if batch.weights is None:
        return old
    is_untimed = np.ones(len(batch), bool) if batch.times is None else np.isnan(batch.times)
    restated = batch[is_untimed & ~np.isnan(batch.weights)].aligned(old.users, old.items)
    return old[~np.isin(old.pair_keys(), restated.pair_keys())] if len(restated) else old


def _held(old: Events, batch: Events) -> np.ndarray:
    """Mark the events of `batch` that pair off with those of `old`."""
    users, items, details = concat_columns([old, batch])
    keys, is_old = users.rows * np.int64(len(items.ids)) + items.rows, np.arange(len(users.rows)) < len(old)
    columns = {name: details[name] for name in batch.details}
    # The old events go in groups by which cells they lack, each compared on the others.
    gaps = np.zeros(len(old), np.int8)
    for bit, (name, column) in enumerate(columns.items()):
        if name != "times":
            gaps |= (column.rows < 0 if isinstance(column, Labels) else np.isnan(column))[is_old] << np.int8(bit)
    held = np.zeros(len(batch), bool)
    for gap in np.unique(gaps):
        rows = np.flatnonzero(np.append(gaps == gap, ~held))
        compared = (numbers(column)[rows] for bit, column in enumerate(columns.values()) if not gap >> bit & 1)
        order, is_first = sort_rows(keys[rows], *compared)
        rows, runs = rows[order], is_first.cumsum() - 1
        copies = np.bincount(runs, is_old[rows])
        rows, runs = rows[~is_old[rows]], runs[~is_old[rows]]
        held[rows - len(old)] = np.arange(len(runs)) - runs.searchsorted(runs) < copies[runs]
    return held
