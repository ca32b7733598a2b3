"""Cells that hold several values: tags, and vectors."""

import json
import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import as_floats, as_mask, as_numpy, distinct, is_text, null_where
from lightcf.data.ids import SPACES, as_arrow, text_array
from lightcf.data.io.values.cells import cast_or_none
from lightcf.errors import LightcfError

JOINT = "\x1f"  # between the values of what was a list in its source
BRACKETS = "[]"  # stands for a separator where lists are spelled as in JSON, Python or PostgreSQL
BRACKETED = r"(?s)^\[.*\]$|^\{([^:]*)\}$"
ELEMENT = r"""\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|null\b|None\b|([^,\[\]{}]+))|[,\[\]{}]"""
VECTOR_ROWS = 4096  # parsed at a time, for a vector's text is many times its size


def split_tags(text: pa.Array, separator: str) -> pa.Array:
    """Lists of trimmed tags. One with no tag is null."""
    if not len(text):
        return pa.nulls(0, pa.large_list(text.type))
    values, codes = distinct(pa.chunked_array([text]))
    if separator == BRACKETS:
        values = pc.replace_substring_regex(values, ELEMENT, rf"\1\2\3{JOINT}")
    lists = pc.split_pattern(values, JOINT if separator == BRACKETS else separator)
    tags = pc.utf8_trim(pc.list_flatten(lists), SPACES)
    if separator == BRACKETS and (is_escaped := as_mask(pc.match_substring(tags, "\\"))).any():
        unescaped = [_unescaped(tag) for tag in tags.filter(as_arrow(is_escaped)).to_pylist()]
        tags = pc.replace_with_mask(tags, as_arrow(is_escaped), text_array(unescaped))
    is_filled = as_numpy(pc.binary_length(tags)) > 0
    sizes = np.bincount(as_numpy(pc.list_parent_indices(lists))[is_filled], minlength=len(values))
    tidy = pa.LargeListArray.from_arrays(as_arrow(np.append(0, sizes.cumsum())), tags.filter(as_arrow(is_filled)))
    return null_where(tidy, sizes == 0).take(as_arrow(codes))


def _unescaped(tag: str) -> str:
    with suppress(ValueError):
        return json.loads('"' + re.sub(r"""\\'|(\\.)|(")""", lambda m: m[1] or ('\\"' if m[2] else "'"), tag) + '"')
    return tag


def number_lists(cells: pa.Array) -> pa.Array | None:
    """Lists of float32 from lists of numbers, or from their text. None if the cells hold anything else."""
    if is_text(cells.type):
        bare = pc.utf8_trim(pc.replace_substring(pc.replace_substring(cells, ",", " "), JOINT, " "), "[]{}() \n")
        cells = pc.ascii_split_whitespace(null_where(bare, as_floats(pc.binary_length(bare)) == 0))
    return cast_or_none(cells, pa.large_list(pa.float32()))


def as_vectors(cells: pa.Array, name: str, width: int | None) -> pa.Array:
    """Fixed-size lists, of the commonest length unless `width` is given. One that is empty or not finite is null."""
    parts = [number_lists(cells[start : start + VECTOR_ROWS]) for start in range(0, len(cells), VECTOR_ROWS)]
    if any(part is None for part in parts):
        raise LightcfError(f"{name} holds cells that are not vectors. Spell them as [0.1, 0.2], or leave them empty.")
    lists = pa.concat_arrays(parts)
    sizes = np.nan_to_num(as_floats(pc.list_value_length(lists))).astype(np.int64)
    width = width or int(np.bincount(sizes[sizes > 0], minlength=1).argmax()) or 1
    if len(odd := sizes[(sizes > 0) & (sizes != width)]):
        raise LightcfError(
            f"{name} holds a vector of {odd[0]} numbers, and the others have {width}. Use one encoder for all items."
        )
    matrix = np.zeros((len(lists), width), np.float32)
    numbers = pc.coalesce(lists.flatten(), as_arrow(np.full(1, np.nan, np.float32))[0])
    matrix[sizes > 0] = as_numpy(numbers).reshape(-1, width)
    is_missing = (sizes == 0) | ~np.isfinite(matrix).all(1)
    matrix[is_missing] = 0
    return pa.FixedSizeListArray.from_arrays(as_arrow(matrix.ravel()), width, mask=as_arrow(is_missing))
