"""Turning a column's cells into the values of its kind."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import as_floats, as_mask, decoded, distinct, is_list, is_text, null_where
from lightcf.data.catalogue import Kind
from lightcf.data.ids import SPACES, TEXT, as_arrow, text_array
from lightcf.data.io.items import kinds
from lightcf.data.io.items.lists import BRACKETED, BRACKETS, JOINT, as_vectors, split_tags
from lightcf.data.io.values.cells import cast_or_none, tidied
from lightcf.data.io.values.dates import parse_dates
from lightcf.data.io.values.numbers import parse_numbers
from lightcf.data.io.values.time_numbers import to_seconds
from lightcf.data.options import ReadOptions
from lightcf.data.report import Report, counted
from lightcf.errors import LightcfError

# Fewer than for numbers: "None" and "NA" may well be a finish and a region.
BLANKS = ["", "[]", "{}", "NULL", "null", "NaN", "nan", "N/A", "n/a", "#N/A", "<NA>", "\\N"]
TRUTHS = {"true": ("true", "yes", "y", "t", "1"), "false": ("false", "no", "n", "f", "0")}
DATES = pa.timestamp("s")


def plain_cells(cells: pa.Array) -> pa.Array:
    """A batch as trimmed text, with null for an empty cell. Only lists of floats stay what they are."""
    cells = decoded(cells)
    if is_list(cells.type) and pa.types.is_floating(cells.type.value_type):
        return cells.cast(pa.large_list(pa.float32()))
    text = pc.utf8_trim(as_text(cells), SPACES.replace(JOINT, ""))
    return null_where(text, as_mask(pc.is_in(text, text_array(BLANKS))))


def as_text(cells: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(cells.type):  # to UTC, with no database of zones
        cells = cells.cast(DATES, safe=False)
    if is_list(cells.type) and (lists := cast_or_none(cells, pa.large_list(TEXT))) is not None:
        joint, nothing = text_array([JOINT, ""])
        filled = pa.LargeListArray.from_arrays(lists.offsets, pc.coalesce(lists.values, nothing))
        text = pc.binary_join(filled, joint)
        is_empty = ~(as_floats(pc.list_value_length(lists)) > 0)
        return null_where(pc.binary_join_element_wise(text, nothing, joint), is_empty)  # one value is a list too
    if (text := cast_or_none(cells, TEXT)) is not None:
        return text
    records = (None if isinstance(cell, bytes) else cell for cell in cells.to_pylist())
    return text_array(["" if cell is None else json.dumps(cell, ensure_ascii=False, default=str) for cell in records])


@dataclass(frozen=True)
class Column:
    """Converts what `plain_cells` gave. It reads and fills in `spelling`, so that a later, single row is read alike.

    `separator` is that of the text file which the cells come from. `is_typed` says that they were numbers already.
    """

    name: str
    spelling: dict[str, Any]
    separator: str | None
    is_typed: bool
    width: int | None  # of the vectors that the column has already
    options: ReadOptions
    report: Report

    def __str__(self) -> str:
        return f"{self.report.source}, column {self.name!r},"

    def recognised(self, cells: pa.Array) -> tuple[Kind, pa.Array]:
        kind = kinds.kind_of(self.name, cells)
        try:
            return kind, self.converted(cells, kind)
        except LightcfError as error:
            if kind != "date":
                raise
            # A column that may never be used should not stop a fit, and the log's own options cannot describe it.
            cause = str(error).partition(". Say which")[0].partition(". Describe")[0].partition(". Say how")[0]
            self.report.remark(f"{cause}. That column is not read as dates. Spell them as 2025-01-31 if they are.")
            return "label", self.converted(cells, "label")

    def converted(self, cells: pa.Array, kind: Kind) -> pa.Array:
        if kind == "vector":
            return as_vectors(tidied(cells) if is_text(cells.type) else cells, str(self), self.width)
        text = cells if is_text(cells.type) else as_text(cells)
        if kind in ("category", "tags") and as_mask(pc.invert(pc.string_is_ascii(text))).any():
            text = pc.replace_substring(pc.utf8_normalize(text, "NFC"), "\xa0", " ")  # what looks alike is one value
        match kind:
            case "number":
                return self._numbers(text)
            case "date":
                return self._dates(text)
            case "tags":
                return self._tags(text)
        if kinds.share(kinds.sample_of(text), JOINT):
            text = pc.replace_substring(pc.utf8_rtrim(text, JOINT), JOINT, ", ")
        return self._truths_alike(text) if kind == "category" else text

    def _numbers(self, text: pa.Array) -> pa.Array:
        values, codes = distinct(pa.chunked_array([text]))
        mark = "." if self.is_typed else self.options.decimal
        bare, is_stray = kinds.numerals(values, mark)
        if strays := np.count_nonzero(is_stray[codes]):
            cell = values[int(is_stray.argmax())].as_py()[:60]
            is_phrase = kinds.suggests(self.name, "price") and np.count_nonzero(is_stray) == 1  # such as "on request"
            has_no_number = strays == len(text) - text.null_count
            if strays > max(1, 2 * kinds.most_strays(self.name) * len(text)) or (has_no_number and not is_phrase):
                raise LightcfError(f"{self} is for numbers, and holds {cell!r}. Correct it, or leave the cell empty.")
            self.report.remark(f"{self} is read as numbers, without {counted(strays, 'cell')} such as {cell!r}.")
        signs = pc.extract_regex(values, r"(?P<sign>\p{Sc})").flatten()[0].drop_null().unique().to_pylist()
        if len(signs) > 1:
            self.report.remark(f"{self} mixes the currencies {' and '.join(signs)}, which are not converted.")
        spelling = {"decimal": "."} if self.is_typed else self.spelling
        spelling |= {"decimal": mark} if mark else {}
        numbers = parse_numbers(null_where(bare, is_stray), str(self), "", mark, {self.separator or ","}, spelling)
        return null_where(as_arrow(numbers), ~np.isfinite(numbers)).take(as_arrow(codes))

    def _dates(self, text: pa.Array) -> pa.Array:
        values, codes = distinct(pa.chunked_array([text]))
        seconds = self._seconds(tidied(values))
        whole = as_arrow(np.floor(np.nan_to_num(seconds)).astype(np.int64))
        return null_where(whole, np.isnan(seconds)).cast(DATES).take(as_arrow(codes))

    def _seconds(self, values: pa.Array) -> np.ndarray:
        if (numbers := cast_or_none(values, pa.float64())) is not None:
            return to_seconds(as_floats(numbers).copy(), True)
        for zone in (None, "UTC"):
            if (moments := cast_or_none(values, pa.timestamp("us", zone))) is not None:
                return as_floats(moments.view(pa.int64())) / 1e6
        report = Report(conventions=self.spelling)
        if (pattern := self.options.time_format or self.spelling.get("time_format")) is not None:
            with suppress(LightcfError):  # it may describe the log, or another column
                seconds = parse_dates(values, pattern, str(self), self.options, report)
                self.spelling["time_format"] = pattern
                return seconds
        return parse_dates(values, None, str(self), self.options, report)

    def _tags(self, text: pa.Array) -> pa.Array:
        sample = kinds.sample_of(text)
        if kinds.share(sample, JOINT):
            return split_tags(text, JOINT)
        if kinds.share(sample, BRACKETED) > 0.5:
            return split_tags(text, BRACKETS)
        usual = self.spelling.get("separator")
        if not (usual and as_mask(pc.match_substring(sample, usual)).any()) and kinds.share(sample, "[|>›;,]"):  # noqa: RUF001
            # A lone comma is part of a tag, if the column had another separator before.
            self.spelling["separator"] = kinds.separator_of("", sample) or usual or kinds.separator_of("tags", sample)
        return split_tags(text, self.spelling.get("separator") or "|")

    def _truths_alike(self, text: pa.Array) -> pa.Array:
        """In a column of yes and no, each keeps its first spelling, so that one rule finds `TRUE`, `true` and `1`."""
        values, codes = distinct(pa.chunked_array([text]))
        meanings = {word: truth for truth, words in TRUTHS.items() for word in words}
        cells = values[:20].to_pylist()
        words = {cell.lower() for cell in cells if cell is not None}
        is_known = not self.spelling.keys().isdisjoint(TRUTHS)
        if len(values) > 20 or words - meanings.keys() or not (is_known or words & {"true", "false", "yes", "no"}):
            return text
        alike = text_array([self.spelling.setdefault(meanings[cell.lower()], cell) if cell else "" for cell in cells])
        return null_where(alike, as_mask(values.is_null())).take(as_arrow(codes))
