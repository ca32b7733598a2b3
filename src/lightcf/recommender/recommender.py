"""The fitted recommender: the user's own ids in, tables out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from lightcf.data import Interactions
from lightcf.data.checks import check_test
from lightcf.data.ids import as_arrow, id_list, text_array
from lightcf.errors import LightcfError, UnknownId, whole_number
from lightcf.evaluation import METRICS, Evaluation, Metric
from lightcf.evaluation.metrics import named_metric
from lightcf.evaluation.testing import evaluate
from lightcf.recommender.arguments import history_events, unlearned, user_ids
from lightcf.recommender.listing import item_columns, lists_table, named_table, neighbours_table, shown_columns, table
from lightcf.recommender.recent import Recent
from lightcf.recommender.record import EpochRecord, FitRecord
from lightcf.recommender.rules import Rulebook, RuleKeywords
from lightcf.recommender.rules.pairs import Pairs
from lightcf.recommender.shop import Shop
from lightcf.recommender.storage import read_model, write_model
from lightcf.scorers import Query, Scorer, Temporal
from lightcf.scorers.ranker import Lists, Ranker
from lightcf.scorers.vectors import Vectors


class Recommender(Ranker):
    """A fitted model, from `lightcf.fit`, `lightcf.update` or `lightcf.load`. Threads may share it.

    Answers are Arrow tables, with a `title` column if the data had titles.

    Attributes:
        data: What it learned from.
        scorer: The arrays that score items.
        record: What the fit did: the model's name, its settings and its history.
        train_seconds: How long the fit took. It is not saved, so that equal models are equal files.
    """

    def __init__(
        self,
        data: Interactions,
        scorer: Scorer,
        record: FitRecord | None = None,
        hidden: csr_array | None = None,
        config: Any = None,
    ) -> None:
        super().__init__(data, scorer, hidden)
        self.record = record or FitRecord(scorer.kind)
        self.config = config  # the objects that it was fitted with, until it is saved and loaded
        self.train_seconds: float | None = None

    def __repr__(self) -> str:
        return f"Recommender({self.record.model}, {len(self.data.users):,} users, {len(self.data.items):,} items)"

    @property
    def about(self) -> dict[str, Any]:
        """`record` as a dict."""
        return self.record.as_dict()

    @property
    def history(self) -> list[EpochRecord]:
        """For each epoch: the loss terms, the gradient norm and any validation score."""
        return self.record.history

    def with_seen(self, pairs: Interactions) -> Recommender:
        """Return the same model, which also counts these pairs as seen."""
        hidden = pairs.aligned(self.data.users, self.data.items).seen
        return Recommender(self.data, self.scorer, self.record, hidden, self.config)

    def recommend(
        self,
        users: Any = None,
        *,
        history: Any = None,
        k: int = 10,
        repeats: bool = False,
        exclude_pairs: Any = None,
        columns: str | Iterable[str] | None = None,
        warn: bool = True,
        **rules: Unpack[RuleKeywords],
    ) -> pa.Table:
        """The best `k` items for one user id or several, or for a new user who liked the items in `history`.

        The columns are user, item, score, rank and fallback. The catalogue's `columns` follow them. Unless `repeats`,
        nobody gets an item from their own history. A user or a history of which nothing is known gets popular or
        trending items, marked as a fallback.

        The `rules` are those of `RuleKeywords`: `only`, `exclude`, `where`, `boost`, `max_per` and `diversity`.
        `exclude_pairs` leaves items out for single users. It is a dict of user: items, or a table or file with a user
        and an item column.

        A history is oldest first. With one user, it follows what the model holds of them. Its entries may be dicts
        with an `item` and, optionally, a `time` and an `event` type.

        `history`, `only` and `exclude` each take an id, a collection of ids, or a file of them. A history may be a
        dict of item: weight, in the units of the training data. With `warn`, the `lightcf` logger reports a list of
        items of which most are unknown, and a value in a rule that no item has.
        """
        shown = None if columns is None else shown_columns(self.data, columns)
        return named_table(self.data, *self._lists(users, history, k, repeats, exclude_pairs, warn, rules), shown)

    def _lists(
        self,
        users: Any,
        history: Any,
        k: int,
        repeats: bool,
        exclude_pairs: Any,
        warn: bool,
        rules: RuleKeywords,
        recent: Mapping[str, Recent] = {},
    ) -> tuple[Sequence[str | None], Lists]:
        """Whom `recommend`'s lists are for, and the lists. A user's `recent` events come before any `history`."""
        if users is None and history is None:
            raise LightcfError("Say whom the list is for: pass users, a history, or one user and their fresh history.")
        names = [] if users is None else user_ids(users, self.data.users)
        barred = None if exclude_pairs is None else Pairs.of(exclude_pairs, self.data.items).barred(names)
        rows = self.data.users.rows(names)

        def one(place: int, past: Recent) -> Lists:
            user, own = int(rows[place]) if names else -1, barred and (barred[0][place : place + 1], barred[1])
            return self._rank_history(past.rows, past.weights, k, chosen, repeats, user, past.times, own)

        if history is not None:
            if users is not None and len(names) != 1:
                raise LightcfError(f"A history belongs to one user, not {len(names):,}.")
            if barred and not names:
                raise LightcfError("exclude_pairs names users, and a bare history has none. Pass its items as exclude.")
            given = history_events(history, self.data, warn)
            chosen = self.rulebook.rules(given.rows, warn, **rules)
            return names or [None], one(0, given.after(recent.get(names[0]) if names else None, self.data))
        chosen = self.rulebook.rules(None, warn, **rules)
        if len(names) == 1 and names[0] in recent:
            return names, one(0, recent[names[0]])
        lists = self._rank(rows, k, chosen, repeats, barred)
        for place, name in enumerate(names if recent else ()):
            if name in recent:
                lists.items[place], lists.scores[place], (lists.fallback[place],) = one(place, recent[name])
        return names, lists

    def withholding(self, items: np.ndarray) -> Recommender:
        """Return the same model, whose lists never hold these rows of `data.items`. The two share their tables."""
        model, allowed = copy(self), np.ones(len(self.data.items), bool)
        allowed[items] = False
        model.rulebook = self.rulebook.among(allowed)
        model.shop = self.shop.under(model.rulebook)
        return model

    def recommend_all(
        self,
        *,
        k: int = 10,
        repeats: bool = False,
        exclude_pairs: Any = None,
        columns: str | Iterable[str] | None = None,
        warn: bool = True,
        **rules: Unpack[RuleKeywords],
    ) -> Iterator[pa.Table]:
        """`recommend` for every user, a block of users at a time."""
        chosen, shown = self.rulebook.rules(None, warn, **rules), shown_columns(self.data, columns)
        barred = None if exclude_pairs is None else Pairs.of(exclude_pairs, self.data.items).barred(self.data.users)

        def block(users: np.ndarray) -> pa.Table:
            lists = self._rank(users, k, chosen, repeats, barred and (barred[0][users], barred[1]))
            return lists_table(self.data, self.data.users.take(users), lists, shown)

        return (block(users) for users in self.blocks(np.arange(len(self.data.users)), k))

    def similar(
        self,
        item: Any,
        *,
        k: int = 10,
        columns: str | Iterable[str] | None = None,
        warn: bool = True,
        **rules: Unpack[RuleKeywords],
    ) -> pa.Table:
        """The `k` items most like `item`: a table of item, score and rank. The options are `recommend`'s."""
        rows = np.array([_row("item", item, self.data, self.liked)], np.int32)
        if not self.placed[rows[0]]:
            raise UnknownId(f"The new item {item!r} has no term that the model knows. Describe it more, or fit again.")
        ranked = self.rulebook.rules(rows, warn, **rules).similar(self.scorer, self.data, rows, whole_number("k", k, 1))
        return neighbours_table(self.data, *ranked, shown_columns(self.data, columns))

    def basket(
        self,
        items: Any = None,
        *,
        baskets: Any = None,
        k: int = 10,
        columns: str | Iterable[str] | None = None,
        warn: bool = True,
        **rules: Unpack[RuleKeywords],
    ) -> pa.Table:
        """The `k` items that go best with the `items` in a cart: a table of item, score, rank and fallback.

        Unknown items are ignored, and a cart with no known item gets popular or trending items. For many carts pass
        `baskets`: a dict of basket: items, or a table or file with a basket and an item column. The columns are then
        basket, item, score and rank. The other options are `recommend`'s.
        """
        if (items is None) == (baskets is None):
            raise LightcfError("Say what is in the cart: pass either its items, or baskets for many carts.")
        if baskets is None:
            return self.shop.basket(items, k, columns, warn, **rules)
        return pa.concat_tables(self.shop.baskets(baskets, k, columns, warn, **rules))

    def audience(
        self,
        items: Any,
        *,
        k: int = 100,
        repeats: bool = True,
        only_users: Any = None,
        exclude_users: Any = None,
        warn: bool = True,
    ) -> pa.Table:
        """The `k` users most likely to take each of the `items`: a table of item, user, score and rank.

        A score is the chance of that within the horizon, so it compares across users and items. Those who have the
        item are listed too, unless `repeats` is False or the log shows that people take nothing twice. Nobody who
        disliked it is. `items`, `only_users` and `exclude_users` each take an id, a collection of ids, or a file.
        """
        return pa.concat_tables(self.shop.audiences(items, k, repeats, only_users, exclude_users, warn))

    def explain(self, user: Any = None, item: Any = None, *, history: Any = None, warn: bool = True) -> pa.Table:
        """The parts of a user's score for an item, largest first: a table of item and contribution.

        Each item that the user liked has a row. A last row, whose item is null, holds what the user's own
        vector adds, so that the contributions sum to the score. The time-aware model adds a `reason` in words.

        `history` and `warn` are `recommend`'s: the items of a new user, or those that follow the `user`'s stored past.
        """
        if item is None or (user is None and history is None):
            raise LightcfError("Say what to explain: pass an item, and a user, a history or both.")
        query = self._explained(user, history, warn)
        row, history = _row("item", item, self.data, self.liked), query.only_history().items
        parts, rest = self.scorer.explain(query, row)
        order = np.argsort(-parts, kind="stable")
        shares = table(item_columns(self.data, history[order], contribution=as_arrow(parts[order])))
        whole = pa.concat_tables([shares, pa.Table.from_pylist([{"contribution": rest}], shares.schema)])
        if (reasons := self.scorer.reasons(query, row)) is None:
            return whole
        names = [each.get("title") or each["item"] for each in whole.to_pylist()]
        words = [reasons[place].format(name) for place, name in zip([*order, -1], names, strict=True)]
        return whole.append_column("reason", text_array(words))

    def _explained(self, user: Any, history: Any, warn: bool) -> Query:
        """The query that `recommend` makes for one person."""
        if history is None:
            return Query(self.data, np.array([_row("user", user, self.data, self.personal)]))
        users = self.data.users.rows([] if user is None else user)
        if len(users) > 1:
            raise LightcfError(f"A history belongs to one user, not {len(users):,}.")
        rows, weights, times, _ = history_events(history, self.data, warn)
        query, _ = self._history_query(rows, weights, int(users.max(initial=-1)), times)
        if not len(query.only_history().items):
            raise UnknownId("The model knows no item of this history, so its list is popular items, with no parts.")
        return query

    def vectors(self, side: Literal["items", "users"] = "items") -> pa.Table:
        """Ids and vectors, for a vector database. Rank by their inner product, not by cosine."""
        graph = self.scorer.graph if isinstance(self.scorer, Temporal) else self.scorer
        if not isinstance(graph, Vectors):
            raise LightcfError(f"This {self.record.model} model has no vectors. Fit a trained model, such as lightgcn.")
        if side not in ("items", "users"):
            raise LightcfError(f"The side must be 'items' or 'users', not {side!r}.")
        rows, values = np.flatnonzero(self.liked if side == "items" else self.personal), getattr(graph, side)
        columns = item_columns(self.data, rows) if side == "items" else {"user": self.data.users.take(rows)}
        vectors = pa.FixedSizeListArray.from_arrays(as_arrow(values[rows].reshape(-1)), values.shape[1])
        return table(columns | {"vector": vectors})

    def evaluate(
        self,
        test: Any,
        *,
        k: int | Iterable[int] = 20,
        metrics: str | Metric | Iterable[str | Metric] = (),
        repeats: bool = False,
    ) -> Evaluation:
        """Score the model on test data. A user unknown from training gets the fallback, and an unknown item is a miss.

        Args:
            test: Anything that `lightcf.read` takes.
            k: The length of the lists, or several.
            metrics: Metrics to report besides the built-in ones, by name or as functions.
            repeats: Whether lists may hold what the user already had, so that a repeated pair can be a hit.

        Returns:
            The mean of each metric over the users with a liked test pair.
        """
        from lightcf.data import read_later  # readers are slow to import, and serving needs none

        ks = sorted({whole_number("k", each, 1) for each in (k if isinstance(k, Iterable) else [k])}) or [20]
        test = read_later(test, self.data, "test")
        check_test(self.data, test)
        more = [metrics] if isinstance(metrics, str) or not isinstance(metrics, Iterable) else metrics
        return evaluate(self, test, ks, {**METRICS.built_in} | dict(map(named_metric, more)), repeats)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to one file. It replaces only an earlier model, and only once it is whole."""
        write_model(Path(path), self.data, self.scorer, self.record, self.hidden)

    @cached_property
    def rulebook(self) -> Rulebook:
        """Reads a question's rules."""
        return Rulebook(self.data, self.scorer, self.liked)

    @cached_property
    def shop(self) -> Shop:
        """Answers `basket` and `audience`."""
        return Shop(self)


def _row(role: Literal["user", "item"], name: Any, data: Interactions, learned: np.ndarray) -> int:
    names = id_list(name)
    if len(names) != 1:
        raise LightcfError(f"Pass one {role} at a time, not {len(names):,}.")
    row = int((data.users if role == "user" else data.items).rows(names)[0])
    if row < 0 or not learned[row]:
        raise unlearned(role, names[0], data)
    return row


def load(path: str | PathLike[str]) -> Recommender:
    """Open a model file, and return its recommender. It does not import PyTorch."""
    return Recommender(*read_model(Path(path)))
