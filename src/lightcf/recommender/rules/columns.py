"""A column of the catalogue, indexed by its values."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from lightcf.data.arrays import as_floats, as_mask, as_numpy
from lightcf.data.catalogue import Catalogue
from lightcf.data.ids import TEXT, as_arrow, text_array
from lightcf.data.io.names import named
from lightcf.errors import LightcfError

TRUTH = dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True)
TRUTH |= dict.fromkeys(("false", "f", "no", "n", "off", "0"), False)
MOST_COMMAS = 8  # in one value of a list

type Codes = tuple[tuple[int, int], ...]  # values, as ranges of their numbers


def column_name(catalogue: Catalogue | None, name: str) -> str:
    """The catalogue's own spelling of a column's name."""
    if catalogue is None:
        raise LightcfError(
            f"The model has no item catalogue, and so no column {name!r}. Give it one with --items on fit or update."
        )
    if name in catalogue.columns:
        return name
    names = list(catalogue.columns)
    if len(found := named(names, name)) == 1:
        return names[found[0]]
    if name.strip().lower() == "title" and catalogue.title:
        return catalogue.title
    raise LightcfError(f"The catalogue has no column {name!r}. Its columns are: {', '.join(names)}.")


class Column:
    """The distinct values of a column, numbered, and the items that hold each. Numbers and dates are in order.

    Attributes:
        members: A row for each item, which marks its values. An empty cell has none, and tags may have several.
    """

    def __init__(self, catalogue: Catalogue, name: str) -> None:
        self.name, self._kind, cells = name, catalogue.kinds[name], catalogue.columns[name]
        if self._kind == "vector":
            raise LightcfError(f"The column {name!r} holds vectors, which a rule cannot test. Choose another column.")
        owners = np.arange(len(cells))
        if self._kind == "tags":
            sizes = np.nan_to_num(as_floats(pc.list_value_length(cells))).astype(int)
            owners, cells = owners.repeat(sizes), cells.flatten()
        self._texts: pa.Array | None = None
        if self._kind in ("number", "date"):
            numbers = as_floats(cells.cast(pa.int64()) if self._kind == "date" else cells)
            filled = ~np.isnan(numbers)
            self._numbers, codes = np.unique(numbers[filled], return_inverse=True)
            count = len(self._numbers)
        else:
            filled = as_floats(pc.binary_length(cells)) > 0
            spellings = cells.filter(as_arrow(filled)).dictionary_encode()
            values = _folded(spellings.dictionary).dictionary_encode()
            self._texts, codes = values.dictionary, as_numpy(values.indices)[as_numpy(spellings.indices)]
            count = len(values.dictionary)
        places = owners[filled].astype(np.int32), codes.astype(np.int32)
        self.members = csr_array((np.ones(len(codes), bool), places), (len(catalogue), count)).astype(np.int32)

    @property
    def groups(self) -> csr_array:
        """`members` for caps: without the tags that all filled cells have, such as the root of a path."""
        if self._kind != "tags":
            return self.members
        return self.members[:, self.members.sum(0) < np.count_nonzero(np.diff(self.members.indptr))]

    def holding(self, codes: Codes, empty: bool) -> np.ndarray:
        """Mark the items that have any of these values and, with `empty`, those that have none at all."""
        mask = np.diff(self.members.indptr) == 0 if empty else np.zeros(self.members.shape[0], bool)
        for first, stop in codes:
            mask[self._holders.indices[self._holders.indptr[first] : self._holders.indptr[stop]]] = True
        return mask

    def of_items(self, rows: list[int]) -> Codes:
        """Return the values that these items have."""
        starts, codes = self.members.indptr, self.members.indices
        return _ranges({code for row in rows for code in codes[starts[row] : starts[row + 1]].tolist()})

    def equal(self, values: list[str]) -> list[Codes]:
        """Return what each of these literal values matches."""
        if self._texts is None:
            return [self.between(value, value) for value in values]
        wanted = _folded(text_array(values))
        known = self._truths or self._codes(wanted)
        return [known.get(value, ()) for value in wanted.to_pylist()]

    def written(self, text: str) -> dict[str, Codes]:
        """Return what each part of a text such as `a,b` or `10..50` matches. A value with a comma stays whole."""
        parts, matches = text.split(","), {}
        if self._texts is None:
            for part in filter(str.strip, parts):
                low, dots, high = part.partition("..")
                matches[part] = self.between(low, high if dots else low)
            return matches
        runs = [(a, b) for a in range(len(parts)) for b in range(a + 1, min(a + MOST_COMMAS, len(parts)) + 1)]
        runs.append((0, len(parts)))
        found = dict(zip(runs, self.equal([",".join(parts[a:b]) for a, b in runs]), strict=True))
        done = 0
        for first, stop in sorted(found, key=lambda run: (run[0], -run[1])):
            if first == done and (found[first, stop] or stop == first + 1):
                matches[",".join(parts[first:stop]).strip()], done = found[first, stop], stop
        return {part: codes for part, codes in matches.items() if part}

    def between(self, low: str, high: str) -> Codes:
        """Return the values from `low` to `high`, both included. An empty end is open."""
        first = self._span(low)[0] if low.strip() else -np.inf
        stop = self._span(high)[1] if high.strip() else np.inf
        if first >= stop:
            raise LightcfError(f"The range {low}..{high} of {self.name!r} runs backwards. Put the lower end first.")
        return self._within(first, stop)

    def compared(self, operator: str, value: str) -> Codes:
        """Return the values that are <, <=, > or >= this one."""
        first, stop = self._span(value)
        ends = {"<": (-np.inf, first), "<=": (-np.inf, stop), ">": (stop, np.inf), ">=": (first, np.inf)}
        return self._within(*ends[operator])

    def _within(self, low: float, high: float) -> Codes:
        first, stop = self._numbers.searchsorted([low, high]).tolist()
        return ((first, stop),) if first < stop else ()

    def _span(self, text: str) -> tuple[float, float]:
        """The first number that a value covers, and the first that it does not: a date covers its whole day."""
        if self._texts is not None:
            raise LightcfError(f"The column {self.name!r} holds text, which has no order. Test it with = or !=.")
        text = text.strip()
        with suppress(ValueError, OverflowError):
            if self._kind == "date":
                return _seconds(text)
            is_flag = text.lower() in TRUTH and len(self._numbers) <= 2 and set(self._numbers) <= {0, 1}
            # The 000 of 1,000 is no number of its own.
            if np.isfinite(number := float(TRUTH[text.lower()] if is_flag else text)) and text != "000":
                return number, np.nextafter(number, np.inf)
        examples = "dates, such as 2024-01-31" if self._kind == "date" else "numbers, such as 1200.5"
        raise LightcfError(f"The column {self.name!r} holds {examples}, and {text!r} is not one.")

    def _codes(self, wanted: pa.Array) -> dict[str, Codes]:
        assert self._texts is not None
        codes = np.flatnonzero(as_mask(pc.is_in(self._texts, wanted))).tolist()
        return {self._texts[code].as_py(): ((code, code + 1),) for code in codes}

    @cached_property
    def _truths(self) -> dict[str, Codes]:
        """What each spelling of yes and no matches, if the column holds nothing else."""
        assert self._texts is not None
        if not TRUTH.keys() >= set(texts := self._texts[: len(TRUTH) + 1].to_pylist()):
            return {}
        return {word: _ranges({n for n, text in enumerate(texts) if TRUTH[text] == TRUTH[word]}) for word in TRUTH}

    @cached_property
    def _holders(self) -> csr_array:
        return self.members.T.tocsr()


def _ranges(codes: set[int]) -> Codes:
    return tuple((code, code + 1) for code in sorted(codes))


def _folded(texts: pa.Array) -> pa.Array:
    """Without letter case or outer spaces. Going through capitals joins forms such as the two Greek sigmas."""
    return pc.utf8_normalize(pc.utf8_lower(pc.utf8_upper(pc.utf8_trim_whitespace(texts.cast(TEXT)))), "NFC")


def _seconds(text: str) -> tuple[float, float]:
    if re.fullmatch(r"\d{4}(-\d\d){0,2}", text):
        ends = np.datetime64(text) + np.arange(2).astype(f"timedelta64[{'YMD'[text.count('-')]}]")
        first, stop = ends.astype("datetime64[s]").astype(np.int64).tolist()
        return first, stop
    moment = datetime.fromisoformat(text)
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() // 1
    return seconds, seconds + (1 if len(text) > len("2024-01-31") else 86400)
