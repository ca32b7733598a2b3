"""Finding ids and titles by their words: in any order, in any letter case and without accents."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import as_mask
from lightcf.data.ids import TAKE, Ids, as_arrow

BLOCK = 8192  # rows that are folded at a time; small, so that other threads get their turn
PATTERNS = b" %b ", b" %b", b"%b"  # whole words, then their starts, then any part of them
_UNSPLIT = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "\u0131": "i", "æ": "ae", "œ": "oe", "\u2019": ""})
_ASCII = bytes(code if code > 127 or chr(code).isalnum() or code == 0 else 32 for code in range(256)).lower()


class Finder:
    """Searches ids and their titles, most liked first, and stops once it has enough.

    A block of rows is one run of bytes, which `bytes.find` crosses far faster than a search of each row would.
    """

    def __init__(self, ids: Ids, titles: pa.Array | None, likes: np.ndarray) -> None:
        self._ids, self._columns = ids, [ids.text] if titles is None else [ids.text, titles]
        self._order = np.argsort(-likes, kind="stable").astype(np.int32)
        self._blocks: dict[int, bytes] = {}

    def find(self, text: str, k: int) -> np.ndarray:
        """Return up to `k` rows that hold every word of the text. The very id comes first."""
        found = dict.fromkeys(row for row in self._ids.rows([text]).tolist() if row >= 0)
        for row in self._matches(text.strip()):
            if len(found) == k:
                break
            found[int(row)] = None
        return np.array(list(found), np.int32)

    def _matches(self, text: str) -> Iterator[int]:
        words = sorted(dict.fromkeys(folded(text.replace("\0", " ")).split()), key=len, reverse=True)
        for pattern in PATTERNS if words else PATTERNS[:1]:
            for first in range(0, len(self._order), BLOCK):
                rows = self._order[first : first + BLOCK]
                if not words:  # nothing, or only signs, which folding drops
                    yield from rows[np.any([as_mask(pc.match_substring(c, text)) for c in self._cells(rows)], 0)]
                    continue
                if first not in self._blocks:
                    self._blocks[first] = self._folded(rows)
                yield from (rows[line] for line in _lines(self._blocks[first], [pattern % word for word in words]))

    def _cells(self, rows: np.ndarray) -> list[pa.Array]:
        return [TAKE.call([column, as_arrow(rows)]) for column in self._columns]

    def _folded(self, rows: np.ndarray) -> bytes:
        """A line for each row, which starts and ends with a space. A zero byte parts the lines."""
        columns = (pc.replace_substring(cells, "\0", " ").to_pylist() for cells in self._cells(rows))
        lines = (" ".join(filter(None, cells)) for cells in zip(*columns, strict=True))
        return folded(f"\0 {' \0 '.join(lines)} \0")


def folded(text: str) -> bytes:
    """Lower case, without accents or apostrophes, and with a space for any other sign."""
    return re.sub(r"[^\0-\x7f]+", lambda run: "".join(map(_plain, run[0])), text).encode().translate(_ASCII, b"'")


@lru_cache(1 << 14)
def _plain(character: str) -> str:
    parts = unicodedata.normalize("NFKD", character).casefold().translate(_UNSPLIT)
    return "".join(
        part if unicodedata.category(part)[0] in "LMN" else " " for part in parts if not unicodedata.combining(part)
    )


def _lines(block: bytes, words: list[bytes]) -> Iterator[int]:
    """The numbers of the lines that hold all the words. The first word should be the rarest."""
    end = counted = line = 0
    while (place := block.find(words[0], end)) >= 0:
        start, end = block.rfind(0, 0, place), block.find(0, place)
        for word in words[1:]:
            if (place := block.find(word, start)) < 0:
                return
            if place > end:  # no line before that word's can match
                end = block.rfind(0, 0, place)
                break
        else:
            line, counted = line + block.count(0, counted, start), start
            yield line
