"""What columns of times and of weights share: missing cells, and text that is parsed once per distinct value."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import distinct
from lightcf.data.ids import SPACES, TEXT, text_array

# How a missing number or time is spelled.
MISSING = ["", "-", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n"]
MISSING += ["0000-00-00", "0000-00-00 00:00:00", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"]


def tidied(text: pa.Array) -> pa.Array:
    """Without the spaces around the cells, and with null for the missing ones."""
    text = pc.utf8_trim(text.cast(TEXT), SPACES)
    return pc.if_else(pc.is_in(pc.ascii_lower(text), text_array(MISSING)), pa.nulls(len(text), TEXT), text)


def cast_or_none(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        cells[:16].cast(kind)  # A cast that fails is slow, and goes on to the last cell.
        return cells.cast(kind)
    return None


def joined(batches: list[np.ndarray | pa.Array], parse: Callable[[pa.Array], np.ndarray]) -> np.ndarray:
    """One array from batches of numbers and of text. `parse` gets the distinct texts. The list is emptied."""
    texts = [batch for batch in batches if isinstance(batch, pa.Array)]
    if texts:
        values, codes = distinct(pa.chunked_array(texts))
        parsed = parse(values)
    numbers, start, used = np.empty(sum(map(len, batches))), 0, 0
    while batches:
        if isinstance(batch := batches.pop(0), pa.Array):
            batch, used = parsed[codes[used : used + len(batch)]], used + len(batch)
        numbers[start : start + len(batch)] = batch
        start += len(batch)
    return numbers
