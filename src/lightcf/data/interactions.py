"""Who liked what: id maps and a sparse matrix."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, cast

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from lightcf.data.arrays import take_or_null
from lightcf.data.normalising import normalised
from lightcf.data.options import hint
from lightcf.data.pairs import Pairs, Weighting
from lightcf.data.report import Report
from lightcf.data.splits import SplitBy, held_out
from lightcf.errors import LightcfError
from lightcf.ids import Ids


@dataclass(frozen=True, eq=False, repr=False)
class Interactions:
    """Distinct user-item pairs. Make one with `lightcf.read`.

    `matrix` holds the liked pairs with their raw weights, and `times` their latest times (NaN where unknown).
    `disliked` marks with 1 the pairs that were seen but not liked. They keep their own totals and times, so that
    a later return can net off a purchase, and a split by time can leave later ones out.
    """

    users: Ids
    items: Ids
    matrix: csr_array
    disliked: csr_array = field(default=cast(csr_array, None))
    times: np.ndarray | None = None
    titles: pa.Array | None = None
    weighting: Weighting = "none"
    disliked_weights: np.ndarray | None = None
    disliked_times: np.ndarray | None = None
    report: Report = field(default_factory=Report)

    def __post_init__(self) -> None:
        if self.disliked is None:
            object.__setattr__(self, "disliked", csr_array(self.matrix.shape, dtype=np.float32))
        for part in (self.matrix, self.disliked):  # the kernels trust all of this
            kinds = part.format, part.shape, part.dtype, part.indptr.dtype, part.indices.dtype
            if kinds != ("csr", (len(self.users), len(self.items)), "f4", "i4", "i4") or not part.has_canonical_format:
                raise LightcfError("This matrix is not in the form that Interactions holds. Pass it to lightcf.read.")

    @classmethod
    def from_pairs(cls, users: Ids, items: Ids, liked: Pairs, disliked: Pairs, **fields: Any) -> Interactions:
        """Assemble from pairs that are sorted and distinct."""
        shape = len(users), len(items)
        marks = replace(disliked, weights=None).matrix(shape)
        return cls(
            users,
            items,
            liked.matrix(shape),
            marks,
            liked.times,
            disliked_weights=disliked.weights,
            disliked_times=disliked.times,
            **fields,
        )

    def __len__(self) -> int:
        return self.matrix.nnz

    def __repr__(self) -> str:
        return f"Interactions({len(self.users):,} users, {len(self.items):,} items, {len(self):,} liked pairs)"

    @cached_property
    def strengths(self) -> np.ndarray:
        """The damped weights, log2(1 + weight / median weight): 1 at the median, whatever the unit."""
        weights = self.matrix.data
        if not len(weights) or weights.min() == weights.max():
            return weights if (weights[:1] == 1).all() else np.ones(len(weights), np.float32)
        damped = np.log1p(weights / np.float64(np.median(weights))) / np.log(2)
        return np.maximum(damped, 1e-12).astype(np.float32)  # a degree must not round to 0

    @cached_property
    def graph(self) -> csr_array:
        """`matrix` with `strengths` as its values: what models learn from."""
        return csr_array((self.strengths, self.matrix.indices, self.matrix.indptr), self.matrix.shape)

    @cached_property
    def normalised(self) -> csr_array:
        """R̃: `graph` with each entry divided by the square roots of its row's and its column's sum."""
        edges = normalised(self.graph)
        return csr_array((edges.data.astype(np.float32), edges.indices, edges.indptr), edges.shape)

    @cached_property
    def item_degrees(self) -> np.ndarray:
        """How many users liked each item."""
        return np.bincount(self.matrix.indices, minlength=len(self.items))

    @cached_property
    def item_roots(self) -> np.ndarray:
        """The square root of each item's sum in `graph`, kept above 0."""
        return np.sqrt(np.maximum(self.graph.sum(0), 1e-12))

    @cached_property
    def seen(self) -> csr_array:
        """Has an entry for every pair, liked or not."""
        return self.matrix + self.disliked if self.disliked.nnz else self.matrix

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the ids, pairs, weights and times."""
        digest = hashlib.sha256(json.dumps([self.users.text.to_pylist(), self.items.text.to_pylist()]).encode())
        for matrix in (self.matrix, self.disliked):
            digest.update(matrix.indptr.astype("<i4", copy=False).data)
            digest.update(matrix.indices.astype("<i4", copy=False).data)
        digest.update(self.matrix.data.astype("<f4", copy=False).data)
        if self.times is not None:
            digest.update(self.times.astype("<f8", copy=False).data)
        return digest.hexdigest()

    def summary(self) -> dict[str, Any]:
        """Counts and the reader's report, ready for JSON."""
        return {
            "users": len(self.users),
            "items": len(self.items),
            "interactions": len(self) + self.disliked.nnz,
            "liked": len(self),
            "disliked": self.disliked.nnz,
            "density": len(self) / max(len(self.users) * len(self.items), 1),
            "weighting": self.weighting,
            "has_times": self.times is not None,
            "titles": 0 if self.titles is None else len(self.titles) - self.titles.null_count,
            "fingerprint": self.fingerprint,
            "report": self.report.as_dict(),
        }

    def split(
        self, test: float | datetime = 0.2, *, seed: int = 0, by: SplitBy = "random"
    ) -> tuple[Interactions, Interactions]:
        """Divide into training and test pairs, which both keep all ids.

        "random" and "last" (the latest) hold out a share of each user's pairs, or a count if `test` is an int, and
        leave every user at least one. "time" holds out all pairs from one cut-off on: a share, a count or a date.
        """
        is_test = held_out(self.matrix.indptr, self.times, test, seed, by)
        liked, disliked = self._pairs()
        is_later = np.zeros(len(disliked), bool)
        if by != "random" and self.times is not None and disliked.times is not None:
            cutoffs = np.full(len(self.users), np.inf)
            np.fmin.at(cutoffs, liked.users[is_test], self.times[is_test])
            is_later = disliked.times >= (cutoffs.min() if by == "time" else cutoffs[disliked.users])
        return self._with(liked[~is_test], disliked[~is_later]), self._with(liked[is_test], disliked[is_later])

    def aligned(self, users: Ids, items: Ids) -> Interactions:
        """The same pairs on other id maps, without those whose user or item is not there."""
        if users == self.users and items == self.items:
            return self
        user_rows, item_rows = users.rows(self.users), items.rows(self.items)
        liked, disliked = (pairs.renumbered(user_rows, item_rows).merged("amount") for pairs in self._pairs())
        titles = None if self.titles is None else take_or_null(self.titles, self.items.rows(items))
        return self._with(liked, disliked, users=users, items=items, titles=titles)

    def compact(self) -> Interactions:
        """Drop the users and items that have no pair at all."""
        users = np.diff(self.matrix.indptr + self.disliked.indptr) > 0
        items = np.zeros(len(self.items), bool)
        items[self.matrix.indices] = items[self.disliked.indices] = True
        return self._keeping(users, items)

    def without(self, users: Iterable[object] = (), items: Iterable[object] = ()) -> Interactions:
        """Erase these users and items, ids included. Unknown ids are ignored."""

        def others(ids: Ids, erased: Iterable[object]) -> np.ndarray:
            return ~np.isin(np.arange(len(ids)), ids.rows(erased))

        return self._keeping(others(self.users, users), others(self.items, items))

    def k_core(self, k: int) -> Interactions:
        """The largest part in which every user and every item has at least `k` liked pairs."""
        pairs = replace(Pairs.of(self.matrix), weights=None)
        while True:
            users = np.bincount(pairs.users, minlength=len(self.users)) >= k
            items = np.bincount(pairs.items, minlength=len(self.items)) >= k
            kept = users[pairs.users] & items[pairs.items]
            if kept.all():
                return self._keeping(users, items)
            pairs = pairs[kept]

    def union(self, other: Interactions) -> Interactions:
        """Add later data. Known ids keep their rows and new ones follow.

        Amounts of a pair in both add up. Otherwise the later data decides its rating and whether it is liked.
        The kind of weight stays as it is here, and a new pair with no weight gets the median one.
        """
        weighting = self.weighting
        if {weighting, other.weighting} == {"amount", "rating"}:
            raise LightcfError(
                f"The earlier data has {weighting}s and the new data has {other.weighting}s, which cannot be merged. "
                f"Name the right column with {hint('weight')}, or read none with {hint('weight', 'none')}."
            )
        users, items = self.users.extended(other.users), self.items.extended(other.items)
        old, new = self.aligned(users, items), other.aligned(users, items)
        (old_liked, old_disliked), (new_liked, new_disliked) = old._pairs(), new._pairs()
        if "none" in (weighting, other.weighting):
            if weighting == "rating":  # a bare event says less than a rating
                new_liked = new_liked[~np.isin(new_liked.keys(), (old_liked + old_disliked).keys())]
            new_liked = replace(
                new_liked, weights=np.full(len(new_liked), np.median(old.matrix.data) if len(old) else 1)
            )
        if weighting == "amount":
            both = (old_liked + old_disliked + new_liked + new_disliked).merged("amount")
            is_liked = cast(np.ndarray, both.weights) > 0
            liked, disliked = both[is_liked], both[~is_liked]
        else:
            restated = (new_liked + new_disliked).keys()
            # A restated pair stays at no weight, so that its time still counts if that is the later one.
            old_liked = replace(old_liked, weights=old.matrix.data * ~np.isin(old_liked.keys(), restated))
            liked = (old_liked + new_liked).merged("amount")
            liked = liked[cast(np.ndarray, liked.weights) > 0]
            disliked = (old_disliked[~np.isin(old_disliked.keys(), restated)] + new_disliked).merged("amount")
        return old._with(liked, disliked).retitled(new.titles)

    def retitled(self, titles: pa.Array | None) -> Interactions:
        """With these titles, one for each item. Where one is null, the item keeps its own."""
        if titles is None:
            return self
        return replace(self, titles=titles if self.titles is None else titles.fill_null(self.titles.cast(titles.type)))

    def _pairs(self) -> tuple[Pairs, Pairs]:
        """The liked and the disliked pairs."""
        weights = np.zeros(self.disliked.nnz) if self.disliked_weights is None else self.disliked_weights
        return Pairs.of(self.matrix, self.times), replace(Pairs.of(self.disliked, self.disliked_times), weights=weights)

    def _with(self, liked: Pairs, disliked: Pairs, **changes: Any) -> Interactions:
        kept = {name: getattr(self, name) for name in ("users", "items", "titles", "weighting", "report")}
        return Interactions.from_pairs(liked=liked, disliked=disliked, **kept | changes)

    def _keeping(self, users: np.ndarray, items: np.ndarray) -> Interactions:
        if users.all() and items.all():
            return self
        user_rows, item_rows = (np.where(kept, kept.cumsum(dtype=np.int32) - 1, -1) for kept in (users, items))
        liked, disliked = (pairs.renumbered(user_rows, item_rows) for pairs in self._pairs())
        users, items = np.flatnonzero(users), np.flatnonzero(items)
        titles = None if self.titles is None else take_or_null(self.titles, items)
        return self._with(
            liked, disliked, users=Ids(self.users.take(users)), items=Ids(self.items.take(items)), titles=titles
        )
