"""The options of `read`, declared once for Python and the command."""

import re
from dataclasses import dataclass, field
from numbers import Real
from os import PathLike
from typing import Any, TypedDict

from lightcf.errors import LightcfError

ROLES = ("user", "item", "weight", "time", "event", "basket")
FORMATS = ("delimited", "lines", "parquet", "jsonl", "excel", "pickle", "sqlite", "duckdb")
UTC_OFFSET = r"([-+])(\d\d?):?(\d\d)?$"


def flag(option: str) -> str:
    """The command-line spelling of an option."""
    return f"--{option}-col" if option in ROLES else "--" + option.replace("event_weights", "event").replace("_", "-")


def hint(option: str, value: object = None) -> str:
    """An option as both kinds of user would pass it, for messages."""
    if value is None:
        return f"{flag(option)} ({option}= in Python)"
    if isinstance(value, bool):
        return f"{flag(option if value else 'no_' + option)} ({option}={value} in Python)"
    return f"{flag(option)} {value} ({option}={value!r} in Python)"


def _option(text: str) -> Any:
    return field(default=None, metadata={"help": text})


@dataclass(frozen=True)
class ReadOptions:
    """How to read a log. Every option defaults to None, which leaves the choice to the reader.

    Attributes:
        user: The column of user ids: its name in any letter case, or its position from 1.
        item: The column of item ids, likewise.
        weight: The column of ratings or amounts, or "none" to read no weights.
        time: The column of times, or "none".
        event: The column of event types, such as view and purchase, or "none".
        basket: The column of orders or visits, or "none".
        event_weights: The weight of each type of event that is not to have its usual one. None leaves a type out.
        weighting: What the weights are: "rating", of which the latest stands, or "amount", which add up.
        min_rating: The lowest rating that is a like. Otherwise a like lies above half the top of the scale.
        min_count: Keep only users and items with at least this many liked pairs (k-core).
        titles: A second table, with item ids and their titles.
        items: The catalogue: a table with a row for each item, with its id, its title and any other columns.
        items_table: The catalogue's table in a database, its sheet in a workbook, or its file in a zip.
        format: "delimited", "lines", "parquet", "jsonl", "excel", "pickle", "sqlite" or "duckdb".
        separator: The text between columns, or "tab" or "space".
        header: Whether the first row holds column names.
        encoding: The encoding of text that is not UTF-8, such as "cp1252". It applies to titles and items too.
        time_format: A `strptime` pattern, such as "%d/%m/%Y". A usual time of day and a zone may follow it.
        utc_offset: What an ambiguous zone such as IST stands for, as in "+05:30".
        decimal: The decimal mark of numbers: "." or ",".
        sheet: A workbook's sheet: its name, or its position from 1.
        table: A database's table or view, or a file in a zip.
        query: A SELECT statement to read from a SQLite or DuckDB file, instead of a table.
        guests: The user ids whose rows are left out, as a list or with commas between, or "none" to keep all.
    """

    user: str | int | None = _option("Column of user ids: its name, or its position from 1.")
    item: str | int | None = _option("Column of item ids.")
    weight: str | int | None = _option("Column of weights or ratings; 'none' for no weights.")
    time: str | int | None = _option("Column of times; 'none' for no times.")
    event: str | int | None = _option("Column of event types, such as view and purchase; 'none' for no types.")
    basket: str | int | None = _option("Column of orders or visits; 'none' for no baskets.")
    event_weights: dict[str, float | None] | None = _option(  # noqa: RUF009
        "The weight of a type of event, as TYPE=WEIGHT or TYPE=none; may repeat."
    )
    weighting: str | None = _option("What the weights are: 'rating' or 'amount'.")
    min_rating: float | None = _option("The lowest rating that counts as a like.")
    min_count: int | None = _option("Keep only users and items with at least this many liked pairs (k-core).")
    titles: str | PathLike[str] | None = _option("A second file with item ids and their titles.")  # noqa: RUF009
    items: str | PathLike[str] | None = _option(  # noqa: RUF009
        "The catalogue: a file with a row for each item, with its id, its title and any other columns."
    )
    items_table: str | None = _option("The table, sheet or zipped file of --items, unless it is named like 'products'.")
    format: str | None = _option(f"The file's format: {', '.join(FORMATS)}.")
    separator: str | None = _option("The text between columns, such as ';', '::', 'tab' or 'space'.")
    header: bool | None = _option("Whether the first row holds column names.")
    encoding: str | None = _option("The encoding of a text file that is not UTF-8, such as cp1252 or utf-16.")
    time_format: str | None = _option("How times are spelled, such as '%d/%m/%Y %H:%M'.")
    utc_offset: str | None = _option("What an ambiguous time zone such as CST or IST stands for, as in +05:30.")
    decimal: str | None = _option("The decimal mark of numbers: '.' or ','.")
    sheet: str | int | None = _option("The sheet of a workbook: its name, or its position from 1.")
    table: str | None = _option("The table of a SQLite or DuckDB file, or the file in a zip, if there are several.")
    query: str | None = _option("A SELECT statement to read from a SQLite or DuckDB file.")
    guests: str | list[str] | None = _option(  # noqa: RUF009
        "The user ids that stand for guests, with commas between; 'none' to keep every id."
    )

    def declines(self, role: str) -> bool:
        """Whether an optional column is to be left unread."""
        choice = getattr(self, role)
        return role not in ("user", "item") and isinstance(choice, str) and choice.lower() == "none"

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise LightcfError(f"Unknown format {self.format!r}. For {hint('format')}, use {', '.join(FORMATS)}.")
        if self.decimal not in (None, ".", ","):
            raise LightcfError(f"{hint('decimal')} must be '.' or ',', not {self.decimal!r}.")
        if self.utc_offset is not None and not re.fullmatch(UTC_OFFSET, str(self.utc_offset)):
            raise LightcfError(f"{hint('utc_offset')} must be such as +05:30 or -06, not {self.utc_offset!r}.")
        if self.table is not None and self.query is not None:
            raise LightcfError(f"Pass either {hint('table')} or {hint('query')}, not both.")
        if self.weighting not in (None, "rating", "amount") or (
            self.weighting == "amount" and self.min_rating is not None
        ):
            raise LightcfError(f"{hint('weighting')} must be 'rating' or, without {flag('min_rating')}, 'amount'.")
        if self.min_rating is not None and not _is_finite(self.min_rating):
            raise LightcfError(f"{hint('min_rating')} must be a finite number, not {self.min_rating!r}.")
        weights = {} if self.event_weights is None else self.event_weights
        if not isinstance(weights, dict) or not all(
            isinstance(name, str) and (weight is None or _is_finite(weight)) for name, weight in weights.items()
        ):
            raise LightcfError(f"{hint('event_weights')} takes types and their finite weights, not {weights!r}.")
        if self.min_count is not None and not (isinstance(self.min_count, Real) and self.min_count >= 1):
            raise LightcfError(f"{hint('min_count')} must be 1 or more, not {self.min_count}.")


class ReadKeywords(TypedDict, total=False):
    """`ReadOptions` as keywords, so that editors can complete them."""

    user: str | int | None
    item: str | int | None
    weight: str | int | None
    time: str | int | None
    event: str | int | None
    basket: str | int | None
    event_weights: dict[str, float | None] | None
    weighting: str | None
    min_rating: float | None
    min_count: int | None
    titles: Any
    items: Any
    items_table: str | None
    format: str | None
    separator: str | None
    header: bool | None
    encoding: str | None
    time_format: str | None
    utc_offset: str | None
    decimal: str | None
    sheet: str | int | None
    table: str | None
    query: str | None
    guests: str | list[str] | None


def _is_finite(number: Any) -> bool:
    return isinstance(number, Real) and abs(float(number)) < 1e30
