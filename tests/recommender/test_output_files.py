import csv
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lightcf import LightcfError, write_tables

FORMULAS = ["=1+1", "@SUM(A1)", "+1+1", "-2+3", " =1", "\t1", "\r1", "-1\n+x"]
HARMLESS = ["007", "-5", "+1.5", "a=b", 'a,"b"\nc', "é😀"]


def table(ids):
    return pa.table({"item": pa.array(ids, pa.large_string()), "score": pa.array([-0.5] * len(ids), pa.float32())})


def read_csv(name):
    with Path(name).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_csv_disarms_formulas_and_says_so(caplog):
    write_tables([table(FORMULAS), table(HARMLESS)], "out.csv")
    cells = [f"'{text}" for text in FORMULAS] + HARMLESS
    assert read_csv("out.csv") == [["item", "score"], *([cell, "-0.5"] for cell in cells)]
    assert f"apostrophe: {len(FORMULAS)}." in caplog.text


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.parquet", lambda name: pq.read_table(name).to_pylist()),
        ("out.JSONL", lambda name: list(map(json.loads, Path(name).read_bytes().splitlines()))),
    ],
)
def test_other_formats_are_exact(name, read):
    assert write_tables(map(table, [FORMULAS, [], HARMLESS]), name) == len(FORMULAS + HARMLESS)
    assert read(name) == table(FORMULAS + HARMLESS).to_pylist()


def test_no_rows_still_give_a_header():
    assert write_tables(table([]), "out.csv") == 0
    assert read_csv("out.csv") == [["item", "score"]]


def test_an_unknown_ending_is_refused():
    with pytest.raises(LightcfError, match=r"\.parquet"):
        write_tables(table(HARMLESS), "out.xlsx")


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.jsonl"])
def test_a_failure_half_way_keeps_the_old_file(name):
    def tables():
        yield table(HARMLESS)
        raise MemoryError

    Path(name).write_text("old")
    with pytest.raises(MemoryError):
        write_tables(tables(), name)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {name: "old"}
