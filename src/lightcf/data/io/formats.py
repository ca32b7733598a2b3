"""Opening files and data frames as tables."""

import glob
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from lightcf.data.arrays import as_table
from lightcf.data.io.delimited import text_table
from lightcf.data.io.lines import lines_table
from lightcf.data.io.names import named
from lightcf.data.io.sql import connect
from lightcf.data.io.table import BATCH_ROWS, HEAD_ROWS, Table, head_of, loaded_table
from lightcf.data.io.text import OPENERS
from lightcf.data.options import ReadOptions, hint
from lightcf.data.report import Report
from lightcf.errors import LightcfError
from lightcf.ids import id_text, text_array

SUFFIXES = {
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "excel"),
    **dict.fromkeys([".pkl", ".pickle"], "pickle"),
}
UNREAD_SUFFIXES = (".zip", ".tar", ".tgz", ".7z", ".npz", ".npy", ".feather", ".safetensors")


def file_format(path: Path, options: ReadOptions) -> str | None:
    """The format given or named by the suffix, or None for text whose content has to decide."""
    suffix = (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()
    if suffix in UNREAD_SUFFIXES and not options.format:
        raise LightcfError(f"{suffix} files such as {path} are not read. Unpack it, or export CSV or Parquet.")
    return options.format or SUFFIXES.get(suffix)


def file_table(path: Path, options: ReadOptions, report: Report) -> Table:
    readers: dict[str | None, Callable[[Path, ReadOptions, Report], Table]] = {
        "lines": lines_table,
        "parquet": _parquet_table,
        "jsonl": _json_table,
        "excel": _excel_table,
    }
    return readers.get(file_format(path, options), text_table)(path, options, report)


def frame_table(frame: Any) -> Table:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(frame, pandas.DataFrame):
        return _pandas_table(frame)
    if not (hasattr(frame, "__arrow_c_stream__") or isinstance(frame, dict)):
        raise LightcfError(
            f"Cannot read a {type(frame).__name__}. Pass a path, a pandas, Polars or Arrow table, "
            "a dict of columns or a SciPy sparse matrix."
        )
    try:
        table = pa.table(frame) if isinstance(frame, dict) else as_table(frame)
    except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
        raise LightcfError(f"Cannot read the table: {error}. Pass columns of one length and one type each.") from None
    return loaded_table("table", table)


def _pandas_table(frame: Any) -> Table:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()

    def column(position: int) -> pa.Array | pa.ChunkedArray:
        series = frame.iloc[:, position]
        try:
            return pa.array(series)
        except pa.ArrowException, OverflowError:  # Numbers and text in one column, as from a workbook.
            return text_array(["" if gap else id_text(cell) for cell, gap in zip(series, series.isna(), strict=True)])

    def load(columns: list[int], start: int) -> list[pa.RecordBatch]:
        return pa.table({str(position): column(position) for position in columns}).to_batches(BATCH_ROWS)

    head = [[str(cell) for cell in row] for row in frame.head(HEAD_ROWS).itertuples(index=False)]
    is_unnamed = list(frame.columns) == list(range(frame.shape[1]))
    names = [] if is_unnamed else [str(name) for name in frame.columns]
    return Table("table", head, load, names)


@contextmanager
def _reading(path: Path, kind: str, errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (errors, OSError) as error:
        cause = str(error).strip().partition("\n")[0].partition(" Try ")[0].rstrip(". ")
        raise LightcfError(
            f"Cannot read {path} as {kind}: {cause}. Export it again, or pass {hint('format')}."
        ) from None


def _parquet_table(path: Path, options: ReadOptions, report: Report) -> Table:
    from pyarrow.parquet import ParquetFile

    def load(columns: list[int], start: int) -> Iterator[pa.RecordBatch]:
        with _reading(path, "Parquet", pa.ArrowException), ParquetFile(path) as file:
            yield from file.iter_batches(BATCH_ROWS, columns=[names[column] for column in columns])

    with _reading(path, "Parquet", pa.ArrowException), ParquetFile(path) as file:
        names = file.schema_arrow.names
        first = next(file.iter_batches(HEAD_ROWS), None)
    return Table("parquet", [] if first is None else head_of(first), load, names)


def _json_table(path: Path, options: ReadOptions, report: Report) -> Table:
    import duckdb

    connection = connect()
    pattern = glob.escape(str(path.absolute()))

    def as_text(names: list[str]) -> duckdb.DuckDBPyRelation:
        return connection.read_json(pattern, columns=dict.fromkeys(names, "VARCHAR"), hive_partitioning=False)

    def load(columns: list[int], start: int) -> Iterator[pa.RecordBatch]:
        with _reading(path, "JSON Lines", duckdb.Error):
            yield from as_table(as_text([names[column] for column in columns])).to_batches(BATCH_ROWS)

    with _reading(path, "JSON Lines", duckdb.Error):
        names = connection.read_json(pattern, maximum_depth=1, hive_partitioning=False).columns
        head = head_of(as_table(as_text(names).limit(HEAD_ROWS)))
    return Table("jsonl", head, load, names)


def _excel_table(path: Path, options: ReadOptions, report: Report) -> Table:
    import fastexcel

    with _reading(path, "a workbook", fastexcel.FastExcelError):
        book = fastexcel.read_excel(path.read_bytes())
        sheets, choice = book.sheet_names, str(1 if options.sheet is None else options.sheet)
        matches = named(sheets, choice) if isinstance(options.sheet, str) else []
        index = matches[0] if matches else int(choice) - 1 if choice.isdecimal() else -1
        if not 0 <= index < len(sheets):
            raise LightcfError(f"{path} has no sheet {choice!r}. Give {hint('sheet')} one of {sheets}.")
        cells = book.load_sheet(index, header_row=None, dtypes="string").to_arrow()
    if len(sheets) > 1:
        report.source += f", sheet {sheets[index]!r} of {len(sheets)} (choose with --sheet)"
    return loaded_table("excel", pa.Table.from_batches([cells]), has_names=False)
