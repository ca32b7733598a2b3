"""The fitted recommender: the user's own ids in, tables out."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from lightcf.data import Interactions
from lightcf.data.checks import check_test
from lightcf.errors import LightcfError, UnknownId, whole_number
from lightcf.evaluation import Evaluation, mean_metrics
from lightcf.ids import Ids, as_arrow, id_list, text_array
from lightcf.recommender.asking import history_rows, item_rows, user_ids
from lightcf.recommender.listing import item_columns, list_table, lists_table, neighbours_table, table
from lightcf.recommender.ranker import Ranker
from lightcf.recommender.scorer import Filter, History, Scorer
from lightcf.recommender.storage import read_model, write_model
from lightcf.recommender.vectors import Vectors


class Recommender(Ranker):
    """Made by `lightcf.fit` or `lightcf.load`. `about` holds the model's name, settings and history.

    Results are Arrow tables, with a `title` column if the data had titles. Threads may share a recommender.
    """

    def __init__(
        self, data: Interactions, scorer: Scorer, about: dict[str, Any] | None = None, hidden: csr_array | None = None
    ) -> None:
        super().__init__(data, scorer, hidden)
        self.about = about or {}
        self.train_seconds: float | None = None  # not saved, so that equal models are equal files

    def __repr__(self) -> str:
        return f"Recommender({self.about.get('model')}, {len(self.data.users):,} users, {len(self.data.items):,} items)"

    @property
    def history(self) -> list[dict[str, Any]]:
        """For each epoch: the loss terms, the gradient norm and any validation score."""
        return self.about["history"]

    def recommend(
        self,
        users: Any = None,
        *,
        history: Any = None,
        k: int = 10,
        only: Any = None,
        exclude: Any = None,
        repeats: bool = False,
        warn: bool = True,
    ) -> pa.Table:
        """The best `k` items for one user id or several, or for a new user who liked the items in `history`.

        The columns are user, item, score, rank and fallback. Items come from `only`, if given, and never from
        `exclude`. Unless `repeats`, nobody gets an item from their own history. A user or a history of which
        nothing is known gets popular items, marked as a fallback.

        `history`, `only` and `exclude` each take an id, a collection of ids, or a file of them. A history may be a
        dict of item: weight, in the units of the training data. With `warn`, the `lightcf` logger reports a list of
        items of which most are unknown.
        """
        if (users is None) == (history is None):
            raise LightcfError("Say whom the list is for: pass either users or history.")
        allowed = self._allowed(only, exclude, warn)
        if history is not None:
            rows, weights = history_rows(history, self.data.items, warn)
            return list_table(self.data, None, self._rank_history(rows, weights, k, allowed, repeats))
        names = user_ids(users, self.data.users)
        lists = self._rank(self.data.users.rows(names), k, allowed, repeats)
        if len(names) == 1:
            return list_table(self.data, names[0], lists)
        return lists_table(self.data, text_array(names), lists)

    def recommend_all(
        self, *, k: int = 10, only: Any = None, exclude: Any = None, repeats: bool = False, warn: bool = True
    ) -> Iterator[pa.Table]:
        """`recommend` for every user, a block of users at a time."""
        allowed = self._allowed(only, exclude, warn)
        for users in self.blocks(np.arange(len(self.data.users)), k):
            yield lists_table(self.data, self.data.users.take(users), self._rank(users, k, allowed, repeats))

    def similar(self, item: Any, *, k: int = 10, only: Any = None, exclude: Any = None, warn: bool = True) -> pa.Table:
        """The `k` items most like `item`: a table of item, score and rank. The options are `recommend`'s."""
        row = _row("item", item, self.data.items, self.liked)
        keep = Filter.for_one(np.array([row], np.int32), self._allowed(only, exclude, warn))
        return neighbours_table(self.data, *self.scorer.similar(row, whole_number("k", k, 1), keep))

    def explain(self, user: Any, item: Any) -> pa.Table:
        """The parts of a user's score for an item, largest first: a table of item and contribution.

        Each item that the user liked has a row. A last row, whose item is null, holds what the user's own
        vector adds, so that the contributions sum to the score.
        """
        row, graph = _row("user", user, self.data.users, self.personal), self.data.graph
        own = slice(*graph.indptr[row : row + 2])
        history = History(graph.indices[own], graph.data[own])
        parts, rest = self.scorer.explain(row, history, _row("item", item, self.data.items, self.liked))
        order = np.argsort(-parts, kind="stable")
        shares = table(item_columns(self.data, history.items[order], contribution=as_arrow(parts[order])))
        return pa.concat_tables([shares, pa.Table.from_pylist([{"contribution": rest}], shares.schema)])

    def vectors(self, side: Literal["items", "users"] = "items") -> pa.Table:
        """Ids and vectors, for a vector database. Rank by their inner product, not by cosine."""
        if not isinstance(self.scorer, Vectors):
            raise LightcfError(f"This {self.scorer.kind} model has no vectors. Fit a trained model, such as lightgcn.")
        if side not in ("items", "users"):
            raise LightcfError(f"The side must be 'items' or 'users', not {side!r}.")
        rows, values = np.flatnonzero(self.liked if side == "items" else self.personal), getattr(self.scorer, side)
        columns = item_columns(self.data, rows) if side == "items" else {"user": self.data.users.take(rows)}
        vectors = pa.FixedSizeListArray.from_arrays(as_arrow(values[rows].reshape(-1)), values.shape[1])
        return table(columns | {"vector": vectors})

    def evaluate(self, test: Any, *, k: int | Iterable[int] = 20) -> Evaluation:
        """Mean metrics over the users with a liked pair in `test`, which is anything that `lightcf.read` takes.

        A user unknown from training is scored on the fallback, and an unknown item is a miss.
        """
        from lightcf.data import read_later  # readers are slow to import, and serving needs none

        ks = sorted({whole_number("k", each, 1) for each in (k if isinstance(k, Iterable) else [k])}) or [20]
        test = read_later(test, self.data, "test")
        check_test(self.data, test)
        rows, sizes = self.data.users.rows(test.users), np.diff(test.matrix.indptr)
        relevant, scored = test.aligned(test.users, self.data.items).matrix, np.flatnonzero(sizes)
        blocks = (
            (self.rank(rows[users], ks[-1]).items, relevant[users], sizes[users])
            for users in self.blocks(scored, ks[-1])
        )
        columns = self.data.items.rows(test.items)[test.item_degrees > 0]
        counts = {
            "users": len(scored),
            "pairs": len(test),
            "unknown_users": int((~self.personal[rows[scored]]).sum()),
            "unknown_items": int((~np.append(self.liked, False)[columns]).sum()),
            "seen_pairs": test.aligned(self.data.users, self.data.items).matrix.multiply(self.seen).nnz,
        }
        return Evaluation(mean_metrics(blocks, ks, self.liked), counts)

    def save(self, path: str | PathLike[str]) -> None:
        write_model(Path(path), self.data, self.scorer, self.about, self.hidden)

    def _allowed(self, only: Any, exclude: Any, warn: bool) -> np.ndarray:
        allowed = self.liked if only is None else self.liked & self._listed(only, "only", warn)
        return allowed if exclude is None else allowed & ~self._listed(exclude, "exclude", warn)

    def _listed(self, items: Any, argument: str, warn: bool) -> np.ndarray:
        mask = np.zeros(len(self.data.items) + 1, bool)  # unknown ids mark the spare last entry
        mask[item_rows(items, self.data.items, argument, warn)] = True
        return mask[:-1]


def _row(role: str, name: Any, ids: Ids, learned: np.ndarray) -> int:
    names = id_list(name)
    if len(names) != 1:
        raise LightcfError(f"Pass one {role} at a time, not {len(names):,}.")
    row = int(ids.rows(names)[0])
    if row < 0 or not learned[row]:
        examples = ids.text[:3].to_pylist()
        raise UnknownId(f"The model has no liked pair with the {role} {names[0]!r}. Its {role}s look like {examples}.")
    return row


def load(path: str | PathLike[str]) -> Recommender:
    """Open a model file."""
    return Recommender(*read_model(Path(path)))
