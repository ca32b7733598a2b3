"""Turning a column into weights, with NaN where one is missing."""

import re
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import as_floats, as_mask
from lightcf.data.ids import TEXT
from lightcf.data.io.values.cells import cast_or_none, joined, tidied
from lightcf.data.options import ReadOptions, hint
from lightcf.data.report import Report
from lightcf.errors import LightcfError

TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
SPELLINGS = {
    ".": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}([,\s'’]\d{3})+)(\.\d*)?(?<=[\d.])(e[-+]?\d+)?"),  # noqa: RUF001
    ",": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}([.\s'’]\d{3})+)(,\d+)?(?<=\d)(e[-+]?\d+)?"),  # noqa: RUF001
}
THOUSANDS = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"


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
        if self._options.decimal != "," and (numbers := cast_or_none(values, pa.float64())) is not None:
            filled = values.drop_null()
            dotted = filled.filter(pc.match_substring(filled, "."))
            if not len(dotted):
                return as_floats(numbers)
            if not self._may_be_thousands(dotted, has_whole=len(dotted) < len(filled)):
                self._report.conventions["decimal"] = "."
                return as_floats(numbers)
        return self._typed([(value or "").lower().replace("−", "-") for value in values.to_pylist()])

    def _may_be_thousands(self, dotted: pa.Array, has_whole: bool) -> bool:
        """Whether `1.200` could be 1200. Semicolons go with decimal commas, and who pads 1.2 so would pad 3 too."""
        if not as_mask(pc.match_substring_regex(dotted, THOUSANDS)).all():
            return False
        is_padded = has_whole and as_mask(pc.ends_with(dotted, "0")).any()
        if self._report.conventions.get("decimal") == "," or ";" in self._separators:
            return True
        return bool(is_padded and self._separators - {","})

    def _typed(self, cells: list[str]) -> np.ndarray:
        """Numbers as people type them. The decimal mark is the one under which all of them make sense."""
        words = {"": np.nan} | TRUTHS
        numerals = [cell for cell in cells if cell not in words]
        misfits = {
            mark: [cell for cell in numerals if cell == "." or not SPELLINGS[mark].fullmatch(cell)]
            for mark in self._options.decimal or ".,"
        }
        readings = {mark: list(map(partial(_number, mark), numerals)) for mark in misfits if not misfits[mark]}
        if not readings:
            raise LightcfError(
                f"{self._name} holds {min(misfits.values(), key=len)[0][:60]!r}, which is not a number like its "
                f"others. Correct it, or pass {hint('weight', 'none')} to read no weights."
            )
        if len(readings) == 1:
            self._report.conventions["decimal"] = next(iter(readings))
        if (mark := self._report.conventions.get("decimal")) is None:
            for cell, first, last in zip(numerals, *readings.values(), strict=True):
                if first != last:
                    raise LightcfError(
                        f"In {self._name} {cell!r} could be {first:g} or {last:g}. Name the decimal mark: "
                        f"{hint('decimal', '.')} or {hint('decimal', ',')}."
                    )
        numbers = words | dict(zip(numerals, readings[mark or "."], strict=True))
        return np.array([numbers[cell] for cell in cells])


def _number(mark: str, cell: str) -> float:
    return float(re.sub(rf"[^\d{mark}e+-]", "", cell).replace(",", "."))
