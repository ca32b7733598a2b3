"""Lists by row number: what a user has seen, who gets the fallback, and what may be recommended at all."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from lightcf.data import Interactions
from lightcf.data.events import Events, Labels
from lightcf.data.feedback import Feedback
from lightcf.errors import whole_number
from lightcf.ids import Ids, text_array
from lightcf.recommender.asking import checked_mask, checked_rows
from lightcf.recommender.popularity import Counts
from lightcf.recommender.scorer import Filter, History, Scorer, row_spans

ENTRIES_PER_BLOCK = 1 << 20  # of the lists held at a time


class Lists(NamedTuple):
    items: np.ndarray  # a row a user, best first, padded with -1
    scores: np.ndarray
    fallback: np.ndarray


class Ranker:
    """`data` is what the scorer learned from. `hidden` marks further seen pairs: those of a supplied validation set."""

    def __init__(self, data: Interactions, scorer: Scorer, hidden: csr_array | None = None) -> None:
        self.data, self.scorer, self.hidden = data, scorer, hidden

    def rank(self, users: ArrayLike, k: int, allowed: ArrayLike | None = None, repeats: bool = False) -> Lists:
        """Lists for rows of `data.users`, where -1 is an unknown user. `allowed` has a boolean for each item."""
        return self._rank(checked_rows(users, self.data.users, "users"), k, checked_mask(allowed, self.liked), repeats)

    def rank_history(self, items: ArrayLike, k: int, allowed: ArrayLike | None = None, repeats: bool = False) -> Lists:
        """One list for someone who liked these rows of `data.items`, where -1 is an unknown item."""
        rows = checked_rows(items, self.data.items, "items").astype(np.int32)
        return self._rank_history(rows, None, k, checked_mask(allowed, self.liked), repeats)

    def _rank(self, users: np.ndarray, k: int, allowed: np.ndarray, repeats: bool) -> Lists:
        k = whole_number("k", k, 1)
        spans = np.zeros((len(users), 2), np.int64) if repeats else self._spans.take(users, 0)
        personal, keep = self.personal[users], Filter(spans, self.seen.indices, allowed)
        if np.count_nonzero(personal) == len(users):  # for one user, `all` takes several times as long
            return Lists(*self.scorer.top_k(users, k, keep), ~personal)
        items, scores = self._popularity.top_k(users, k, keep)
        items[personal], scores[personal], _ = self._rank(users[personal], k, allowed, repeats)
        return Lists(items, scores, ~personal)

    def _rank_history(
        self, rows: np.ndarray, weights: np.ndarray | None, k: int, allowed: np.ndarray, repeats: bool
    ) -> Lists:
        items = np.unique(rows[rows >= 0])
        if weights is None or not len(items):
            liked = items[self.liked[items]]
            history = History(liked, np.ones(len(liked), np.float32))
        else:
            history = self._weighted(rows[rows >= 0], weights[rows >= 0])
        scorer = self.scorer if len(history.items) else self._popularity
        ranked = scorer.fold_in(
            history, whole_number("k", k, 1), Filter.for_one(items[:0] if repeats else items, allowed)
        )
        return Lists(*ranked, np.array([not len(history.items)]))

    def _weighted(self, rows: np.ndarray, weights: np.ndarray) -> History:
        """Weights mean what they did in training: a low rating is a dislike, and the rest are damped alike."""
        user = Labels(Ids(text_array([""])), np.zeros(len(rows), np.int32))
        feedback = self.data.feedback if self.data.weighting == "rating" else Feedback("amount")
        likes = Interactions.of(Events.of(user, Labels(self.data.items, rows), weights=weights), feedback).matrix
        kept = self.liked[likes.indices]
        strengths = np.log1p(likes.data[kept] / self._median_weight) / np.log(2)
        return History(likes.indices[kept].astype(np.int32), np.maximum(strengths, 1e-12).astype(np.float32))

    def blocks(self, users: np.ndarray, k: int) -> list[np.ndarray]:
        size = max(1, ENTRIES_PER_BLOCK // min(whole_number("k", k, 1), len(self.data.items)))
        return [users[first : first + size] for first in range(0, len(users), size)]

    @cached_property
    def seen(self) -> csr_array:
        return self.data.seen if self.hidden is None else self.data.seen + self.hidden

    @cached_property
    def liked(self) -> np.ndarray:
        """Nothing was learned about an item that nobody liked, so it is never recommended."""
        return self.data.item_degrees > 0

    @cached_property
    def personal(self) -> np.ndarray:
        """Whether each user liked anything. Here and in `_spans`, a spare last row serves the unknown user."""
        return np.append(np.diff(self.data.matrix.indptr) > 0, False)

    @cached_property
    def _median_weight(self) -> np.float64:
        return np.float64(np.median(self.data.matrix.data))

    @cached_property
    def _spans(self) -> np.ndarray:
        return row_spans(np.append(self.seen.indptr, self.seen.nnz))

    @cached_property
    def _popularity(self) -> Counts:
        return Counts(self.data)
