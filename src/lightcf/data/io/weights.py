"""Turning a loaded column into weights. Text is parsed once per distinct value."""

import re

import numpy as np
import pyarrow as pa

from lightcf.data.arrays import as_floats, distinct, is_text
from lightcf.data.options import hint
from lightcf.errors import LightcfError

# How a missing number or time is spelled. As ids, these are as good as any others.
MISSING = ("", "-", "?", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n")
TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
SPELLINGS = {
    ".": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}([,\s']\d{3})+)(\.\d*)?(?<=[\d.])(e[-+]?\d+)?"),
    ",": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}([.\s']\d{3})+)(,\d+)?(?<=\d)(e[-+]?\d+)?"),
}


def parse_weights(column: pa.ChunkedArray, name: str, decimal: str | None) -> np.ndarray:
    """The numbers of a column, with NaN where one is missing."""
    try:
        numbers = None if decimal == "," and is_text(column.type) else as_floats(column)
    except pa.ArrowException:
        numbers = None
    if numbers is None:
        values, codes = distinct(column)
        cells = ["" if value is None else str(value).strip().lower() for value in values.to_pylist()]
        numbers = _typed_numbers(cells, name, decimal)[codes]
    if (too_large := np.abs(numbers) > 1e30).any():
        raise LightcfError(
            f"{name} holds the weight {numbers[too_large][0]}. Correct it, or pass {hint('weight', 'none')}."
        )
    return numbers


def _typed_numbers(cells: list[str], name: str, decimal: str | None) -> np.ndarray:
    """Numbers as people type them. The decimal mark is the one under which all of them make sense."""
    words = dict.fromkeys(MISSING, np.nan) | TRUTHS
    numerals = [cell for cell in cells if cell not in words]
    misfits = {
        mark: [cell for cell in numerals if cell == "." or not SPELLINGS[mark].fullmatch(cell)]
        for mark in decimal or ".,"
    }
    readings = [
        [float(re.sub(rf"[^\d{mark}e+-]", "", cell).replace(",", ".")) for cell in numerals]
        for mark in misfits
        if not misfits[mark]
    ]
    if not readings:
        raise LightcfError(
            f"{name} holds {min(misfits.values(), key=len)[0][:60]!r}, which is not a number like its others. "
            f"Correct it, or pass {hint('weight', 'none')} to read no weights."
        )
    for cell, first, last in zip(numerals, readings[0], readings[-1], strict=True):
        if first != last:
            raise LightcfError(
                f"In {name}, {cell!r} could be {first:g} or {last:g}. Name the decimal mark: "
                f"{hint('decimal', '.')} or {hint('decimal', ',')}."
            )
    numbers = words | dict(zip(numerals, readings[0], strict=True))
    return np.array([numbers[cell] for cell in cells])
