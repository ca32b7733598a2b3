"""From a clause of a rule to the values that it accepts."""

from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

import numpy as np

from lightcf.data import Interactions
from lightcf.errors import LightcfError, UnknownId
from lightcf.recommender.rules.columns import Codes, Column
from lightcf.recommender.rules.syntax import Clause, parsed


class Condition(NamedTuple):
    """An item meets it by having one of the values or, if `negated`, none of them.

    Attributes:
        codes: The values, or None for those of the items that the question is about.
        empty: Whether an empty cell counts as one of them.
        note: Says why a value that was asked for matches no item.
    """

    column: Column
    codes: Codes | None
    negated: bool
    empty: bool = False
    note: str = ""

    def about(self, items: np.ndarray | None) -> Condition:
        """Return the condition for a question about these rows, where -1 is an unknown item."""
        if self.codes is not None:
            return self
        if items is None:
            name = self.column.name
            raise LightcfError(
                f"A rule with only the column {name!r} means the same value as the item asked about, and here there "
                f"is none. Write {name}=VALUE, or {name}@ITEM for the value of an item."
            )
        codes = self.column.of_items([row for row in items.tolist() if row >= 0])
        if codes or self.negated:
            return Condition(self.column, codes, self.negated)
        note = f"The catalogue has no {self.column.name!r} for the item asked about, so no item has the same."
        return Condition(self.column, codes, False, note=note)

    def mask(self) -> np.ndarray:
        """Mark the items that meet it."""
        assert self.codes is not None
        mask = self.column.holding(self.codes, self.empty)
        return ~mask if self.negated else mask


def condition(clause: Clause, data: Interactions, columns: Callable[[str], Column]) -> Condition:
    """Look up a clause's column and values."""
    name, operator, values, written = parsed(clause, data.attributes) if isinstance(clause, str) else clause
    column, negated, given = columns(name), operator[0] == "!", [value for value in values if value.strip()]
    if operator[-1] == "@":
        if unknown := data.items.unknown(given):
            raise UnknownId(f"The rule for {name!r} names the item {unknown[0]!r}, which the model does not have.")
        same = Condition(column, None, negated)
        return same if values == ("",) else same.about(data.items.rows(given))
    if operator[0] in "<>":
        if len(values) != 1:
            raise LightcfError(f"A bound for {name!r} is one value, not {list(values)}.")
        return Condition(column, column.compared(operator, values[0]), negated)
    matches = column.written(values[0]) if written else dict(zip(given, column.equal(given), strict=True))
    note = next((f"No item has {value!r} in the column {name!r}." for value, codes in matches.items() if not codes), "")
    return Condition(column, tuple(chain(*matches.values())), negated, len(given) < len(values), note)
