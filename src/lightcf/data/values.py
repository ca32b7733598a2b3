"""Turning loaded columns into ids and numbers. Text is parsed once per distinct value."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import as_floats, as_numpy, distinct, is_text, text_array
from lightcf.data.options import hint
from lightcf.errors import LightcfError
from lightcf.ids import Ids, id_text

# How a missing number or time is spelled. As ids, these are as good as any others.
MISSING = ("", "-", "?", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n")
TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
SPELLINGS = {
    ".": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}([,\s']\d{3})+)(\.\d*)?(?<=[\d.])(e[-+]?\d+)?"),
    ",": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}([.\s']\d{3})+)(,\d+)?(?<=\d)(e[-+]?\d+)?"),
}


def encode_ids(column: pa.ChunkedArray, role: str) -> tuple[Ids, np.ndarray]:
    """The distinct ids, and each cell's row among them: -1 where it is empty.

    Ids sort by length and then by text. That needs no locale and keeps whole numbers in their order.
    """
    values, codes = distinct(_checked(column, hint(role)))
    text = pc.utf8_trim_whitespace(_as_text(values, role))
    if (broken := text.filter(pc.match_substring(text, "\n"))).to_pylist():
        raise LightcfError(f"The {role} id {broken[0].as_py()[:60]!r} runs over several lines. Close its quotes.")
    ids = pc.unique(text)
    lengths = pc.binary_length(ids)
    order = pc.sort_indices(
        pa.Table.from_arrays([lengths, ids], ["length", "id"]), [("length", "ascending"), ("id", "ascending")]
    )
    blanks = np.count_nonzero(as_numpy(lengths) == 0)
    ids = ids.take(order)
    rows = as_numpy(pc.index_in(text, ids)) - np.int32(blanks)
    return Ids(ids[blanks:]), rows[codes]


def _checked(column: pa.ChunkedArray, option: str) -> pa.ChunkedArray:
    if pa.types.is_nested(column.type):
        raise LightcfError(f"A column holds {column.type}, not single values. Flatten it, or pass another {option}.")
    return column


def _as_text(values: pa.Array, role: str) -> pa.Array:
    if is_text(values.type) or pa.types.is_integer(values.type):
        return pc.coalesce(values.cast(pa.large_string()), text_array([""])[0])
    if pa.types.is_floating(values.type):
        exact_below = 2.0 ** (np.finfo(f"float{values.type.bit_width}").nmant + 1)
        if (np.abs(as_floats(values)) >= exact_below).any():
            raise LightcfError(f"The {role} ids are floats too large to be exact. Load that column as text.")

    def spelled(value: object) -> str:
        if isinstance(value, bytes):
            return value.decode(errors="backslashreplace")
        return "" if value is None or value != value else id_text(value)

    return text_array([spelled(value) for value in values.to_pylist()])


def parse_weights(column: pa.ChunkedArray, name: str, decimal: str | None) -> np.ndarray:
    """The numbers of a column, with NaN where one is missing."""
    try:
        numbers = None if decimal == "," and is_text(column.type) else as_floats(column)
    except pa.ArrowException:
        numbers = None
    if numbers is None:
        values, codes = distinct(_checked(column, hint("weight")))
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
