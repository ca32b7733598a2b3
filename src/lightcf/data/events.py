"""The event log: who did what to which item, and when."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self

import numpy as np
import pyarrow as pa

from lightcf.data.arrays import take_or_null
from lightcf.data.ids import Ids, as_arrow, text_array
from lightcf.data.ordering import gathered, run_starts, sort_rows
from lightcf.errors import LightcfError

MOST_EVENTS = 2**31 - 1
DETAILS = "times", "types", "weights", "baskets"  # the optional columns, in the order that sorts a pair's events


@dataclass(frozen=True, eq=False)
class Labels:
    """A column of text, as its distinct `ids` and each cell's row among them, which is -1 for an empty cell."""

    ids: Ids
    rows: np.ndarray

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """One column after another. The first one's ids keep their rows."""
        ids = reduce(Ids.extended, (part.ids for part in parts))
        return cls(ids, np.concatenate([part.rows_in(ids) for part in parts]))

    def __getitem__(self, chosen: np.ndarray) -> Self:
        return replace(self, rows=self.rows[chosen])

    def rows_in(self, ids: Ids) -> np.ndarray:
        """Each cell's row among other `ids`, or -1."""
        return self.rows if ids == self.ids else np.append(ids.rows(self.ids), np.int32(-1))[self.rows]

    def compact(self) -> Self:
        """The same cells, without the ids that none of them holds."""
        used = np.zeros(len(self.ids) + 1, bool)
        used[self.rows] = True
        if (used := used[:-1]).all():
            return self
        rows = np.append(used.cumsum(dtype=np.int32) - 1, np.int32(-1))[self.rows]
        return type(self)(self.ids.where(used), rows)

    def text(self) -> pa.Array:
        return take_or_null(self.ids.text, self.rows)


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """A row for each event of a log, sorted by user, item and time. `lightcf.read(source).events` gives one.

    User n has the events from `starts[n]` to `starts[n + 1]`. `times` are seconds since 1970, and `weights` the
    quantities or ratings; both are NaN where unknown. `types` are such as "view" or "purchase", and `baskets` the
    orders or visits. Each of these four is None if the log has no such column.
    """

    users: Ids
    items: Ids
    starts: np.ndarray
    item_rows: np.ndarray
    times: np.ndarray | None = None
    types: Labels | None = None
    weights: np.ndarray | None = None
    baskets: Labels | None = None

    @classmethod
    def of(
        cls,
        users: Labels,
        items: Labels,
        *,
        times: np.ndarray | None = None,
        types: Labels | None = None,
        weights: np.ndarray | None = None,
        baskets: Labels | None = None,
    ) -> Self:
        """Sort columns that are in any order. Every event must have a user and an item."""
        if len(users.rows) > MOST_EVENTS:
            raise LightcfError(f"A log may hold {MOST_EVENTS:,} events, not {len(users.rows):,}. Drop the oldest.")
        weights = None if weights is None else weights.astype(np.float32, copy=False)
        given = zip(DETAILS, (times, types, weights, baskets), strict=True)
        details: dict[str, Any] = {name: column for name, column in given if column is not None}
        bits = len(items.ids).bit_length()
        keys = np.left_shift(users.rows, bits, dtype=np.int64)
        keys |= items.rows
        if details:
            order, _ = sort_rows(keys, *map(numbers, details.values()))
            details = {name: _reordered(column, order) for name, column in details.items()}
        else:
            keys.sort()
        starts = keys.searchsorted(np.arange(len(users.ids) + 1) << bits).astype(np.int32)
        keys &= (1 << bits) - 1
        return cls(users.ids, items.ids, starts, keys.astype(np.int32), **details)

    def __len__(self) -> int:
        return len(self.item_rows)

    def __repr__(self) -> str:
        return f"Events({len(self):,} events, {len(self.users):,} users, {len(self.items):,} items)"

    def __getitem__(self, kept: np.ndarray) -> Self:
        """The events that a boolean mask marks, with all the ids."""
        if kept.all():
            return self
        details = {name: column[kept] for name, column in self.details.items()}
        return replace(self, starts=self.starts_among(kept), item_rows=self.item_rows[kept], **details)

    @property
    def details(self) -> dict[str, Any]:
        """The optional columns that the log has, by name."""
        return {name: column for name in DETAILS if (column := getattr(self, name)) is not None}

    def per_user(self, values: np.ndarray) -> np.ndarray:
        """For each event, its user's entry of `values`."""
        return values.repeat(np.diff(self.starts))

    def labels(self) -> tuple[Labels, Labels]:
        """Each event's user and item."""
        user_rows = self.per_user(np.arange(len(self.users), dtype=np.int32))
        return Labels(self.users, user_rows), Labels(self.items, self.item_rows)

    def pair_starts(self) -> np.ndarray:
        """Mark the first event of each user-item pair."""
        is_first = run_starts(self.item_rows)
        is_first[self.starts[self.starts < len(self)]] = True
        return is_first

    def pair_keys(self) -> np.ndarray:
        """For each event, a number that stands for its user and item. They ascend."""
        return self.per_user(np.arange(len(self.users)) * len(self.items)) + self.item_rows

    def starts_among(self, chosen: np.ndarray) -> np.ndarray:
        """Where each user would start if only the events that `chosen` marks were there."""
        before = np.zeros(len(self) + 1, np.int32)
        chosen.cumsum(out=before[1:], dtype=np.int32)
        return before[self.starts]

    def aligned(self, users: Ids, items: Ids) -> Self:
        """The same events on other ids, without those whose user or item is not there."""
        if users == self.users and items == self.items:
            return self
        known = self[self.per_user(users.rows(self.users) >= 0) & (items.rows(self.items) >= 0)[self.item_rows]]
        moved = (Labels(ids, own.rows_in(ids)) for ids, own in zip((users, items), known.labels(), strict=True))
        return self.of(*moved, **known.details)

    def keeping(self, users: np.ndarray, items: np.ndarray) -> Self:
        """The users and the items that these masks mark, and the events among them."""
        if users.all() and items.all():
            return self
        kept = self[self.per_user(users) & items[self.item_rows]]
        item_rows = kept.item_rows if items.all() else (items.cumsum(dtype=np.int32) - 1)[kept.item_rows]
        ids: dict[str, Any] = {"users": self.users.where(users), "items": self.items.where(items)}
        return replace(kept, starts=kept.starts[np.append(users, True)], item_rows=item_rows, **ids)

    def compact(self) -> Self:
        """The same events, without the users, items, types and baskets that none of them has."""
        items = np.zeros(len(self.items), bool)
        items[self.item_rows] = True
        labels: dict[str, Any] = {name: each.compact() for name, each in self.details.items() if type(each) is Labels}
        return replace(self.keeping(np.diff(self.starts) > 0, items), **labels)

    def to_arrow(self) -> pa.Table:
        """A table of user and item, and of time (in seconds), event, weight and basket where the log has them."""
        names = dict(zip(DETAILS, ("time", "event", "weight", "basket"), strict=True))
        columns = dict(zip(("user", "item"), self.labels(), strict=True))
        columns |= {names[name]: column for name, column in self.details.items()}
        arrays = [each.text() if type(each) is Labels else as_arrow(each) for each in columns.values()]  # type: ignore[arg-type]
        return pa.Table.from_arrays(arrays, list(columns))

    def to_pandas(self) -> Any:
        """`to_arrow` as a pandas data frame."""
        return self.to_arrow().to_pandas()


def numbers(column: np.ndarray | Labels) -> np.ndarray:
    """A column as numbers that are equal where its cells are."""
    return column.rows if isinstance(column, Labels) else column


def _reordered(column: np.ndarray | Labels, order: np.ndarray) -> np.ndarray | Labels:
    return Labels(column.ids, gathered(column.rows, order)) if isinstance(column, Labels) else gathered(column, order)


def concat_columns(parts: Sequence[Events]) -> tuple[Labels, Labels, dict[str, Any]]:
    """The users, items and details of several logs, one log after another. A column that one lacks is empty there."""
    users, items = (Labels.concat(side) for side in zip(*(part.labels() for part in parts), strict=True))
    details: dict[str, Any] = {}
    for name in (name for name in DETAILS if any(name in part.details for part in parts)):
        if name in ("types", "baskets"):
            empty = (Labels(Ids(text_array([])), np.full(len(part), -1, np.int32)) for part in parts)
            details[name] = Labels.concat([p.details.get(name, e) for p, e in zip(parts, empty, strict=True)])
        else:
            details[name] = np.concatenate([p.details.get(name, np.full(len(p), np.nan, np.float32)) for p in parts])
    return users, items, details
