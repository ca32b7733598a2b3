"""Lists by row number: what a user has seen, who gets the fallback, and what may be recommended at all."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from lightcf.data import Interactions
from lightcf.data.ids import Ids
from lightcf.errors import LightcfError, whole_number
from lightcf.kernels.choosing import joined
from lightcf.scorers.base import Scorer
from lightcf.scorers.popularity import Counts
from lightcf.scorers.query import Clicks, Filter, History, Query, row_spans
from lightcf.scorers.rules import Rules

ENTRIES_PER_BLOCK = 1 << 20  # of the lists held at a time

type Barred = tuple[np.ndarray, np.ndarray]  # more items that each list leaves out, as a filter's `spans` and `seen`


class Lists(NamedTuple):
    items: np.ndarray  # a row a user, best first, padded with -1
    scores: np.ndarray
    fallback: np.ndarray


class Ranker:
    """Makes lists by row number: it leaves out seen items, and gives unknown users the fallback.

    Args:
        data: What the scorer learned from.
        scorer: Scores the items.
        hidden: More pairs that count as seen: those of a supplied validation set.
    """

    def __init__(self, data: Interactions, scorer: Scorer, hidden: csr_array | None = None) -> None:
        self.data, self.scorer, self.hidden = data, scorer, hidden

    def rank(self, users: ArrayLike, k: int, allowed: ArrayLike | None = None, repeats: bool = False) -> Lists:
        """Lists for rows of `data.users`, where -1 is an unknown user. `allowed` has a boolean for each item."""
        return self._rank(
            _checked_rows(users, self.data.users, "users"), k, Rules(_checked_mask(allowed, self.liked)), repeats
        )

    def rank_history(self, items: ArrayLike, k: int, allowed: ArrayLike | None = None, repeats: bool = False) -> Lists:
        """One list for someone who liked these rows of `data.items`, where -1 is an unknown item."""
        rows = _checked_rows(items, self.data.items, "items").astype(np.int32)
        return self._rank_history(rows, None, k, Rules(_checked_mask(allowed, self.liked)), repeats)

    def _rank(self, users: np.ndarray, k: int, rules: Rules, repeats: bool, barred: Barred | None = None) -> Lists:
        k = whole_number("k", k, 1)
        spans = np.zeros((len(users), 2), np.int64) if repeats else self._spans.take(users, 0)
        personal, keep = self.personal[users], Filter(spans, self.seen.indices, rules.allowed)
        if barred is not None:
            keep = _barring(keep, barred)
        if np.count_nonzero(personal) == len(users):  # for one user, `all` takes several times as long
            return Lists(*rules.top_k(self.scorer, Query(self.data, users), k, keep), ~personal)
        shape = len(users), min(k, len(self.data.items))
        items, scores = np.empty(shape, np.int32), np.empty(shape, np.float32)
        for scorer, rows in (self.scorer, personal), (self._popularity, ~personal):
            if rows.any():
                part = keep._replace(spans=keep.spans[rows])
                items[rows], scores[rows] = rules.top_k(scorer, Query(self.data, users[rows]), k, part)
        return Lists(items, scores, ~personal)

    def _rank_history(
        self,
        rows: np.ndarray,
        weights: np.ndarray | None,
        k: int,
        rules: Rules,
        repeats: bool,
        user: int = -1,
        times: np.ndarray | None = None,
        barred: Barred | None = None,
    ) -> Lists:
        query, seen = self._history_query(rows, weights, user, times)
        is_empty = not len(query.only_history().items)
        keep = Filter.for_one(seen[:0] if repeats else seen, rules.allowed)
        if barred is not None:
            keep = _barring(keep, barred)
        ranked = rules.top_k(self._popularity if is_empty else self.scorer, query, whole_number("k", k, 1), keep)
        return Lists(*ranked, np.array([is_empty]))

    def _history_query(
        self, rows: np.ndarray, weights: np.ndarray | None, user: int, times: np.ndarray | None
    ) -> tuple[Query, np.ndarray]:
        """The query for a history, which is oldest first and follows what is stored of the `user`, and what is seen."""
        items = np.unique(rows[rows >= 0])
        if weights is None or not len(items):
            liked = items[self.placed[items]]
            history = History(liked, np.ones(len(liked), np.float32))
        else:
            history = self._weighted(rows[rows >= 0], weights[rows >= 0])
        is_news, fresh = len(history.items) > 0, _clicks(history, rows, times) if self.scorer.ordered else None
        if user >= 0:
            stored = Query(self.data, np.array([user])).only_history()
            both, first = np.unique(np.append(history.items, stored.items), return_index=True)
            history = History(both, np.append(history.strengths, stored.strengths)[first])
            items = np.union1d(items, self.seen.indices[slice(*self._spans[user])])
        return Query(self.data, np.array([user]), history if is_news or user < 0 else None, fresh), items

    def _weighted(self, rows: np.ndarray, weights: np.ndarray) -> History:
        """Weights mean what they did in training: a low rating is a dislike, and the rest are damped alike."""
        likes = self.data.likes_of(rows, weights)
        kept = self.placed[likes.indices]
        return History(likes.indices[kept].astype(np.int32), self.data.damped(likes.data[kept]))

    def blocks(self, users: np.ndarray, k: int) -> list[np.ndarray]:
        size = max(1, ENTRIES_PER_BLOCK // min(whole_number("k", k, 1), len(self.data.items)))
        return [users[first : first + size] for first in range(0, len(users), size)]

    @cached_property
    def seen(self) -> csr_array:
        return self.data.seen if self.hidden is None else self.data.seen + self.hidden

    @cached_property
    def liked(self) -> np.ndarray:
        """Nothing was learned about an item that nobody liked, so it is never recommended, unless it is new."""
        liked = self.data.item_degrees > 0
        liked[self.scorer.content.known if self.scorer.content else len(liked) :] = True
        return liked

    @cached_property
    def placed(self) -> np.ndarray:
        """The `liked` items that say something in a history: not the new ones that are like no other."""
        return self.liked & self.scorer.content.placed if self.scorer.content else self.liked

    @cached_property
    def personal(self) -> np.ndarray:
        """Whether each user liked anything. Here and in `_spans`, a spare last row serves the unknown user."""
        return np.append(np.diff(self.data.matrix.indptr) > 0, False)

    @cached_property
    def _spans(self) -> np.ndarray:
        return row_spans(np.append(self.seen.indptr, self.seen.nnz))

    @cached_property
    def _popularity(self) -> Scorer:
        return self.scorer.fallback() or Counts(self.data)


def _barring(keep: Filter, barred: Barred) -> Filter:
    spans, seen = joined(keep.spans, keep.seen, *barred)
    return Filter(spans, seen, keep.allowed)


def _clicks(history: History, rows: np.ndarray, times: np.ndarray | None) -> Clicks:
    """Those of the `rows`, in their order, that are liked items of the `history`."""
    places = history.items.searchsorted(rows)
    kept = np.append(history.items, -2)[places] == rows
    return Clicks(
        rows[kept], history.strengths[places[kept]], np.full(kept.sum(), np.nan) if times is None else times[kept]
    )


def _checked_rows(values: Any, ids: Ids, side: str) -> np.ndarray:
    """`values` as a vector of rows of `ids`, where -1 is unknown."""
    try:
        rows = np.array(values, copy=None, ndmin=1)
    except ValueError:  # ragged
        rows = np.array([None])
    if rows.ndim != 1 or rows.dtype.kind not in "iuf" or (rows.dtype.kind == "f" and (rows != rows.round()).any()):
        raise LightcfError(f"The rows must be a flat array of whole numbers. data.{side}.rows(ids) gives those of ids.")
    if len(rows):
        least, most = rows.item(rows.argmin()), rows.item(rows.argmax())
        if least < -1 or most >= len(ids):
            raise LightcfError(
                f"There is no row {least if least < -1 else most} in data.{side}. "
                f"Pass rows from 0 to {len(ids) - 1:,}, or -1 for an unknown one."
            )
    return rows if rows.dtype.kind == "i" and rows.itemsize >= 4 else rows.astype(np.int64)


def _checked_mask(allowed: Any, liked: np.ndarray) -> np.ndarray:
    """The `liked` items that the caller's mask allows."""
    if allowed is None:
        return liked
    mask = np.asarray(allowed)
    if mask.dtype != bool or mask.shape != liked.shape:
        raise LightcfError(
            f"allowed must hold a boolean for each of the {len(liked):,} rows of data.items, not {mask.dtype} of "
            f"shape {mask.shape}. data.items.matching(ids) makes such a mask."
        )
    return mask & liked
