"""Joining logs that may overlap, so that no event counts twice."""

import hashlib
import json

import numpy as np

from lightcf.data.events import Events, Labels, concat_columns, numbers
from lightcf.data.ordering import sort_rows


def concat(*parts: Events) -> Events:
    """All the events of several logs. The first one's ids keep their rows, and new ones follow."""
    users, items, details = concat_columns(parts)
    return Events.of(users, items, **details)


def new_events(old: Events, batch: Events, *, ratings: bool = False) -> Events:
    """The events of `batch` that `old` does not hold. Of an event that `old` has twice and `batch` thrice, one is new.

    Two events are the same if they agree in their time and in every other cell that both have. In a batch with neither
    times nor baskets they cannot be told from repeats, so they are held only if it restates the whole of `old`.
    With `ratings`, a pair's untimed ones come all together or not at all, since they replace those of `old`.
    """
    is_new = ~(_held_untimed(old, batch) if batch.times is None else _held(old[_near(old, batch)], batch))
    if ratings and (is_untimed := untimed_ratings(batch)).any():
        keys = batch.pair_keys()
        is_new |= is_untimed & np.isin(keys, keys[is_new & is_untimed])
    return batch[is_new]


def without_restated(old: Events, batch: Events) -> Events:
    """`old` without the untimed ratings that `batch` gives anew, since only the batches' order says which is later."""
    if not (is_untimed := untimed_ratings(batch)).any():
        return old
    return old[~(untimed_ratings(old) & has_pair(batch[is_untimed], old))]


def keys_in(other: Events, events: Events) -> np.ndarray:
    """For each of `events`, the key that its pair has in `other`, or -1 if its user or item is not there."""
    users, items = (own.rows_in(ids) for own, ids in zip(events.labels(), (other.users, other.items), strict=True))
    return np.where((users < 0) | (items < 0), -1, users * np.int64(len(other.items)) + items)


def has_pair(other: Events, events: Events) -> np.ndarray:
    """Mark those of `events` whose pair has an event in `other`."""
    return np.isin(keys_in(other, events), other.pair_keys())


def is_blank(events: Events, *columns: str) -> np.ndarray:
    """Mark the events that have none of these cells."""
    blank = np.ones(len(events), bool)
    for column in (events.details[name] for name in columns if name in events.details):
        blank &= column.rows < 0 if isinstance(column, Labels) else np.isnan(column)
    return blank


def digest(events: Events) -> str:
    """A hash of every cell of a log, whatever the order of its rows."""
    events = events.compact()
    hashed = hashlib.sha256(json.dumps([list(events.users), list(events.items)]).encode())
    hashed.update(events.pair_keys().astype("<i8", copy=False).data)
    for name, column in events.details.items():
        hashed.update(json.dumps([name, list(column.ids) if isinstance(column, Labels) else None]).encode())
        hashed.update(np.fmax(numbers(column), -np.inf).astype("<f8", copy=False).data)
    return hashed.hexdigest()


def untimed_ratings(events: Events) -> np.ndarray:
    return is_blank(events, "times") & ~is_blank(events, "weights")


def _near(old: Events, batch: Events) -> np.ndarray:
    """Mark the events of `old` that `batch` might hold."""
    near = old.per_user(batch.users.rows(old.users) >= 0)
    if old.times is not None and batch.times is not None and not np.isnan(batch.times).any():
        near &= old.times >= batch.times.min(initial=np.inf)
    return near


def _held_untimed(old: Events, batch: Events) -> np.ndarray:
    if len(batch) >= len(old) and np.count_nonzero(held := _held(old, batch)) == len(old):
        return held
    held = np.zeros(len(batch), bool)
    if batch.baskets is not None and old.baskets is not None:
        near = _near(old, batch)
        for is_empty in (False, True):  # an event with no basket is no match for one that has one
            chosen = is_blank(batch, "baskets") == is_empty
            held[chosen] = _held(old[near & (is_blank(old, "baskets") == is_empty)], batch[chosen])
    return held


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
