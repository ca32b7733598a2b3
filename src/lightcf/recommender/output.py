"""Writing result tables to files."""

import csv
import json
import logging
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import chain
from os import PathLike
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import CSVWriter
from pyarrow.parquet import ParquetWriter, read_schema

from lightcf.data.arrays import is_text
from lightcf.data.ids import text_array
from lightcf.errors import LightcfError
from lightcf.util.files import check_writable, is_vacant, replacing

# What a spreadsheet would run. A plain signed number is safe.
FORMULA = r"(?s)^(\s*[=@]|[\t\r]|\s*[+-].*[^0-9.])"
LONGEST_LINE = 1 << 20  # characters read of a file that is about to be replaced

log = logging.getLogger("lightcf")


def write_tables(tables: pa.Table | Iterable[pa.Table], path: str | PathLike[str], *, overwrite: bool = False) -> int:
    """Stream tables with the same columns to one .csv, .parquet or .jsonl file, and return the number of rows.

    Without `overwrite`, an existing file is replaced only if it is empty or has the same columns, `title` aside.
    """
    path = Path(path)
    write = _writer(path)
    check_writable(path)
    rest, sizes = iter([tables] if isinstance(tables, pa.Table) else tables), []
    if (first := next(rest, None)) is None:
        raise LightcfError(f"There is no table to write to {path}.")
    check_table_path(path, first.column_names, overwrite)

    def counted() -> Iterator[pa.Table]:
        for table in chain([first], rest):
            sizes.append(len(table))
            yield table

    with replacing(path) as draft:
        write(counted(), first.schema, draft)
    return sum(sizes)


def check_table_path(path: Path, columns: Iterable[str], overwrite: bool) -> None:
    """Refuse a path at which `write_tables` could not, or must not, put a table with these columns."""
    _writer(path)
    check_writable(path)
    names = _guarded(text_array(list(columns)))[0].to_pylist() if path.suffix.lower() == ".csv" else columns
    if not (overwrite or is_vacant(path) or _columns(path) - {"title"} == set(names) - {"title"}):
        raise LightcfError(
            f"{path} exists and is not an earlier output with the columns {', '.join(columns)}. "
            "Choose another name, or replace it with --overwrite (overwrite=True in Python)."
        )


def _columns(path: Path) -> set[str]:
    """Those of an existing file; none if it is not in the format that its name says."""
    try:
        if path.suffix.lower() == ".parquet":
            return set(read_schema(path).names)
        with path.open(encoding="utf-8-sig") as file:
            line = file.readline(LONGEST_LINE)
        return set(next(csv.reader([line])) if path.suffix.lower() == ".csv" else json.loads(line).keys())
    except OSError, ValueError, AttributeError, RecursionError, csv.Error, pa.ArrowException:
        return set()


def _writer(path: Path) -> Callable[[Iterable[pa.Table], pa.Schema, Path], None]:
    writers = {".csv": _write_csv, ".parquet": _write_parquet, ".jsonl": _write_jsonl}
    if path.suffix.lower() not in writers:
        raise LightcfError(f"Cannot tell the format of {path}. End its name with .csv, .parquet or .jsonl.")
    return writers[path.suffix.lower()]


def _write_parquet(tables: Iterable[pa.Table], schema: pa.Schema, path: Path) -> None:
    with ParquetWriter(path, schema) as writer:
        for table in tables:
            writer.write(table)


def _write_jsonl(tables: Iterable[pa.Table], schema: pa.Schema, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for batch in chain.from_iterable(table.to_batches(8192) for table in tables):
            file.writelines(json.dumps(row, default=datetime.isoformat) + "\n" for row in batch.to_pylist())


def _write_csv(tables: Iterable[pa.Table], schema: pa.Schema, path: Path) -> None:
    header, escaped = _guarded(text_array(schema.names))
    names, kinds = header.to_pylist(), [_flat_type(kind) for kind in schema.types]
    with CSVWriter(path, pa.schema(zip(names, kinds, strict=True))) as writer:
        for table in tables:
            columns, counts = zip(*(_guarded(_flat(column)) for column in table.columns), strict=True)
            writer.write(pa.Table.from_arrays(list(columns), names))
            escaped += sum(counts)
    if escaped:
        log.warning(
            "Cells that a spreadsheet would run as formulas were given a leading apostrophe: %d. "
            "Parquet and JSON Lines keep them exact.",
            escaped,
        )


def _flat_type(kind: pa.DataType) -> pa.DataType:
    if not pa.types.is_nested(kind):
        return kind
    if not is_text(getattr(kind, "value_type", kind)):
        raise LightcfError("A CSV cell cannot hold a vector. End the file's name with .parquet or .jsonl.")
    return kind.value_type


def _flat(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Tags share a cell, with a bar between them."""
    if not pa.types.is_nested(column.type):
        return column
    return pc.binary_join(column, text_array(["|"]).cast(column.type.value_type)[0])


def _guarded(cells: pa.Array | pa.ChunkedArray) -> tuple[pa.Array | pa.ChunkedArray, int]:
    """The cells, with an apostrophe before each formula, and the number of those."""
    if is_text(cells.type) and (count := pc.sum(risky := pc.match_substring_regex(cells, FORMULA)).as_py()):
        return pc.if_else(risky, pc.utf8_replace_slice(cells, 0, 0, "'"), cells), count
    return cells, 0
