"""Which items are alike by their content."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from lightcf.data.catalogue import Catalogue
from lightcf.data.ids import Ids
from lightcf.kernels.dense import unit_rows
from lightcf.kernels.product import product
from lightcf.scorers.content.nearest import nearest
from lightcf.scorers.content.terms import BLOCK, Vocabulary, cosines, term_rows
from lightcf.util.archive import nested, prefixed
from lightcf.util.machine import release_memory

ALIKE = 32  # items in a row of each table
CROWD, POWER = 8, 0.3  # a likeness is divided by this power of each item's sum of them, plus the crowd


@dataclass(eq=False)
class Encoder:
    """Turns an item's terms into a vector that lies near those of the items taken with it.

    Attributes:
        vocabularies: The terms of the columns that it reads, by `column_keys`.
        table: A vector for each term.
        is_telling: Whether the log showed that those columns say what is taken together.
    """

    vocabularies: dict[str, Vocabulary]
    table: np.ndarray
    is_telling: bool

    def vectors(self, rows: csr_array) -> np.ndarray:
        """Return a unit vector for each row of terms, in half precision."""
        vectors = np.empty((rows.shape[0], self.table.shape[1]), np.float16)
        for block in _blocks(len(vectors)):
            vectors[block] = unit_rows(times(rows[block], self.table))
        return vectors


@dataclass(eq=False)
class Content:
    """The items that are most like each. Known items have events, and new ones, which follow them, have none.

    Attributes:
        encoder: What the tables were made with.
        alike_items: For every item, the known ones that are most like it, padded with -1.
        alike_values: Their likeness, which is lower among the many items of a crowded kind.
        new_items: For each known item, the new ones that are most like it.
        new_values: Their likeness.
    """

    encoder: Encoder
    alike_items: np.ndarray
    alike_values: np.ndarray
    new_items: np.ndarray
    new_values: np.ndarray

    @classmethod
    def of(cls, encoder: Encoder, catalogue: Catalogue, items: Ids, liked: np.ndarray) -> Self:
        """Compare these items. `liked` says of each known one whether anything was learned of it."""
        rows = term_rows(catalogue, items, encoder.vocabularies)
        if len(items) > BLOCK:
            release_memory()
        vectors, described, known = encoder.vectors(rows), np.diff(rows.indptr) > 0, len(liked)

        def likeness(count: int, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            sources = np.arange(count, dtype=np.int32)
            found, values = nearest(vectors, sources, keys, ALIKE)
            found[(found == sources[:, None]) | ~described[:count, None]] = -1
            for block in _blocks(count):
                # Both the learned cosine and that of the terms must be high. A typical neighbour comes to about 1.
                shared = np.maximum(cosines(rows, sources[block], found[block]), 0) + 0.1
                values[block] = np.exp(3 * values[block]) * shared**2 * (found[block] >= 0)
            return found, values

        new = likeness(known, known + np.flatnonzero(described[known:]))
        alike = likeness(len(items), np.flatnonzero(liked & described[:known]))
        crowding = ((alike[1].sum(1) + CROWD) / (ALIKE + CROWD)) ** POWER
        for found, values in (alike, new):
            values /= crowding[: len(found), None]
            values /= crowding[found]
        return cls(encoder, *alike, *new)

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray]) -> Self:
        keys = {name.partition(".")[0] for name in nested("columns", arrays)}
        vocabularies = {key: Vocabulary(**nested(f"columns.{key}", arrays)) for key in keys}
        encoder = Encoder(vocabularies, arrays["table"], bool(arrays["is_telling"][0]))
        return cls(encoder, *(arrays[each.name] for each in fields(cls)[1:]))

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"table": self.encoder.table, "is_telling": np.array([self.encoder.is_telling])}
        for key, vocabulary in self.encoder.vocabularies.items():
            arrays |= prefixed(f"columns.{key}", vocabulary._asdict())
        return arrays | {each.name: getattr(self, each.name) for each in fields(self)[1:]}

    def joined(self, more: Self) -> Self:
        """Return these tables, followed by the new items of `more`, which has the same known ones."""
        known, shift = self.known, len(self.alike_items) - self.known
        items = np.hstack([self.new_items, more.new_items + shift * (more.new_items >= 0)]).astype(np.int32)
        values = np.hstack([self.new_values, more.new_values])
        best = np.argsort(-values, 1, kind="stable")[:, : self.new_items.shape[1]]
        return type(self)(
            self.encoder,
            np.vstack([self.alike_items, more.alike_items[known:]]),
            np.vstack([self.alike_values, more.alike_values[known:]]),
            np.take_along_axis(items, best, 1),
            np.take_along_axis(values, best, 1),
        )

    @property
    def known(self) -> int:
        """How many items have events."""
        return len(self.new_items)

    @cached_property
    def shares(self) -> np.ndarray:
        """How much each of `alike_items` stands for its item. They add up to nearly 1, unless none is much alike."""
        return _shares(self.alike_values)

    @cached_property
    def placed(self) -> np.ndarray:
        """Whether each item is known, or is a new one with terms that liken it to a known one."""
        return np.append(np.ones(self.known, bool), self.alike_items[self.known :].max(1) >= 0)

    def stand_ins(self, items: np.ndarray | slice) -> csr_array:
        """Return a row for each of these items, with the `shares` of the known ones that are like it."""
        shares, columns = _shares(self.alike_values[items]), np.maximum(self.alike_items[items], 0)
        starts = np.arange(len(shares) + 1, dtype=np.int32) * ALIKE
        return csr_array((shares.ravel(), columns.ravel(), starts), (len(shares), self.known))

    def among_known(self, items: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the sorted items and their weights, with each new item's weight shared among its stand-ins."""
        is_new = items >= self.known
        spread = weights[is_new, None] * self.shares[items[is_new]]
        rows = np.append(items[~is_new], self.alike_items[items[is_new]][spread > 0])
        known, places = np.unique(rows.astype(np.int32), return_inverse=True)
        return known, np.bincount(places, np.append(weights[~is_new], spread[spread > 0])).astype(np.float32)

    def rows(self, table: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Return these items' rows of a table of the known ones. A new item's is the mean of its stand-ins' rows."""
        is_new = items >= self.known
        rows = table[items * ~is_new]
        if is_new.any():
            rows[is_new] = times(self.stand_ins(items[is_new]), table)
        return rows

    def extended(self, table: np.ndarray) -> np.ndarray:
        """Return the `rows` of all items."""
        items = np.arange(len(self.alike_items))
        whole = np.empty((len(items), table.shape[1]), np.float32)
        for block in _blocks(len(items)):
            whole[block] = self.rows(table, items[block])
        return whole


def times(rows: csr_array, table: np.ndarray) -> np.ndarray:
    """Return `rows @ table`, on all threads."""
    out = np.zeros((rows.shape[0], table.shape[1]), np.float32)
    if rows.nnz:
        starts, columns = (each.astype(np.int32, copy=False) for each in (rows.indptr, rows.indices))
        product(starts, columns, rows.data, np.ascontiguousarray(table, np.float32), out)
    return out


def _shares(likeness: np.ndarray) -> np.ndarray:
    return likeness / (likeness.sum(1, keepdims=True) + np.float32(0.1))


def _blocks(count: int) -> list[slice]:
    return [slice(first, first + BLOCK) for first in range(0, count, BLOCK)]
