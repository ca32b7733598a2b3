"""What is read with SQL: a table or query in a SQLite or DuckDB file, which is never written to, and JSON."""

import glob
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from lightcf.data.arrays import as_table, cells_array
from lightcf.data.io.formats.files import File
from lightcf.data.io.formats.table import BATCH_ROWS, HEAD_ROWS, NESTED, Table, UnchosenTable, head_of, reading
from lightcf.data.io.names import named
from lightcf.data.options import ReadOptions, hint
from lightcf.data.report import Report
from lightcf.errors import LightcfError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

type Run = Callable[[str], tuple[list[str], Iterable[list[pa.Array]]]]  # a query's column names and batches

REMEDY = f"Check the file, that no program is writing to it, and {hint('table')} or {hint('query')}."


def connect(database: str | None = None) -> DuckDBPyConnection:
    """DuckDB with no extension to download. A `database` is opened read-only, and may not reach other files."""
    import duckdb

    config: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    config["enable_external_access"] = database is None
    connection = duckdb.connect(database or ":memory:", read_only=database is not None, config=config)
    return connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")


def json_table(file: File, options: ReadOptions, report: Report) -> Table:
    import duckdb

    connection, pattern = file.scratch.enter_context(connect()), glob.escape(str(file.path.absolute()))
    what = f"{file.name} as JSON Lines"

    def as_text(names: list[str]) -> duckdb.DuckDBPyRelation:
        return connection.read_json(pattern, columns=dict.fromkeys(names, "VARCHAR"), hive_partitioning=False)

    def load(columns: list[int], start: int) -> Iterator[list[pa.Array]]:
        with reading(what, duckdb.Error):
            for batch in as_text([names[column] for column in columns]).to_arrow_reader(BATCH_ROWS):
                yield batch.columns

    def present(columns: list[int]) -> list[np.ndarray]:
        tests = ", ".join(f"coalesce(list_contains(keys, ?), false) AS has_{column}" for column in columns)
        query = f"SELECT {tests} FROM (SELECT json_keys(json) AS keys FROM read_json_objects(?))"
        with reading(what, duckdb.Error):
            found = connection.execute(query, [*(names[column] for column in columns), pattern])
            return list(found.fetchnumpy().values())

    with reading(what, duckdb.Error):
        # By default DuckDB looks at a sample only, and takes objects with rare keys or with many for maps.
        names = connection.read_json(
            pattern,
            maximum_depth=1,
            sample_size=-1,
            field_appearance_threshold=0.0,
            map_inference_threshold=-1,
            hive_partitioning=False,
        ).columns
        head = head_of(as_table(as_text(names).limit(HEAD_ROWS)).columns)
    head = [[NESTED if cell.startswith(('{"', "[")) else cell for cell in row] for row in head]
    return Table(file.name, "jsonl", head, load, names, present=present)


def sqlite_table(file: File, options: ReadOptions, report: Report) -> Table:
    import sqlite3

    def run(query: str) -> tuple[list[str], Iterator[list[pa.Array]]]:
        cursor = connection.execute(query)
        pieces = iter(lambda: cursor.fetchmany(BATCH_ROWS), [])
        names = [column[0] for column in cursor.description]
        return names, ([cells_array(cells) for cells in zip(*rows, strict=True)] for rows in pieces)

    with reading(f"{file.name} as SQLite", sqlite3.Error, remedy=REMEDY):
        address = f"{file.path.absolute().as_uri()}?mode=ro"
        connection = file.scratch.enter_context(closing(sqlite3.connect(address, uri=True)))
        listing = "SELECT 'main', name, type = 'view' FROM sqlite_schema WHERE type IN ('table', 'view')"
        tables = connection.execute(f"{listing} AND name NOT GLOB 'sqlite_*'").fetchall()
    return _queried(file, "sqlite", _query(file, tables, options, report), run, sqlite3.Error)


def duckdb_table(file: File, options: ReadOptions, report: Report) -> Table:
    import duckdb

    def run(query: str) -> tuple[list[str], Iterator[list[pa.Array]]]:
        stream = connection.sql(query).to_arrow_reader(BATCH_ROWS)
        return stream.schema.names, (batch.columns for batch in stream)

    with reading(f"{file.name} as DuckDB", duckdb.Error, remedy=REMEDY):
        connection = file.scratch.enter_context(connect(str(file.path.absolute())))
        listing = "SELECT table_schema, table_name, table_type = 'VIEW' FROM information_schema.tables ORDER BY ALL"
        tables = connection.execute(listing).fetchall()
    return _queried(file, "duckdb", _query(file, tables, options, report), run, duckdb.Error)


def _query(file: File, tables: list[tuple[str, str, bool]], options: ReadOptions, report: Report) -> str:
    """The query for what the options choose among the `tables`, which are each a schema, a name and if it is a view."""
    if options.query is not None:
        report.conventions["has_query"] = True  # its text is not kept, for it may name users
        return options.query.strip().rstrip(";")
    choice = None if file.is_member else options.table
    if choice is None and report.conventions.get("has_query"):
        raise LightcfError(f"The training data was read with a query. Pass {hint('query')} or {hint('table')} again.")
    names = [name if schema == "main" else f"{schema}.{name}" for schema, name, _ in tables]
    chosen = named(names, choice or report.conventions.get("table", ""))
    if not chosen and choice is None:
        chosen = [row for row, (*_, is_view) in enumerate(tables) if not is_view or len(tables) == 1]
    if len(chosen) != 1:
        raise UnchosenTable(
            f"{file.name} has {f'no table {choice!r}. It has ' if choice else ''}"
            f"{f'the tables {names}' if names else 'no tables'}. Choose with {hint('table')} or {hint('query')}.",
            names,
        )
    report.conventions["table"] = names[chosen[0]]
    return f"SELECT * FROM {'.'.join(map(_quoted, tables[chosen[0]][:2]))}"


def _queried(file: File, format: str, query: str, run: Run, errors: type[Exception]) -> Table:
    def load(columns: list[int], start: int) -> Iterator[list[pa.Array]]:
        with reading(file.name, errors, remedy=REMEDY):
            yield from run(f"SELECT {', '.join(_quoted(names[column]) for column in columns)} FROM ({query}\n)")[1]

    with reading(file.name, errors, remedy=REMEDY):
        names, first = run(f"SELECT * FROM ({query}\n) LIMIT {HEAD_ROWS}")
        head = [row for columns in first for row in head_of(columns)]
    return Table(file.name, format, head, load, names)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
