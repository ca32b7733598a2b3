"""Files that list ids."""

import csv
import re
from os import PathLike
from typing import Literal

from lightcf.data.ids import Ids, cleaned
from lightcf.data.io.formats.files import Scratch, plain_file
from lightcf.data.io.layout.header import MOST_TITLE_ROWS
from lightcf.data.io.names import USUAL, plain
from lightcf.errors import LightcfError

# Names that say they are ids, and words that could as well be one. A first line `book` is always an item.
HEADERS = {"user": USUAL["user"][0] | {"id"}, "item": USUAL["item"][0] | {"id"}}
WORDS = {"user": {"user", "customer"}, "item": {"item", "product"}}
SEPARATOR = r"[,;\t]"
PADDING = ",;\t "


def read_ids(path: str | PathLike[str], role: Literal["user", "item"] = "item", known: Ids | None = None) -> list[str]:
    """Read a list of ids: one a line, or the id column of a table whose header names it.

    The `known` ids settle whether a first line such as `customer` is a header, and whether a comma is part of an id.
    With them, a table that has no such header is refused, and not taken for a list of unknown ids.
    """
    with Scratch() as scratch, plain_file(path, scratch).text(None, "Save it as UTF-8.") as file:
        lines = [raw.strip(" \n") for raw in file if cleaned(raw).strip(PADDING)]
    lines = _without_preamble(lines, role, known)
    columns = _id_columns(lines[0], role, known, path) if lines else []
    if columns and (separator := re.search(SEPARATOR, lines[0])):
        rows = csv.reader(lines[1:], delimiter=separator[0])
        ids = [row[columns[0]] for row in rows if columns[0] < len(row)]
    else:
        ids = [_unquoted(line) for line in _unpadded(lines, known)[bool(columns) :]]
    ids = [name for raw in ids if (name := cleaned(raw))]
    for line in known.unknown(ids) if known else ():
        cells = [cell.strip('" ') for cell in re.split(SEPARATOR, line)]
        if known and len(cells) > 1 and len(known.unknown(cells)) < len(cells):
            raise LightcfError(
                f"{path} has several columns, as in {line!r}, or that is an unknown id. "
                f"Keep only the ids, or head them '{role}_id'."
            )
    return ids


def _without_preamble(lines: list[str], role: str, known: Ids | None) -> list[str]:
    """Skip a `sep=` line, and a title or export details above the header. Joined lists have ids there, which stay."""
    if lines and re.fullmatch(r'"?sep=.?"?[,;\t]*', lines[0], re.IGNORECASE):
        lines = lines[1:]
    for start, line in enumerate(lines[:MOST_TITLE_ROWS]):
        cells = re.split(SEPARATOR, line.rstrip(PADDING))
        if known and (_unquoted(line) in known or _unquoted(cells[0]) in known):
            break
        if HEADERS[role] & set(map(plain, cells)):
            is_prose = any(re.search(r"[\s:=#,;]", above.rstrip(PADDING)) for above in lines[:start])
            return lines[start:] if known or is_prose else lines
    return lines


def _id_columns(line: str, role: str, known: Ids | None, path: str | PathLike[str]) -> list[int]:
    """The columns that a first line names as ids, the likeliest first. There are none if it is itself an id."""
    names = [plain(name) for name in re.split(SEPARATOR, line.rstrip(PADDING))]
    columns = [column for column, name in enumerate(names) if name in HEADERS[role] | WORDS[role]]
    if not columns:
        return []
    if known and (_unquoted(line) in known or _unquoted(line.rstrip(PADDING)) in known):
        if names[0] in HEADERS[role]:
            raise LightcfError(
                f"The first line of {path}, {line!r}, could be a header or the {role} of that id. Delete it if it is "
                "a header, or put another header above it."
            )
        return []
    if known is None and names in (["customer"], ["product"]):  # were it a header, it would be one more unknown id
        return []
    return sorted(columns, key=lambda column: names[column] == "id")


def _unpadded(lines: list[str], known: Ids | None) -> list[str]:
    """A spreadsheet's empty columns end every line with a separator. On some lines only, it is part of the id."""
    is_padded = len(lines) > 1 and all(line[-1] in PADDING for line in lines)
    if is_padded and not (known and any(line[-1] != "\t" and line in known for line in lines)):
        return [line.rstrip(PADDING) for line in lines]
    return lines


def _unquoted(line: str) -> str:
    return next(csv.reader([line]))[0] if re.fullmatch('"[^"]*(""[^"]*)*"', line) else line
