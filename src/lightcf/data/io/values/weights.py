"""Turning a column into weights, with NaN where one is missing."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import as_floats, null_where
from lightcf.data.ids import TEXT, text_array
from lightcf.data.io.values.cells import joined, tidied
from lightcf.data.io.values.numbers import parse_numbers
from lightcf.data.options import ReadOptions, hint
from lightcf.data.report import Report
from lightcf.errors import LightcfError

TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


class WeightColumn:
    """Takes a column batch by batch. `separators` are those of the text files that it comes from."""

    def __init__(self, name: str, separators: set[str], options: ReadOptions, report: Report) -> None:
        self._name, self._separators, self._options, self._report = name, separators, options, report
        self._batches: list[np.ndarray | pa.Array] = []

    def add(self, cells: pa.Array) -> None:
        is_number = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
        if any(test(cells.type) for test in is_number):
            self._batches.append(as_floats(cells))
        else:
            self._batches.append(cells.cast(TEXT))

    def finish(self) -> np.ndarray:
        self._report.convention("decimal", self._options)
        numbers = joined(self._batches, lambda values: self._parsed(tidied(values)))
        if (too_large := np.abs(numbers) > 1e30).any():
            raise LightcfError(
                f"{self._name} holds the weight {numbers[too_large][0]}. Correct it, or pass {hint('weight', 'none')}."
            )
        return numbers.astype(np.float32)

    def _parsed(self, values: pa.Array) -> np.ndarray:
        words = as_floats(pc.index_in(pc.ascii_lower(values), text_array(list(TRUTHS))))
        is_word = ~np.isnan(words)
        remedy = f"Correct it, or pass {hint('weight', 'none')} to read no weights."
        spelling = self._options.decimal, self._separators, self._report.conventions
        numbers = parse_numbers(null_where(values, is_word), self._name, remedy, *spelling).copy()
        numbers[is_word] = np.array(list(TRUTHS.values()))[words[is_word].astype(int)]
        return numbers
