"""Lists by row number: what a user has seen, who gets the fallback, and what may be recommended at all."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lightcf.data import Interactions
from lightcf.errors import whole_number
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

    def rank(self, users: np.ndarray, k: int, allowed: np.ndarray | None = None, repeats: bool = False) -> Lists:
        """Lists for rows of `data.users`, where -1 is an unknown user."""
        k, allowed = whole_number("k", k, 1), self.liked if allowed is None else allowed
        spans = np.zeros((len(users), 2), np.int64) if repeats else self._spans.take(users, 0)
        personal, keep = self.personal[users], Filter(spans, self.seen.indices, allowed)
        if np.count_nonzero(personal) == len(users):  # for one user, `all` takes several times as long
            return Lists(*self.scorer.top_k(users, k, keep), ~personal)
        items, scores = self._popularity.top_k(users, k, keep)
        items[personal], scores[personal], _ = self.rank(users[personal], k, allowed, repeats)
        return Lists(items, scores, ~personal)

    def rank_history(self, items: np.ndarray, k: int, allowed: np.ndarray, repeats: bool) -> Lists:
        """One list for someone who liked these rows of `data.items`."""
        items = np.unique(items[items >= 0])
        keep, known = Filter.for_one(items[:0] if repeats else items, allowed), items[self.liked[items]]
        scorer = self.scorer if len(known) else self._popularity
        ranked = scorer.fold_in(History(known, np.ones(len(known), np.float32)), whole_number("k", k, 1), keep)
        return Lists(*ranked, np.array([not len(known)]))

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
    def _spans(self) -> np.ndarray:
        return row_spans(np.append(self.seen.indptr, self.seen.nnz))

    @cached_property
    def _popularity(self) -> Counts:
        return Counts(self.data)
