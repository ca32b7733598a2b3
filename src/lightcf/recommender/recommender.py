"""The fitted recommender."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from lightcf.data import Interactions
from lightcf.errors import LightcfError, whole_number
from lightcf.evaluation import Evaluation, mean_metrics
from lightcf.ids import as_arrow, id_list, text_array
from lightcf.recommender.scorer import Filter, Scorer
from lightcf.recommender.storage import read_model, write_model
from lightcf.recommender.vectors import Vectors

ENTRIES_PER_BLOCK = 1 << 20  # of the lists held at a time


class Lists(NamedTuple):
    items: np.ndarray  # a row a user, best first, padded with -1
    scores: np.ndarray
    fallback: np.ndarray


class Recommender:
    """Made by `lightcf.fit` or `lightcf.load`.

    `data` is what it learned from, and `about` its settings and history. `hidden` marks further pairs that are
    never recommended: those of a supplied validation set.
    """

    def __init__(
        self,
        data: Interactions,
        scorer: Scorer,
        about: dict[str, Any] | None = None,
        hidden: csr_array | None = None,
        *,
        train_seconds: float | None = None,
    ) -> None:
        self.data, self.scorer, self.about, self.hidden = data, scorer, about or {}, hidden
        self.train_seconds = train_seconds

    def __repr__(self) -> str:
        return f"Recommender({self.about.get('model')}, {len(self.data.users):,} users, {len(self.data.items):,} items)"

    @property
    def history(self) -> list[dict[str, Any]]:
        """For each epoch: the loss terms, the gradient norm and any validation score."""
        return self.about["history"]

    def recommend(
        self, users: Any, *, k: int = 10, only: Any = None, exclude: Any = None, repeats: bool = False
    ) -> pa.Table:
        """The best `k` items for one user id or several: a table of user, item, score, rank and fallback.

        Items come from `only`, if given, and never from `exclude`. Unless `repeats`, a user never gets an item
        from their own history. A user with no liked item gets popular ones, marked as a fallback.
        """
        names = id_list(users)
        lists = self.rank(self.data.users.rows(names), k, self._allowed(only, exclude), repeats)
        return self._table(text_array(names), lists)

    def recommend_all(
        self, *, k: int = 10, only: Any = None, exclude: Any = None, repeats: bool = False
    ) -> Iterator[pa.Table]:
        """`recommend` for every user, a block of users at a time."""
        allowed = self._allowed(only, exclude)
        for users in self._blocks(np.arange(len(self.data.users)), k):
            yield self._table(self.data.users.take(users), self.rank(users, k, allowed, repeats))

    def evaluate(self, test: Any, *, k: int | Iterable[int] = 20) -> Evaluation:
        """Mean metrics over the users with a liked pair in `test`, which is anything that `lightcf.read` takes.

        A user unknown from training is scored on the fallback, and an unknown item is a miss.
        """
        from lightcf.data import check_shared_ids, read_later  # readers are slow to import, and serving needs none

        ks = sorted({whole_number("k", each, 1) for each in (k if isinstance(k, Iterable) else [k])}) or [20]
        test = read_later(test, self.data, "test")
        if not len(test):
            raise LightcfError("The test data has no pairs. Check the split.")
        check_shared_ids(self.data.users, self.data.items, test)
        rows, sizes = self.data.users.rows(test.users), np.diff(test.matrix.indptr)
        relevant, scored = test.aligned(test.users, self.data.items).matrix, np.flatnonzero(sizes)
        blocks = (
            (self.rank(rows[users], ks[-1]).items, relevant[users], sizes[users])
            for users in self._blocks(scored, ks[-1])
        )
        columns = self.data.items.rows(test.items)[np.unique(test.matrix.indices)]
        counts = {
            "users": len(scored),
            "pairs": len(test),
            "unknown_users": int((~self._personal[rows[scored]]).sum()),
            "unknown_items": int((~np.append(self._liked, False)[columns]).sum()),
            "seen_pairs": test.aligned(self.data.users, self.data.items).matrix.multiply(self._seen).nnz,
        }
        return Evaluation(mean_metrics(blocks, ks, self._liked), counts)

    def save(self, path: str | PathLike[str]) -> None:
        write_model(Path(path), self.data, self.scorer, self.about, self.hidden)

    def rank(self, users: np.ndarray, k: int, allowed: np.ndarray | None = None, repeats: bool = False) -> Lists:
        """Lists for rows of `data.users`, where -1 is an unknown user."""
        k, allowed = whole_number("k", k, 1), self._liked if allowed is None else allowed
        spans = np.zeros((len(users), 2), np.int64) if repeats else self._spans[users]
        personal = self._personal[users]
        if personal.all():
            return Lists(*self.scorer.top_k(users, k, Filter(spans, self._seen.indices, allowed)), ~personal)
        items, scores = self._popularity.top_k(np.zeros_like(users), k, Filter(spans, self._seen.indices, allowed))
        items[personal], scores[personal], _ = self.rank(users[personal], k, allowed, repeats)
        return Lists(items, scores, ~personal)

    @cached_property
    def _seen(self) -> csr_array:
        return self.data.seen if self.hidden is None else self.data.seen + self.hidden

    @cached_property
    def _spans(self) -> np.ndarray:
        """Where each user's seen items lie. Here and in `_personal`, a spare last row serves the unknown user."""
        starts = self._seen.indptr.astype(np.int64)
        return np.column_stack([starts, np.append(starts[1:], starts[-1])])

    @cached_property
    def _personal(self) -> np.ndarray:
        return np.append(np.diff(self.data.matrix.indptr) > 0, False)

    @cached_property
    def _popularity(self) -> Vectors:
        return Vectors.popularity(self.data)

    @cached_property
    def _liked(self) -> np.ndarray:
        """Nothing was learned about an item that nobody liked, so it is never recommended."""
        return self._popularity.items[:, 0] > 0

    def _allowed(self, only: Any, exclude: Any) -> np.ndarray:
        def listed(ids: Any) -> np.ndarray:
            mask = np.zeros(len(self.data.items) + 1, bool)  # unknown ids mark the spare last entry
            mask[self.data.items.rows(id_list(ids))] = True
            return mask[:-1]

        allowed = self._liked if only is None else self._liked & listed(only)
        return allowed if exclude is None else allowed & ~listed(exclude)

    def _blocks(self, users: np.ndarray, k: int) -> list[np.ndarray]:
        size = max(1, ENTRIES_PER_BLOCK // min(whole_number("k", k, 1), len(self.data.items)))
        return [users[first : first + size] for first in range(0, len(users), size)]

    def _table(self, users: pa.Array, lists: Lists) -> pa.Table:
        filled = lists.items >= 0
        owners, places = filled.nonzero()
        items = as_arrow(lists.items[filled])
        columns = {
            "user": users.take(as_arrow(owners)),
            "item": self.data.items.text.take(items),
            "score": as_arrow(lists.scores[filled]),
            "rank": as_arrow(places + 1),
            "fallback": as_arrow(lists.fallback[owners]),
        }
        if self.data.titles is not None:
            columns["title"] = self.data.titles.take(items)
        return pa.Table.from_arrays(list(columns.values()), list(columns))


def load(path: str | PathLike[str]) -> Recommender:
    """Open a model file."""
    return Recommender(*read_model(Path(path)))
