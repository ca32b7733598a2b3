"""Files that list ids."""

import csv
from os import PathLike

from lightcf.data.names import USUAL, plain
from lightcf.data.text import existing_file, open_text

# Only names that say they are ids: a first line `book` is more likely an item than a header.
HEADERS = USUAL["user"][0] | USUAL["item"][0] | {"id", "user", "item", "customer", "product"}


def read_ids(path: str | PathLike[str], encoding: str | None = None) -> list[str]:
    """One id a line, without blank lines, a usual header, and the quotes and empty cells a spreadsheet adds."""
    with open_text(existing_file(path), encoding) as file:
        lines = [line.strip().rstrip(",;\t") for line in file]
    ids = [next(csv.reader([line]))[0].strip() if line[0] == line[-1] == '"' else line for line in lines if line]
    return [name for name in ids[bool(ids) and plain(ids[0]) in HEADERS :] if name]
