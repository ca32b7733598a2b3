"""From what a caller passes as users, items or a history to checked rows. The kernels check no bounds."""

import logging
import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from numbers import Real
from typing import Any, Literal

import numpy as np
import pyarrow.compute as pc

from lightcf.data import Interactions
from lightcf.data.event_types import type_name
from lightcf.data.ids import Ids, id_list
from lightcf.errors import LightcfError, UnknownId
from lightcf.recommender.recent import Recent

FILE_NAME = re.compile(r"\.(txt|csv|tsv)(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)
LATEST_SECOND = 1e11  # a larger number is in another unit
LARGEST_WEIGHT = 1e30  # sums must fit in float32

log = logging.getLogger("lightcf")


def user_ids(users: Any, known: Ids) -> list[str]:
    """Only a path object names a file: a user's id often comes from outside, and the answer would show its lines."""
    if isinstance(users, str):
        return separated([str(users)], known) if "," in users else [str(users)]
    return _read(users, "user", known) if isinstance(users, os.PathLike) else id_list(users)


def listed_ids(ids: Any, role: Literal["user", "item"], known: Ids) -> list[str]:
    """Ids, or those in the file that a path or a text names. A known id always wins."""
    # `Path` would raise for some ids.
    is_file = isinstance(ids, str) and ids not in known and os.path.isfile(os.path.expanduser(ids))  # noqa: PTH111, PTH113
    return _read(ids, role, known) if is_file or isinstance(ids, os.PathLike) else id_list(ids)


def item_rows(items: Any, known: Ids, argument: str, warn: bool) -> np.ndarray:
    """The row of each item, or -1. Text inside a list never names a file."""
    names = listed_ids(items, "item", known)
    if isinstance(items, str) and names == [items] and items not in known and FILE_NAME.search(items):
        raise LightcfError(
            f"{argument}={items!r} is neither an item of the model nor an existing file. "
            "Check the path, or put the id in a list."
        )
    rows = known.rows(names)
    if not len(rows) or rows[rows.argmin()] >= 0:  # for a short list, `min` takes several times as long
        return rows
    if not isinstance(items, Mapping) and len(parts := separated(names, known)) > len(names):
        names, rows = parts, known.rows(parts)
    if warn and 2 * (unknown := np.count_nonzero(rows < 0)) > len(rows):
        log.warning("%s", unknown_items(int(unknown), len(rows), argument, names[rows.argmin()]))
    return rows


def unknown_items(count: int, total: int, source: str, example: str) -> str:
    return f"{count:,} of the {total:,} ids in {source} are not in the model, such as {example!r}."


def unlearned(role: Literal["user", "item"], name: str, data: Interactions) -> UnknownId:
    """The error for an id that the model has no answer for, which says why."""
    ids = data.users if role == "user" else data.items
    if (row := int(ids.rows([name])[0])) < 0:
        if role == "item" and data.ledger.was_removed(role, name):
            return UnknownId(f"The item {name!r} was retired. --restore-items (restore_items= in Python) lets it back.")
        return UnknownId(
            f"The model does not have the {role} {name!r}. Its {role}s look like {ids.text[:3].to_pylist()}."
        )
    if role == "user":
        return UnknownId(f"The model has the user {name!r}, but no item that they liked.")
    if row in data.disliked.indices:
        return UnknownId(f"The item {name!r} was seen but never liked, so the model has learned nothing of it.")
    return UnknownId(
        f"The item {name!r} is new, and this model knows only items that someone liked. Fit another model."
    )


def separated(names: list[str], known: Ids) -> list[str]:
    """The ids, with a text such as `a,b` taken apart. Where ids may hold commas, every part must be known."""
    if "," not in "".join(names):
        return names
    have_commas = cache(lambda: pc.any(pc.match_substring(known.text, ",")).as_py())
    ids = []
    for name in names:
        parts = name.split(",") if "," in name and name not in known else []
        found = [part in known for part in parts if part.strip()]
        ids += parts if any(found) and (all(found) or not have_commas()) else [name]
    return ids


def history_events(history: Any, data: Interactions, warn: bool) -> Recent:
    """A history's rows, and their weights and times in seconds if it has any."""
    if isinstance(history, Recent):
        return history
    if type(history) is not list or dict not in map(type, history):
        return Recent(*history_rows(history, data.items, warn), None)
    events = [each if isinstance(each, dict) else {"item": each} for each in history]
    if wrong := [each for each in events if "item" not in each or each.keys() - {"item", "time", "event"}]:
        raise LightcfError(f"An event of a history has an item and, optionally, a time and an event, not {wrong[0]!r}.")
    rows = data.items.rows([id_list(each["item"])[0] for each in events])
    times = np.array([seconds(each.get("time")) for each in events])
    if all(each.get("event") is None for each in events):
        return Recent(rows, None, times)
    known = data.feedback.event_weights or {}
    types = [type_name(str(each.get("event"))) for each in events]
    if unknown := [name for name in types if name not in known]:
        raise LightcfError(f"The model does not know the event type {unknown[0]!r}. Its types are {list(known)}.")
    return Recent.weighed(rows, [(name, None) for name in types], times, data)


def seconds(time: Any) -> float:
    """An event's time, from Unix seconds, a `datetime` or ISO text. It is NaN for None."""
    if time is None:
        return np.nan
    is_number = isinstance(time, Real) and not isinstance(time, bool)
    if is_number and abs(time) < LATEST_SECOND and not 19e6 < time < 21e6:  # such as 20240131 is a date
        return float(time)
    try:
        moment = datetime.fromisoformat(str(time))
    except ValueError:
        raise LightcfError(f"An event's time is Unix seconds or such as 2024-01-31T12:00, not {time!r}.") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def history_rows(history: Any, known: Ids, warn: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """A history's rows, and their weights if it maps items to numbers."""
    rows = item_rows(history, known, "history", warn)
    if type(history) is list or not isinstance(history, Mapping):
        return rows, None
    history = {item: weight for item, weight in history.items() if weight is not False and weight is not np.False_}
    if id_list(history) != id_list(list(history)) or len(rows) != len(history):  # a column
        return rows, None
    if all(weight is True or weight is np.True_ for weight in history.values()):  # flags
        return rows, None
    for item, weight in history.items():
        if not isinstance(weight, Real | np.bool_) or not abs(weight) <= LARGEST_WEIGHT:  # type: ignore[operator]
            raise LightcfError(
                f"The history gives {item!r} the weight {weight!r}. "
                f"Pass a number up to {LARGEST_WEIGHT:g} for each item, or a list of ids."
            )
    return rows, np.array(list(history.values()), np.float32)


def _read(path: Any, role: Literal["user", "item"], known: Ids) -> list[str]:
    from lightcf.data import read_ids  # readers are slow to import, and serving needs none

    return read_ids(path, role, known)
