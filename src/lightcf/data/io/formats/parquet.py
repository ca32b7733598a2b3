"""Parquet files, with the columns that Hive-style folders such as `day=2024-01-31` add."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from lightcf.data.ids import repeated_text
from lightcf.data.io.formats.files import File
from lightcf.data.io.formats.table import BATCH_ROWS, HEAD_ROWS, Table, head_of, reading
from lightcf.data.options import ReadOptions
from lightcf.data.report import Report

NULL_PARTITIONS = "__HIVE_DEFAULT_PARTITION__", "NULL"


def parquet_table(file: File, options: ReadOptions, report: Report) -> Table:
    from pyarrow.parquet import ParquetFile

    with reading(f"{file.name} as Parquet"), ParquetFile(file.path) as parquet:
        stored = parquet.schema_arrow.names
        first = next(parquet.iter_batches(HEAD_ROWS), None)
    partition = {name: value for name, value in _partition(Path(file.name)).items() if name not in stored}
    names = [*stored, *partition]

    def columns_of(batch: pa.RecordBatch, wanted: list[str]) -> list[pa.Array]:
        return [repeated_text(partition[name], len(batch)) if name in partition else batch[name] for name in wanted]

    def load(columns: list[int], start: int) -> Iterator[list[pa.Array]]:
        wanted = [names[column] for column in columns]
        with reading(f"{file.name} as Parquet"), ParquetFile(file.path) as parquet:
            for batch in parquet.iter_batches(BATCH_ROWS, columns=[name for name in wanted if name in stored]):
                yield columns_of(batch, wanted)

    head = [] if first is None else head_of([*first.columns, *columns_of(first, list(partition))])
    return Table(file.name, "parquet", head, load, names)


def _partition(path: Path) -> dict[str, str | None]:
    """The values stay text, so `item=007` keeps its zeros."""
    folders = takewhile(lambda name: "=" in name, reversed(path.absolute().parent.parts))
    cells = (folder.split("=", 1) for folder in reversed(list(folders)))
    return {unquote(name): None if value in NULL_PARTITIONS else unquote(value) for name, value in cells}
