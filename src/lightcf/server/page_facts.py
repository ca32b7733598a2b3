"""What the page shows of a model, its users and its items."""

import re
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary, proxy

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data import Interactions
from lightcf.data.horizons import last_time
from lightcf.errors import UnknownId
from lightcf.recommender import Recommender
from lightcf.recommender.recent import Recent
from lightcf.server.search import Finder

MOST_VALUES = 200  # of a column, offered for rules
LONGEST_CELL = 600  # characters
LINK = re.compile(r"https?://\S+", re.IGNORECASE)
PICTURE_FILE = re.compile(r"\.(jpe?g|png|gif|webp|avif|svg)([?#]|$)", re.IGNORECASE)
PICTURE_COLUMN = re.compile(r"image|img|picture|photo|thumb|poster|cover|artwork", re.IGNORECASE)


class Facts:
    """What takes a pass over a model's data. Each part is made when first asked for, and goes with the model."""

    def __init__(self, data: Interactions) -> None:
        self._data: Interactions = proxy(data)  # a replaced model must be freed at once

    @cached_property
    def users(self) -> Finder:
        return Finder(self._data.users, None, np.diff(self._data.matrix.indptr))

    @cached_property
    def items(self) -> Finder:
        return Finder(self._data.items, self._data.titles, self._data.item_degrees)

    @cached_property
    def cells(self) -> dict[str, pa.Array]:
        """The catalogue's columns that a person can read, apart from the titles."""
        if (catalogue := self._data.attributes) is None:
            return {}
        names = (name for name, kind in catalogue.kinds.items() if kind != "vector" and name != catalogue.title)
        return {name: catalogue.columns[name] for name in names}

    @cached_property
    def pictures(self) -> str | None:
        """The first column of links that is named like pictures, or whose files are."""
        for name, cells in self.cells.items():
            sample = [_link(cell) for cell in cells.drop_null()[:20].to_pylist()]
            if any(link and (PICTURE_COLUMN.search(name) or PICTURE_FILE.search(link)) for link in sample):
                return name
        return None

    @cached_property
    def summary(self) -> dict[str, Any]:
        data, times = self._data, self._data.events.times
        is_dated = times is not None and not np.isnan(times).all()
        kinds = data.attributes.kinds if data.attributes else {}
        return {
            "users": len(data.users),
            "items": len(data.items),
            "events": len(data.events),
            "period": [np.nanmin(times), last_time(times)] if times is not None and is_dated else None,
            "weighting": data.weighting,
            "pictures": self.pictures,
            "columns": [_column(name, kinds[name], cells) for name, cells in self.cells.items()],
        }


_FACTS: WeakKeyDictionary[Interactions, Facts] = WeakKeyDictionary()


def facts_of(model: Recommender) -> Facts:
    return _FACTS.setdefault(model.data, Facts(model.data))


def describe_model(model: Recommender) -> dict[str, Any]:
    record = model.record
    scores = {record.model: record.validation, "best sellers": record.popularity}
    return facts_of(model).summary | {
        "model": record.model,
        "members": [member.model for member in record.members or ()],
        "reason": record.reason,
        "warnings": record.warnings,
        "updates": record.updates or 0,
        "settings": record.settled(),
        "validation": record.validation,
        "popularity": record.popularity,
        "tried": record.tried or {name: each for name, each in scores.items() if each},
    }


def describe_user(data: Interactions, user: str, k: int, recent: Recent | None = None) -> dict[str, Any]:
    """The id as the model spells it, and up to `k` liked items: latest first, or heaviest first without times.

    The likes among the `recent` events come first.
    """
    row = data.users.row(user)
    if row < 0 and recent is None:
        raise UnknownId(f"The model has no user {user!r}. Look for the id at /users.")
    fresh = np.empty(0, np.int32) if recent is None else recent.liked(data)
    own = slice(0, 0) if row < 0 else slice(*data.matrix.indptr[row : row + 2])
    places = own.start + np.argsort(-(data.matrix.data if data.times is None else data.times)[own], kind="stable")
    places = places[~np.isin(data.matrix.indices[places], fresh)]
    past = [{"weight": None, "time": None} | named_item(data, item) for item in fresh[:k].tolist()]
    past += [
        {"weight": float(data.matrix.data[place]), "time": None if data.times is None else float(data.times[place])}
        | named_item(data, data.matrix.indices[place])
        for place in places[: k - len(past)]
    ]
    return {
        "user": user if row < 0 else data.users.cells[row],
        "liked": len(fresh) + len(places),
        "disliked": 0 if row < 0 else int(data.disliked.indptr[row + 1] - data.disliked.indptr[row]),
        "past": past,
    }


def describe_items(model: Recommender, items: list[str]) -> list[dict[str, Any] | None]:
    """Each item's title, picture, number of likes and filled cells, or None if the model lacks it."""
    data, facts = model.data, facts_of(model)

    def described(row: int) -> dict[str, Any]:
        cells = {
            name: _brief(cell) for name, column in facts.cells.items() if (cell := column[row].as_py()) is not None
        }
        picture = facts.pictures and _link(facts.cells[facts.pictures][row].as_py())
        cells.pop(facts.pictures or "", None)
        return named_item(data, row) | {"picture": picture, "likes": int(data.item_degrees[row]), "cells": cells}

    return [None if row < 0 else described(row) for row in data.items.rows(items).tolist()]


def named_item(data: Interactions, row: int) -> dict[str, Any]:
    return {"item": data.items.text[row].as_py()} | ({} if data.titles is None else {"title": data.titles[row].as_py()})


def _column(name: str, kind: str, cells: pa.Array) -> dict[str, Any]:
    column = {"name": name, "kind": kind, "filled": 1 - cells.null_count / max(len(cells), 1)}
    if kind in ("number", "date"):
        return column | pc.min_max(cells).as_py()
    if kind not in ("category", "tags"):
        return column
    counts = pc.value_counts((cells.flatten() if kind == "tags" else cells).drop_null())
    commonest = pc.array_sort_indices(counts.field("counts"), order="descending")[:MOST_VALUES]
    return column | {"distinct": len(counts), "values": counts.field("values").take(commonest).to_pylist()}


def _link(cell: Any) -> str | None:
    """A cell's web address. Of a list of them, the first."""
    first = cell[0] if isinstance(cell, list) and cell else cell
    return first if isinstance(first, str) and LINK.fullmatch(first) else None


def _brief(cell: Any) -> Any:
    return f"{cell[:LONGEST_CELL]}…" if isinstance(cell, str) and len(cell) > LONGEST_CELL else cell
