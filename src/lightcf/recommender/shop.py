"""Baskets and audiences: the user's own ids in, tables out."""

import logging
from collections.abc import Callable, Iterator
from copy import copy
from threading import RLock
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pyarrow as pa

from lightcf.data.ids import Ids, as_arrow
from lightcf.errors import LightcfError, whole_number
from lightcf.kernels.threads import WORK_PER_THREAD, parallel_for
from lightcf.recommender.arguments import item_rows, listed_ids, separated, unknown_items, unlearned
from lightcf.recommender.listing import item_columns, list_table, shown_columns, table
from lightcf.recommender.rules import Rulebook, RuleKeywords
from lightcf.recommender.rules.pairs import owned_items
from lightcf.scorers import Filter, History, Query, Temporal
from lightcf.scorers.query import NOBODY, Ranked
from lightcf.scorers.ranker import ENTRIES_PER_BLOCK, Lists
from lightcf.scorers.rules import Rules
from lightcf.scorers.shop.audience import Audiences
from lightcf.scorers.shop.baskets import Baskets
from lightcf.scorers.shop.orders import Orders

if TYPE_CHECKING:
    from lightcf.recommender.recommender import Recommender

log = logging.getLogger("lightcf")


class Shop:
    """Answers `basket` and `audience` for one model. Its tables are made from the model's events when first needed."""

    def __init__(self, model: Recommender) -> None:
        # It keeps no reference to the model, which holds it: a replaced model must be freed at once.
        self._data, self._hidden, self._liked, self._rulebook = model.data, model.hidden, model.liked, model.rulebook
        self._fallback, self._content = model._popularity, model.scorer.content
        self._learned, self._horizon = {}, None
        if isinstance(model.scorer, Temporal):
            self._learned, self._horizon = model.scorer.shop, float(model.scorer.signals.clock[1])
        self._made: dict[str, Any] = {}
        self._lock = RLock()

    @property
    def is_used(self) -> bool:
        """Whether it has made any table."""
        return bool(self._made)

    def under(self, rulebook: Rulebook) -> Shop:
        """Return a shop that shares these tables, and reads rules by another book."""
        shop = copy(self)
        shop._rulebook = rulebook
        return shop

    def basket(self, items: Any, k: int, columns: Any, warn: bool, **rules: Unpack[RuleKeywords]) -> pa.Table:
        """Return the list for one cart."""
        rows = item_rows(items, self._data.items, "items", warn)
        lists = self._complete(rows, whole_number("k", k, 1), self._rulebook.rules(rows, warn, **rules))
        return list_table(self._data, None, lists, shown_columns(self._data, columns)).remove_column(0)

    def baskets(
        self, source: Any, k: int, columns: Any = None, warn: bool = True, **rules: Unpack[RuleKeywords]
    ) -> Iterator[pa.Table]:
        """Return the lists for a table of carts, a block at a time."""
        k, (names, owners, rows) = whole_number("k", k, 1), owned_items(source, self._data.items, "basket", "baskets")
        shown = shown_columns(self._data, columns)
        order = np.flatnonzero(owners >= 0)[owners[owners >= 0].argsort(kind="stable")]
        starts, rows = owners[order].searchsorted(np.arange(len(names) + 1)), rows[order].astype(np.int32)
        if warn and (unknown := len(names) - len(np.unique(owners[order][np.append(self._liked, False)[rows]]))):
            log.warning("Baskets with no item that the model knows get popular items: %s of %s.", unknown, len(names))
        # Rules that name no item's values are the same for all carts, and may be long lists to read.
        tests: RuleKeywords = {"where": rules.get("where"), "boost": rules.get("boost")}
        fixed = self._rulebook.rules(None, warn, **(rules | {"where": None, "boost": None}))
        self._rulebook.rules(rows[:1], warn, **tests)

        def one(number: int) -> Ranked:
            cart, chosen = rows[starts[number] : starts[number + 1]], fixed
            if any(each is not None for each in tests.values()):
                own = self._rulebook.rules(cart, False, **tests)
                allowed = own.allowed if fixed.allowed is self._liked else own.allowed & fixed.allowed
                chosen = fixed._replace(allowed=allowed, boost=own.boost)
            return self._complete(cart, k, chosen)[:2]

        for owned, items, numbers in _blocks(one, len(names), min(k, len(self._liked))):
            yield table({"basket": names.take(owned)} | item_columns(self._data, items, shown, **numbers))

    def audiences(self, items: Any, k: int, repeats: bool, only: Any, exclude: Any, warn: bool) -> Iterator[pa.Table]:
        """Return the audience of each item, a block at a time."""
        k, rows, users = whole_number("k", k, 1), self._known(items, warn), self._data.users
        scorer, unwilling = self._once("audiences", self._new_audiences), self._once("unwilling", self._new_unwilling)
        allowed = scorer.known if only is None else scorer.known & _marked(only, users)
        allowed = allowed if exclude is None else allowed & ~_marked(exclude, users)

        def one(number: int) -> Ranked:
            item = int(rows[number])
            barred = unwilling.indices[unwilling.indptr[item] : unwilling.indptr[item + 1]].astype(np.int32)
            return scorer.top_k(item, self._sources(rows[number : number + 1]), k, barred, allowed, repeats)

        for owned, listed, numbers in _blocks(one, len(rows), min(k, len(users))):
            yield table({"item": self._data.items.take(rows[owned]), "user": users.take(listed)} | numbers)

    def _complete(self, rows: np.ndarray, k: int, rules: Rules) -> Lists:
        distinct = np.array(list(dict.fromkeys(rows[rows >= 0].tolist())), np.int32)
        cart = self._sources(distinct[self._liked[distinct]])
        scorer = self._once("baskets", self._new_baskets) if len(cart.items) else self._fallback
        ranked = rules.top_k(
            scorer, Query(self._data, NOBODY, cart), k, Filter.for_one(np.sort(distinct), rules.allowed)
        )
        return Lists(*ranked, np.array([not len(cart.items)]))

    def _sources(self, rows: np.ndarray) -> History:
        """The items whose orders speak for these, and their weights."""
        own = History(rows, np.ones(len(rows), np.float32))
        if self._content is None or rows.max(initial=0) < self._content.known:
            return own
        return History(*self._content.among_known(*own))

    def _known(self, items: Any, warn: bool) -> np.ndarray:
        """The rows of the distinct items that have an audience."""
        ids = self._data.items
        names = list(dict.fromkeys(separated(listed_ids(items, "item", ids), ids)))
        if not names:
            raise LightcfError("Say which items the audience is for. The list is empty.")
        rows = ids.rows(names)
        is_known = np.append(self._liked, False)[rows] if len(rows) > 1 else (rows >= 0) & self._liked[rows]
        if not is_known.any():
            raise unlearned("item", names[0], self._data)
        if warn and not is_known.all():
            unknown = unknown_items(int((~is_known).sum()), len(names), "the items", names[is_known.argmin()])
            log.warning("%s They get no audience.", unknown)
        return rows[is_known]

    def _once(self, name: str, make: Callable[[], Any]) -> Any:
        """On a large log a table takes seconds, so threads that ask at once share the wait."""
        if name not in self._made:
            with self._lock:
                if name not in self._made:
                    self._made[name] = make()
        return self._made[name]

    def _orders(self) -> Orders:
        return self._once("orders", lambda: Orders.of(self._data))

    def _new_baskets(self) -> Baskets:
        return Baskets(self._orders(), self._learned.get("baskets"), self._content)

    def _new_audiences(self) -> Audiences:
        orders = self._orders()
        return Audiences(orders.within(self._horizon or orders.horizon), self._learned.get("audiences"))

    def _new_unwilling(self) -> Any:
        """Each item's column has those who disliked it, or may have: a validation set's pairs only count as seen."""
        return (self._data.disliked if self._hidden is None else self._data.disliked + self._hidden).tocsc()


def _marked(users: Any, known: Ids) -> np.ndarray:
    return known.matching(listed_ids(users, "user", known))


def _blocks(
    one: Callable[[int], Ranked], count: int, k: int
) -> Iterator[tuple[np.ndarray, np.ndarray, dict[str, Any]]]:
    """Make `count` lists of width `k`. For each block of them, yield each entry's list, its row, and its numbers."""

    def fill(start: int, stop: int, first: int, rows: np.ndarray, scores: np.ndarray) -> None:
        for place in range(start, stop):
            rows[place : place + 1], scores[place : place + 1] = one(first + place)

    size = max(1, ENTRIES_PER_BLOCK // k)
    for first in range(0, max(count, 1), size):
        shape = min(size, count - first), k
        rows, scores = np.empty(shape, np.int32), np.empty(shape, np.float32)
        parallel_for(fill, len(rows), first, rows, scores, work=len(rows) * WORK_PER_THREAD // 16)
        owners, places = (filled := rows >= 0).nonzero()
        yield first + owners, rows[filled], {"score": as_arrow(scores[filled]), "rank": as_arrow(places + 1)}
