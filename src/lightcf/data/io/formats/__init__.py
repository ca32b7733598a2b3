"""Opening files, databases and data frames as tables. A module for each format."""

import re
from collections.abc import Callable

from lightcf.data.io.formats.databases import duckdb_table, json_table, sqlite_table
from lightcf.data.io.formats.delimited import text_table
from lightcf.data.io.formats.files import File
from lightcf.data.io.formats.lines import lines_table
from lightcf.data.io.formats.parquet import parquet_table
from lightcf.data.io.formats.table import Table
from lightcf.data.io.formats.workbooks import workbook_table
from lightcf.data.options import ReadOptions
from lightcf.data.report import Report
from lightcf.errors import LightcfError

READERS: dict[str | None, Callable[[File, ReadOptions, Report], Table]] = {
    "lines": lines_table,
    "parquet": parquet_table,
    "jsonl": json_table,
    "excel": workbook_table,
    "sqlite": sqlite_table,
    "duckdb": duckdb_table,
}
SUFFIXES = {
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "excel"),
    **dict.fromkeys([".pkl", ".pickle"], "pickle"),
    **dict.fromkeys([".sqlite", ".sqlite3"], "sqlite"),
    ".duckdb": "duckdb",
}
# How a file starts, for pipes and for suffixes such as `.db`.
SIGNATURES = {
    rb"SQLite format 3\0": "sqlite",
    rb"(?s).{8}DUCK..\0\0": "duckdb",
    rb"PAR1\x15": "parquet",
    rb'\s*(\[\s*)?\{\s*"': "jsonl",
}
UNREAD_SUFFIXES = (".tar", ".tgz", ".7z", ".rar", ".npz", ".npy", ".feather", ".safetensors")


def file_format(file: File, options: ReadOptions) -> str | None:
    """The format that is given, or that the suffix or the first bytes show. None for delimited text and lines."""
    if file.suffix in UNREAD_SUFFIXES and not options.format:
        raise LightcfError(
            f"{file.suffix} files such as {file.name} are not read. Unpack it, or export CSV or Parquet."
        )
    signed = (name for signature, name in SIGNATURES.items() if re.match(signature, file.start()))
    return options.format or SUFFIXES.get(file.suffix) or next(signed, None)


def file_table(file: File, options: ReadOptions, report: Report) -> Table:
    """Open a file in any format but a pickle."""
    if not file.start():
        return Table(file.name, "", [], lambda columns, start: [])
    return READERS.get(file_format(file, options), text_table)(file, options, report)
