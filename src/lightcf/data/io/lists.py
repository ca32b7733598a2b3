"""Files that list ids."""

import csv
import re
from os import PathLike
from typing import Literal

from lightcf.data.io.names import USUAL, plain
from lightcf.data.io.text import existing_file, open_text
from lightcf.errors import LightcfError
from lightcf.ids import Ids

# Only names that say they are ids: a first line `book` is more likely an item than a header.
HEADERS = {"user": USUAL["user"][0] | {"id", "user", "customer"}, "item": USUAL["item"][0] | {"id", "item", "product"}}
SEPARATOR = r"[,;\t]"


def read_ids(path: str | PathLike[str], role: Literal["user", "item"] = "item", known: Ids | None = None) -> list[str]:
    """One id a line, or the id column of a table whose header names it.

    With the `known` ids, a table that has no such header is refused, and not taken for a list of unknown ids.
    """
    with open_text(existing_file(path), None, encoding_option=False) as file:
        lines = [line for raw in file if (line := raw.strip(" \n").rstrip(",;\t "))]
    names = [plain(name) for name in re.split(SEPARATOR, lines[0])] if lines else []
    columns = [column for column, name in enumerate(names) if name in HEADERS[role]]
    if columns and (separator := re.search(SEPARATOR, lines[0])):
        column = min(columns, key=lambda column: names[column] == "id")
        ids = [row[column] for row in csv.reader(lines[1:], delimiter=separator[0]) if column < len(row)]
    else:
        ids = [
            next(csv.reader([line]))[0] if re.fullmatch('"[^"]*(""[^"]*)*"', line) else line
            for line in lines[bool(columns) :]
        ]
    ids = [name for raw in ids if (name := raw.strip())]
    for line in known.unknown(ids) if known else ():
        cells = [cell.strip('" ') for cell in re.split(SEPARATOR, line)]
        if known and len(known.unknown(cells)) < len(cells):
            raise LightcfError(
                f"{path} has several columns, as in {line!r}. Keep only the ids, or head them '{role}_id'."
            )
    return ids
