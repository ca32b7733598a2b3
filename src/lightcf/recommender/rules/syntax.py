"""The ways to write a rule. Each becomes plain tuples of text, which a cache can hold. Nothing is evaluated."""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from lightcf.data.catalogue import Catalogue
from lightcf.data.ids import id_text
from lightcf.errors import LightcfError, whole_number
from lightcf.recommender.rules.columns import column_name

OPERATOR = re.compile(r"!=|<=|>=|==|!@|[=<>@]")
KEYS = {"is": "=", "not": "!=", "min": ">=", "max": "<=", "above": ">", "below": "<", "same_as": "@", "unlike": "!@"}
LARGEST_FACTOR = 1e9


class Term(NamedTuple):
    """A test of one column. Any of the `values` will do. If `written`, its one value may spell a list or a range."""

    column: str
    operator: str
    values: tuple[str, ...]
    written: bool = False


type Clause = str | Term  # text is parsed later, when the columns are known


def where_clauses(where: Any) -> tuple[Clause, ...]:
    """The clauses of a text, a dict of column: test, or a list of those."""
    if isinstance(where, str):
        return (where,)
    if isinstance(where, Mapping):
        return tuple(term for column, test in where.items() for term in _terms(str(column), test))
    return tuple(each for entry in _entries(where, "where", "'category=mugs'") for each in where_clauses(entry))


def boost_clauses(boost: Any) -> tuple[tuple[tuple[Clause, ...], float], ...]:
    """Each boost's clauses and factor."""
    if isinstance(boost, str):
        rule, _, factor = boost.rpartition(":")
        return (((rule,), _factor(factor if rule else None, boost)),)
    if not isinstance(boost, Mapping):
        return tuple(each for entry in _entries(boost, "boost", "'brand=acme:2'") for each in boost_clauses(entry))
    if boost.keys() == {"where", "factor"}:
        return ((where_clauses(boost["where"]), _factor(boost["factor"], boost)),)
    if not all(isinstance(factors, Mapping) for factors in boost.values()):
        raise LightcfError(f"A dict of boosts is such as {{'brand': {{'acme': 2}}}}, not {boost!r}.")
    pairs = (({column: value}, factor) for column, factors in boost.items() for value, factor in factors.items())
    return tuple((where_clauses(where), _factor(factor, boost)) for where, factor in pairs)


def cap_clauses(max_per: Any) -> tuple[tuple[str, int], ...]:
    """Each cap's column and limit."""
    if isinstance(max_per, str):
        column, _, limit = max_per.rpartition("=")
        if not column or not re.fullmatch(r"\s*0*[1-9]\d{0,8}\s*", limit):
            raise LightcfError(f"A cap is COLUMN=N with an N of 1 or more, such as category=2, not {max_per!r}.")
        return ((column, int(limit)),)
    if isinstance(max_per, Mapping):
        return tuple((str(name), min(whole_number("A cap", n, 1), 2**31 - 1)) for name, n in max_per.items())
    return tuple(each for entry in _entries(max_per, "max_per", "'category=2'") for each in cap_clauses(entry))


def parsed(text: str, catalogue: Catalogue | None) -> Term:
    """The term that a text spells. It is split at its first operator, unless a column's own name holds that."""
    splits = [(text[: found.start()].strip(), found[0], text[found.end() :]) for found in OPERATOR.finditer(text)]
    splits.append((text.strip(), "@", ""))
    name, operator, value = next((each for each in splits if catalogue and each[0] in catalogue.columns), splits[0])
    return Term(column_name(catalogue, name), "=" if operator == "==" else operator, (value.strip(),), written=True)


def _entries(rules: Any, name: str, example: str) -> Iterable[Any]:
    if rules is None:
        return ()
    if not isinstance(rules, list | tuple) or not all(isinstance(each, str | Mapping) for each in rules):
        raise LightcfError(f"{name} takes a text such as {example}, a dict, or a list of those, not {rules!r}.")
    return rules


def _terms(column: str, test: Any) -> list[Term]:
    if isinstance(test, range) and test.step == 1:
        test = {"min": test.start, "below": test.stop}
    elif isinstance(test, tuple) and len(test) == 2 and all(isinstance(each, Real | date | None) for each in test):
        test = {"min": test[0], "max": test[1]}
    elif not isinstance(test, Mapping):
        return [Term(column, "=", _values(test))]
    if unknown := [key for key in test if key not in KEYS]:
        raise LightcfError(f"The rule for {column!r} has the key {unknown[0]!r}. Use {', '.join(KEYS)}.")
    terms = [Term(column, KEYS[key], _values(value)) for key, value in test.items()]
    # A bound of None is no bound, but its column must still exist.
    return [Term(column, "!=", ()) if each.operator[0] in "<>" and each.values == ("",) else each for each in terms]


def _values(values: Any) -> tuple[str, ...]:
    if hasattr(values, "to_pylist"):
        values = values.to_pylist()
    return tuple(map(_text, values if isinstance(values, Iterable) and not isinstance(values, str) else [values]))


def _text(value: Any) -> str:
    if isinstance(value, str | None):
        return value or ""
    if isinstance(value, date):
        return value.isoformat()
    if not isinstance(value, Real | np.generic):
        raise LightcfError(f"A value in a rule is text, a number, a date, a boolean or None, not {value!r}.")
    return id_text(value)


def _factor(factor: Any, rule: Any) -> float:
    try:
        if 1 / LARGEST_FACTOR <= float(factor) <= LARGEST_FACTOR:
            return float(factor)
    except TypeError, ValueError, OverflowError:
        pass
    raise LightcfError(
        f"A boost is COLUMN=VALUE:FACTOR, such as brand=acme:2, with a factor from {1 / LARGEST_FACTOR:g} to "
        f"{LARGEST_FACTOR:g}, not {rule!r}. To leave items out, use where with !=."
    )
