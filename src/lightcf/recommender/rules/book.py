"""From a question's keywords to its `Rules`, remembering the work."""

import logging
from collections.abc import Callable, Hashable
from copy import copy
from functools import cached_property, reduce
from numbers import Real
from typing import Any, TypedDict

import numpy as np
from scipy.sparse import hstack

from lightcf.data import Interactions
from lightcf.errors import LightcfError
from lightcf.kernels.subsets import steady
from lightcf.recommender.arguments import item_rows
from lightcf.recommender.rules.columns import Column, column_name
from lightcf.recommender.rules.conditions import Condition, condition
from lightcf.recommender.rules.syntax import Clause, boost_clauses, cap_clauses, where_clauses
from lightcf.scorers import Scorer
from lightcf.scorers.boost import Boost
from lightcf.scorers.likeness import item_vectors
from lightcf.scorers.rules import NO_VECTORS, Caps, Rules

REMEMBERED = 512  # entries of a cache, at most
REMEMBERED_BYTES = 64 << 20
LARGEST_PRODUCT = 1e18  # of an item's factors, so that scores stay within float32

log = logging.getLogger("lightcf")

type Conditions = tuple[Condition, ...]


class RuleKeywords(TypedDict, total=False):
    """The rules that every kind of list takes. They apply before the top `k` is taken.

    `where`, `boost` and `max_per` each take a text as the command does, a dict, or a list of those. In a dict, text is
    always literal.

    Attributes:
        only: List only these items.
        exclude: Never list these items.
        where: Tests of the catalogue's columns, which must all hold: `"price=10..50"`, `{"category": ["a", "b"]}`.
        boost: Factors for the scores of the items that pass a test: `"brand=acme:2"`, `{"brand": {"acme": 2}}`.
        max_per: The most items of a list that may share a value: `"category=2"`, `{"category": 2}`.
        diversity: From 0 to 1, how much it counts against an item that it is like one higher in the list.
    """

    only: Any
    exclude: Any
    where: Any
    boost: Any
    max_per: Any
    diversity: float | None


class Rulebook:
    """Reads the rules of the questions to one model. Threads may share it."""

    def __init__(self, data: Interactions, scorer: Scorer, liked: np.ndarray) -> None:
        self._data, self._scorer = data, scorer
        self._columns, self._conditions = _Cache(REMEMBERED), _Cache(REMEMBERED)
        self._allow(liked)

    def among(self, allowed: np.ndarray) -> Rulebook:
        """Return a rulebook whose lists hold only those of this one's items that the mask marks."""
        book = copy(self)
        book._allow(steady(self._plain.allowed & allowed))
        return book

    def _allow(self, allowed: np.ndarray) -> None:
        self._plain, items = Rules(allowed), len(allowed)
        self._masks, self._boosts, self._caps = (_Cache(REMEMBERED_BYTES // (size * items)) for size in (1, 12, 12))

    def rules(
        self,
        about: np.ndarray | None,
        warn: bool,
        *,
        only: Any = None,
        exclude: Any = None,
        where: Any = None,
        boost: Any = None,
        max_per: Any = None,
        diversity: float | None = None,
    ) -> Rules:
        """Return the rules for `RuleKeywords`. A bare column name means the values of the rows in `about`."""
        rules = self._plain
        if where is not None or boost is not None:
            rules = self._tested(about, warn, where, boost)
        if max_per is not None or diversity is not None:
            if not isinstance(diversity := diversity or 0.0, (float, Real)) or not 0 <= float(diversity) <= 1:
                raise LightcfError(f"diversity must be a number from 0 to 1, not {diversity!r}.")
            if (limits := cap_clauses(max_per)) or diversity:
                caps, vectors = self._caps.get(limits, self._new_caps), self._vectors if diversity else NO_VECTORS
                rules = Rules(rules.allowed, rules.boost, caps, float(diversity), vectors)
        if only is not None:
            rules = rules._replace(allowed=rules.allowed & self._listed(only, "only", warn))
        if exclude is not None:
            rules = rules._replace(allowed=rules.allowed & ~self._listed(exclude, "exclude", warn))
        return rules

    def notes(self, where: Any, boost: Any, about: np.ndarray | None = None) -> list[str]:
        """Return a sentence for each test with a value that no item has, or one if no item passes them all."""
        tests = [self._conditions.get(clause, self._new_condition) for clause in where_clauses(where)]
        boosts = [self._conditions.get(each, self._new_condition) for some, _ in boost_clauses(boost) for each in some]
        notes = [note for each in tests + boosts if (note := (each if about is None else each.about(about)).note)]
        fixed = tuple(each for each in tests if each.codes is not None)
        is_empty = fixed and not self._masks.get(fixed, self._new_mask).any()
        return notes or ["No item that can be recommended passes every test."] * bool(is_empty)

    def _tested(self, about: np.ndarray | None, warn: bool, where: Any, boost: Any) -> Rules:
        tests = () if where is None else self._resolved(where_clauses(where), about, warn)
        if boost is None or not (given := boost_clauses(boost)):
            return Rules(self._masks.get(tests, self._new_mask))
        boosts = tuple([(self._resolved(clauses, about, warn), factor) for clauses, factor in given])
        return self._boosts.get((tests, boosts), self._new_boost)

    def _resolved(self, clauses: tuple[Clause, ...], about: np.ndarray | None, warn: bool) -> Conditions:
        conditions = tuple([self._conditions.get(clause, self._new_condition).about(about) for clause in clauses])
        for each in conditions:
            if warn and each.note:
                log.warning("%s", each.note)
        return conditions

    def _listed(self, items: Any, argument: str, warn: bool) -> np.ndarray:
        mask = np.zeros(len(self._data.items) + 1, bool)  # unknown ids mark the spare last entry
        try:
            mask[item_rows(items, self._data.items, argument, warn)] = True
        except LightcfError as error:
            if argument == "exclude" and (isinstance(items, dict) or hasattr(items, "columns")):
                raise LightcfError(f"{error} Items for single users go in exclude_pairs.") from None
            raise
        return mask[:-1]

    def _column(self, name: str) -> Column:
        catalogue: Any = self._data.attributes
        return self._columns.get(column_name(catalogue, name), lambda name: Column(catalogue, name))

    def _new_condition(self, clause: Clause) -> Condition:
        return condition(clause, self._data, self._column)

    def _new_mask(self, conditions: Conditions) -> np.ndarray:
        return steady(reduce(np.logical_and, (each.mask() for each in conditions), self._plain.allowed.copy()))

    def _new_boost(self, key: tuple[Conditions, tuple[tuple[Conditions, float], ...]]) -> Rules:
        factors = np.ones(len(self._data.items))
        for conditions, factor in key[1]:
            factors[self._new_mask(conditions)] *= factor
        allowed = self._masks.get(key[0], self._new_mask)
        return Rules(allowed, Boost(factors.clip(1 / LARGEST_PRODUCT, LARGEST_PRODUCT).astype(np.float32), allowed))

    def _new_caps(self, limits: tuple[tuple[str, int], ...]) -> Caps:
        if not limits:
            return Caps.none(len(self._data.items))
        members = [self._column(name).groups for name, _ in limits]
        return Caps(hstack(members, "csr"), np.repeat([n for _, n in limits], [each.shape[1] for each in members]))

    @cached_property
    def _vectors(self) -> np.ndarray:
        return item_vectors(self._scorer, self._data)


class _Cache:
    """A dict that starts afresh when it is full. Each step is atomic, so threads need no lock."""

    def __init__(self, size: int) -> None:
        self._size = min(max(size, 4), REMEMBERED)
        self._values: dict[Any, Any] = {}

    def get[Key: Hashable, Value](self, key: Key, make: Callable[[Key], Value]) -> Value:
        if (value := self._values.get(key)) is None:
            if len(self._values) >= self._size:
                self._values.clear()
            value = self._values[key] = make(key)
        return value
