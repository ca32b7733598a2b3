"""Results to standard output, notes to standard error."""

import json
import logging
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """Spell out the characters with which an id or a title could drive the terminal."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def note(*lines: str) -> None:
    for line in lines:
        print(plain(line), file=sys.stderr)


@contextmanager
def notes_to_stderr() -> Iterator[None]:
    class Notes(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            note(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())

    log, handler = logging.getLogger("lightcf"), Notes()
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4f}" if abs(value) >= 0.001 else f"{value:.2g}"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, list):
        return "|".join(map(_cell, value))
    return "" if value is None else plain(str(value)).replace("\n", r"\n")


def print_rows(rows: Iterable[Iterable[Any]]) -> None:
    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())


def print_result(result: dict[str, Any], as_json: bool) -> None:
    """One JSON document, or a line for each plain value and each metric."""
    if as_json:
        print(json.dumps(result))
        return
    flat = result | result.get("settings", {}) | result.get("metrics", {})
    print_rows(row for row in flat.items() if not isinstance(row[1], dict | list | None))


def print_tables(tables: Iterable[Any], as_json: bool) -> None:
    """Arrow tables with the same columns, as one JSON list or one text table, without holding them all."""
    if as_json:
        print("[", end="")
        for number, table in enumerate(table for table in tables if len(table)):
            print(", " * bool(number) + json.dumps(table.to_pylist(), default=datetime.isoformat)[1:-1], end="")
        print("]")
        return
    for number, table in enumerate(tables):
        print_rows([*[table.column_names] * (not number), *zip(*table.to_pydict().values(), strict=True)])
