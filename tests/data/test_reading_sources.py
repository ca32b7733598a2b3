"""Where logs live: several files, folders, archives, pipes, streams and databases."""

import io
import json
import os
import sqlite3
import sys
import threading
import zipfile
from compression import bz2, gzip, lzma, zstd
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lightcf.data import read, read_later
from lightcf.data.options import flag
from lightcf.errors import LightcfError
from lightcf.study.plan import Plan

# The last two rows are one purchase made twice.
LOG = pl.DataFrame(
    {
        "user": [10, 9, 200, 9, 10, 10],
        "item": ["b", "007", "a", "b", "007", "007"],
        "date": [f"2024-01-{day:02}" for day in (1, 2, 2, 3, 13, 13)],
        "quantity": [1, 2, 3, 4, 5, 5],
    }
)
WRITERS = {"csv": LOG.write_csv, "parquet": LOG.write_parquet, "jsonl": LOG.write_ndjson, "xlsx": LOG.write_excel}


def content(suffix):
    WRITERS[suffix](buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.fixture
def check(cli):
    """Asserts that Python and the command both read `LOG` from some files."""

    def reader(*sources, **options):
        data, clean = read(list(sources), **options), read(LOG)
        assert data.events.to_arrow() == clean.events.to_arrow()
        flags = [word for name, value in options.items() for word in (flag(name), value)]
        assert cli("inspect", *sources, *flags, "--json").json["fingerprint"] == data.fingerprint == clean.fingerprint
        return data

    return reader


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize(("packing", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd)])
def test_every_format_may_be_compressed(check, suffix, packing, module):
    Path(name := f"log.{suffix}.{packing}").write_bytes(module.compress(content(suffix)))
    check(name)


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_zip(check, suffix):
    with zipfile.ZipFile("log.zip", "w") as archive:
        for name in (f"data/log.{suffix}", "data/README.txt", f"__MACOSX/._log.{suffix}"):
            archive.writestr(name, content(suffix))
    check("log.zip")
    with zipfile.ZipFile("log.zip", "a") as archive:
        archive.writestr("items.csv", "item\n")
    with pytest.raises(LightcfError, match=r"items\.csv.*--table"):
        read("log.zip")
    check("log.zip", table="log")


@pytest.mark.parametrize("suffix", WRITERS)
def test_standard_input(cli, monkeypatch, suffix):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(content(suffix)))))
    summary = cli("inspect", "-", "--json").json
    assert (summary["fingerprint"], summary["report"]["source"]) == (read(LOG).fingerprint, "standard input")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_a_pipe(cli):
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=(content("csv"),), daemon=True).start()
    assert cli("inspect", "pipe", "--json").json["fingerprint"] == read(LOG).fingerprint


def test_overlapping_exports_are_one_log(check):
    LOG[:3].with_columns(pl.col("user").cast(float)).write_csv("a.csv")
    LOG[1:].write_parquet("b.parquet")
    LOG[3:].rename({"user": "customer_id"}).reverse().write_ndjson("c.jsonl")
    LOG[:0].write_csv("d.csv")
    assert check("c.jsonl", "a.csv", "b.parquet", "d.csv").report.dropped == {
        "rows that another of the files also holds": 5
    }
    check("[a-d].*")
    with pytest.raises(LightcfError, match="No file matches"):
        read("e*.csv")


def test_files_settle_each_others_spelling(check):
    typed = LOG.with_columns(pl.col("date").str.to_date().dt.strftime("%d/%m/%Y"))
    typed[:3].write_csv("a.csv")
    typed[3:].write_csv("b.csv")
    check("a.csv", "b.csv")
    Path("a.csv").write_text("user;item;qty\nu;a;1.200\n")
    Path("b.csv").write_text("user;item;qty\nu;b;2,5\n")
    assert read("?.csv").matrix.data.tolist() == [1200, 2.5]


@pytest.mark.parametrize(("other", "message"), [("rating", "ratings and some amounts"), ("event", "has none")])
def test_files_of_different_kinds_are_not_joined(other, message):
    with pytest.raises(LightcfError, match=message):
        read([LOG, LOG.rename({"quantity": other})])


@pytest.mark.parametrize("keys", [["date"], ["item", "user"]])
def test_partitioned_parquet(check, keys):
    pq.write_to_dataset(LOG.to_arrow(), "log", partition_cols=keys)
    Path("log/_SUCCESS").touch()
    Path("log/_temporary").mkdir()
    LOG.write_parquet("log/_temporary/part.parquet")
    check("log")
    check(f"log/{keys[0]}=*/**/*.parquet")


def test_the_parts_of_a_folder_do_not_overlap(check):
    Path("log").mkdir()
    LOG[:5].write_parquet("log/0.parquet")
    LOG[5:].write_parquet("log/1.parquet")
    data = check("log")
    assert read_later("log", data, "train").fingerprint == data.fingerprint


@pytest.mark.parametrize(
    "source",
    [
        lambda: LOG.lazy(),
        lambda: duckdb.connect().from_arrow(LOG.to_arrow()),
        lambda: LOG.to_arrow().to_reader(2),
        lambda: [LOG[:4], LOG[2:].to_pandas()],
    ],
)
def test_lazy_tables_and_streams(source):
    assert read(source()).fingerprint == read(LOG).fingerprint


@pytest.mark.parametrize("connect", [sqlite3.connect, duckdb.connect])
def test_databases(check, connect):
    def run(*statements):
        with closing(connect("it's #1.db")) as connection:
            for statement in statements:
                connection.execute(statement)
            connection.commit()

    rows = ", ".join(map(str, LOG.rows()))
    run('CREATE TABLE "my ""log""" (user INT, item TEXT, date TEXT, quantity INT)')
    run(f'INSERT INTO "my ""log""" VALUES {rows}')
    check("it's #1.db")
    run("CREATE TABLE others (id INT)")
    before = Path("it's #1.db").read_bytes()
    with pytest.raises(LightcfError, match=r"others.*--table"):
        read("it's #1.db")
    data = check("it's #1.db", table='my "log"')
    assert read_later("it's #1.db", data, "train").fingerprint == data.fingerprint
    data = check("it's #1.db", query='SELECT * FROM "my ""log""" WHERE user != 31337;')
    assert "31337" not in json.dumps(data.report.stored())
    with pytest.raises(LightcfError, match="read with a query"):
        read_later("it's #1.db", data, "train")
    for mistake in ("DROP TABLE others", "SELECT * FROM absent"):
        with pytest.raises(LightcfError, match="--query"):
            read("it's #1.db", query=mistake)
    assert Path("it's #1.db").read_bytes() == before


def test_a_query_needs_a_database():
    with pytest.raises(LightcfError, match="is neither"):
        read(LOG, query="SELECT 1")


@pytest.mark.parametrize("extras", [lambda row: {f"key{row}": 1}, lambda row: dict.fromkeys(map(str, range(252)), 1)])
def test_json_with_rare_or_many_keys(check, extras):
    rows = (json.dumps(row | extras(number)) for number, row in enumerate(LOG.to_dicts()))
    Path("log.jsonl").write_text("\n".join(rows))
    check("log.jsonl")


def test_zoned_and_nested_columns_need_no_zone_database(check):
    zoned = pa.array([datetime(2024, 1, 1, tzinfo=UTC)] * 6).cast(pa.timestamp("ns", "Not/Installed"))
    nested = pa.StructArray.from_arrays([zoned], ["at"])
    table = LOG.to_arrow().append_column("seen", zoned).append_column("event", nested)
    pq.write_table(table, "log.parquet")
    assert check("log.parquet").report.unused == ["seen", "event"]
    assert set(read(table, time="seen").times) == {1704067200}
    with pytest.raises(LightcfError, match=r"(?s)no column 'x'.*2024-01-01 00:00:00"):
        read(table, user="x")


def test_a_study_file_may_list_its_data():
    Path("study").mkdir()
    LOG.write_csv("study/a.csv")
    Path("study/plan.toml").write_text('data = ["a.csv", "*.csv"]\nmodels = ["popularity"]\n')
    plan = Plan.of("study/plan.toml")
    assert (read(plan.data).fingerprint, plan.data_name) == (read(LOG).fingerprint, "a.csv, *.csv")
