"""Numbers as people type them, with either decimal mark and with marks between the thousands."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import as_floats, as_mask
from lightcf.data.io.values.cells import cast_or_none
from lightcf.data.options import hint
from lightcf.errors import LightcfError

GAPS = " \xa0\u2009\u202f'’"  # noqa: RUF001
SPELLINGS = {
    ".": rf"(?i)^[-+−]?((\d+|[1-9]\d{{0,2}}([,{GAPS}]\d{{3}})+)(\.\d*)?|\.\d+)(e[-+−]?\d+)?$",
    ",": rf"(?i)^[-+−]?((\d+|[1-9]\d{{0,2}}([.{GAPS}]\d{{3}})+)(,\d+)?|,\d+)(e[-+−]?\d+)?$",
}
THOUSANDS = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"


def misfits(values: pa.Array, mark: str) -> np.ndarray:
    """Mark the cells that are neither null nor a number with this decimal mark."""
    return as_mask(pc.invert(pc.match_substring_regex(values, SPELLINGS[mark])))


def parse_numbers(
    values: pa.Array, name: str, remedy: str, given: str | None, separators: set[str], conventions: dict[str, str]
) -> np.ndarray:
    """Float64, with NaN for null. The decimal mark is the `given` one, or that under which all values make sense.

    It is noted in `conventions`, which decides where both do. `separators` are those of the values' text files.
    """
    if given != "," and (numbers := cast_or_none(values, pa.float64())) is not None:
        filled = values.drop_null()
        dotted = filled.filter(pc.match_substring(filled, "."))
        if not len(dotted):
            return as_floats(numbers)
        if not _may_be_thousands(dotted, len(dotted) < len(filled), separators, conventions.get("decimal")):
            conventions["decimal"] = "."
            return as_floats(numbers)
    strays = {mark: np.flatnonzero(misfits(values, mark)) for mark in given or ".,"}
    readings = {mark: _numbers(values, mark) for mark in strays if not len(strays[mark])}
    if not readings:
        cell = values[int(min(strays.values(), key=len)[0])].as_py()
        raise LightcfError(f"{name} holds {cell[:60]!r}, which is not a number like its others. {remedy}")
    if len(readings) == 1:
        conventions["decimal"] = next(iter(readings))
    if "decimal" not in conventions and len(unclear := np.flatnonzero(np.abs(readings["."] - readings[","]) > 0)):
        row = int(unclear[0])
        raise LightcfError(
            f"In {name} {values[row].as_py()!r} could be {readings['.'][row]:g} or {readings[','][row]:g}. "
            f"Name the decimal mark: {hint('decimal', '.')} or {hint('decimal', ',')}."
        )
    return readings[conventions.get("decimal", ".")]


def _may_be_thousands(dotted: pa.Array, has_whole: bool, separators: set[str], usual: str | None) -> bool:
    """Whether `1.200` could be 1200. Semicolons go with decimal commas, and who pads 1.2 so would pad 3 too."""
    if not as_mask(pc.match_substring_regex(dotted, THOUSANDS)).all():
        return False
    is_padded = has_whole and as_mask(pc.ends_with(dotted, "0")).any()
    return usual == "," or ";" in separators or bool(is_padded and separators - {","})


def _numbers(values: pa.Array, mark: str) -> np.ndarray:
    bare = pc.replace_substring_regex(pc.replace_substring(values, "−", "-"), rf"[^\d{mark}eE+-]", "")
    return as_floats(pc.replace_substring(bare, ",", "."))
