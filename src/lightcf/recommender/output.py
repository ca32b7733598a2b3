"""Writing result tables to files."""

import json
import logging
from collections.abc import Iterable, Iterator
from itertools import chain
from os import PathLike
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import CSVWriter
from pyarrow.parquet import ParquetWriter

from lightcf.data.arrays import is_text
from lightcf.errors import LightcfError
from lightcf.files import replacing

# What a spreadsheet would run. A plain signed number is safe.
FORMULA = r"(?s)^(\s*[=@]|[\t\r]|\s*[+-].*[^0-9.])"

log = logging.getLogger("lightcf")


def write_tables(tables: pa.Table | Iterable[pa.Table], path: str | PathLike[str]) -> int:
    """Stream tables with the same columns to one .csv, .parquet or .jsonl file, and return the number of rows."""
    path = Path(path)
    writers = {".csv": _write_csv, ".parquet": _write_parquet, ".jsonl": _write_jsonl}
    if path.suffix.lower() not in writers:
        raise LightcfError(f"Cannot tell the format of {path}. End its name with .csv, .parquet or .jsonl.")
    rest, sizes = iter([tables] if isinstance(tables, pa.Table) else tables), []
    if (first := next(rest, None)) is None:
        raise LightcfError(f"There is no table to write to {path}.")

    def counted() -> Iterator[pa.Table]:
        for table in chain([first], rest):
            sizes.append(len(table))
            yield table

    with replacing(path) as draft:
        writers[path.suffix.lower()](counted(), first.schema, draft)
    return sum(sizes)


def _write_parquet(tables: Iterable[pa.Table], schema: pa.Schema, path: Path) -> None:
    with ParquetWriter(path, schema) as writer:
        for table in tables:
            writer.write(table)


def _write_jsonl(tables: Iterable[pa.Table], schema: pa.Schema, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for batch in chain.from_iterable(table.to_batches(8192) for table in tables):
            file.writelines(json.dumps(row) + "\n" for row in batch.to_pylist())


def _write_csv(tables: Iterable[pa.Table], schema: pa.Schema, path: Path) -> None:
    if any(pa.types.is_nested(kind) for kind in schema.types):
        raise LightcfError("A CSV cell cannot hold a vector. End the file's name with .parquet or .jsonl.")
    escaped = 0
    with CSVWriter(path, schema) as writer:
        for table in tables:
            for place, column in enumerate(table.columns):
                if is_text(column.type):
                    risky = pc.match_substring_regex(column, FORMULA)
                    if count := pc.sum(risky).as_py():
                        safe = pc.if_else(risky, pc.utf8_replace_slice(column, 0, 0, "'"), column)
                        table, escaped = table.set_column(place, schema.field(place), safe), escaped + count
            writer.write(table)
    if escaped:
        log.warning(
            "Cells that a spreadsheet would run as formulas were given a leading apostrophe: %d. "
            "Parquet and JSON Lines keep them exact.",
            escaped,
        )
