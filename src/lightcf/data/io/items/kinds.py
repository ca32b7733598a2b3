"""Telling what a column holds, from its name and a sample of its cells."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lightcf.data.arrays import as_mask, as_numpy, is_text
from lightcf.data.catalogue import Kind
from lightcf.data.ids import as_arrow
from lightcf.data.io.items.lists import BRACKETED, BRACKETS, JOINT, number_lists, split_tags
from lightcf.data.io.values.cells import tidied
from lightcf.data.io.values.numbers import misfits

SAMPLE = 2000
FEW_VALUES = 50
# The last word of a column's name, where it tells more than the cells of a small catalogue can.
NAMES = {
    "text": "title name description desc summary overview synopsis abstract text body html plot details notes",
    "category": "category subcategory brand vendor manufacturer maker supplier seller publisher author artist director "
    "type department colour color style size material collection group class country language",
    "tags": "tags tag genres keywords labels categories topics themes",
    "code": "id ids code key sku ean upc isbn isbn10 isbn13 gtin gtin13 barcode asin mpn zip postcode phone",
    "price": "price cost rrp msrp",
    "date": "date time timestamp datetime at on created added updated released published since",
    "vector": "vector vectors vec embedding embeddings emb",
}
CURRENCY = r"(?:[A-Z]{0,2}\$|[\p{Sc}%]|USD|EUR|GBP|CHF|CAD|AUD|NZD|JPY|CNY|INR|SEK|NOK|DKK|PLN|CZK|BRL|kr\.?|zł|Rs\.?)"
UNIT = rf"^([-+−]?){CURRENCY}[\s\xa0]*|[\s\xa0]*{CURRENCY}$"
MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = rf"(?i)^(\d{{1,4}}[-/.]\d\d?[-/.]\d\d|.{{0,8}}\b{MONTH}[- ].{{0,4}}\d\d)"
DATE_NUMBER = r"^((19|20)\d\d[01]\d[0-3]\d|([34]\d{4}|\d{9,10}(\d{3})*)(\.\d+)?)$"  # 20250131, Excel's days, Unix time
LINK = r'(?i)^\W*(https?://|www\.|s3://|gs://)|^[^\s@]+@\S+\.\w+$|^\S+\.(jpe?g|png|gif|webp|avif|svg|pdf|html?)$|^\[?\{\s*["\'].*:'


def suggests(name: str, meaning: str) -> bool:
    """Whether a name such as `mainCategory` or `category_2` ends in a word for this meaning."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return next((word for word in reversed(words) if not word.isdecimal()), "") in NAMES[meaning].split()


def sample_of(cells: pa.Array) -> pa.Array:
    """Filled cells from all over the column. They are drawn, since a stride could fall in step with the rows."""
    rows = np.flatnonzero(as_mask(cells.is_valid()))
    return cells.take(as_arrow(np.random.default_rng(0).choice(rows, min(len(rows), SAMPLE), replace=False)))


def share(cells: pa.Array, pattern: str) -> float:
    return float(as_mask(pc.match_substring_regex(cells, pattern)).sum() / max(len(cells), 1))


def numerals(text: pa.Array, mark: str | None = None) -> tuple[pa.Array, np.ndarray]:
    """The cells without their currency, and a mask of those that are then no number like the others."""
    bare = pc.replace_substring_regex(tidied(text), UNIT, r"\1")
    return bare, min((misfits(bare, each) for each in mark or ".,"), key=np.count_nonzero)


def decimal_mark(rows: list[list[str]]) -> str | None:
    """The mark of the prices among a table's first rows. It tells what `1,200` is in another column."""
    marks = {found[1] for row in rows for cell in row if (found := re.fullmatch(r"\D{0,3}\d+([.,])\d\d\D{0,4}", cell))}
    return marks.pop() if len(marks) == 1 else None


def most_strays(name: str) -> float:
    """The share of a column of numbers that may be words, such as "on request"."""
    return 0.5 if suggests(name, "price") else 0.1


def kind_of(name: str, cells: pa.Array) -> Kind:
    """The cells are text or, from a source that has them, lists of floats."""
    sample = sample_of(cells)
    if not len(sample):
        return "label"
    if _holds_vectors(name, sample):
        return "vector"
    if not is_text(cells.type):
        return "tags"
    bare, strays = numerals(sample)
    filled = len(bare) - bare.null_count
    if filled and strays.sum() <= most_strays(name) * filled:
        digits = bare.drop_null()
        if suggests(name, "date") and share(digits, DATE_NUMBER) > 0.9:
            return "date"
        is_code = suggests(name, "code") or share(digits, r"^0\d+$") or share(digits, r"^\d{12,}$") > 0.9
        if not is_code:
            return "number"
        if not share(digits, ","):
            return "category" if _repeats(cells) else "label"
    if filled and share(tidied(sample).drop_null(), DATE) > 0.9:
        return "date"
    return worded_kind(name, cells)


def worded_kind(name: str, cells: pa.Array) -> Kind:
    """The kind of a column that holds no numbers, dates or vectors."""
    sample = sample_of(cells)
    if share(sample, LINK) > 0.5:
        return "label"
    if separator := separator_of(name, sample):
        return "tags" if _words(split_tags(sample, separator).flatten()) <= 6 else "text"  # a list of paragraphs
    if _words(sample) > 8:
        return "text"
    if _repeats(cells) or suggests(name, "category"):
        return "text" if suggests(name, "text") and _words(sample) > 4 else "category"
    if suggests(name, "text"):
        return "text"
    is_unbroken = share(sample, r"^[!-~]+$") > 0.9
    if suggests(name, "code") or (is_unbroken and share(sample, r"[\d_/-]") > 0.5):
        return "label"
    return "category" if len(sample) <= FEW_VALUES and _words(sample) < 1.5 else "text"


def separator_of(name: str, sample: pa.Array) -> str | None:
    """What parts the cells into tags. Commas and semicolons are in prose and in names too, so they need evidence."""
    if share(sample, JOINT):
        return JOINT
    if share(sample, BRACKETED) > 0.9:
        return BRACKETS
    if suggests(name, "text") and not re.search(r"(?i)categor|genre|tag", name):
        return None
    cells = pc.unique(sample)
    for separator, pattern in {"|": r"\|", ">": r"^[^<]*[^<\s-]\s*>\s*\S", "›": "›", ";": ";", ",": ","}.items():  # noqa: RUF001
        if not (having := share(cells, pattern)):
            continue
        tags = split_tags(cells, separator).flatten()
        is_shared = len(pc.unique(tags)) <= (0.5 if len(cells) > FEW_VALUES else 0.75) * len(tags)
        if separator in ";,":
            is_list = is_shared and having >= 0.1 and _words(tags) <= 3 and share(cells, r"[.!?]$") < 0.5 * having
        else:
            is_list = (is_shared or having >= 0.2) and _words(tags) <= 5
        if is_list or suggests(name, "tags"):
            return separator
    return "|" if suggests(name, "tags") else None


def _holds_vectors(name: str, sample: pa.Array) -> bool:
    """Short lists of unequal length, such as sizes, are tags. So are whole numbers, which are more likely ids."""
    is_named = suggests(name, "vector")
    if is_text(sample.type):
        sample = tidied(sample[:200]).drop_null()
        if not is_named and share(sample, BRACKETED) < 1 and share(sample, r"^([-+\de]*\.[-+\de]+[ ,]+){7}") < 0.5:
            return False
    if (lists := number_lists(sample)) is None or not len(numbers := lists.flatten().drop_null()):
        return False
    sizes = as_numpy(pc.list_value_length(lists).drop_null())
    sizes = sizes[sizes > 0]
    has_fractions = (np.nan_to_num(as_numpy(numbers), posinf=0, neginf=0) % 1).any()
    return bool(sizes.max() > 1 and (is_named or (has_fractions and (sizes.min() == sizes.max() or sizes.mean() > 15))))


def _repeats(cells: pa.Array) -> bool:
    """Counted on all cells: in a sample, the brands of a large shop would each occur once."""
    return pc.count_distinct(cells).as_py() <= 0.6 * (len(cells) - cells.null_count)


def _words(cells: pa.Array) -> float:
    """The mean number of words. Chinese and Japanese have no spaces, and about two characters to a word."""
    spaces, signs = (
        as_numpy(pc.count_substring_regex(cells, each)) for each in (r"\s+", r"[\p{Han}\p{Hiragana}\p{Katakana}]")
    )
    return 1 + float(spaces.sum() + signs.sum() / 2) / max(len(cells), 1)
