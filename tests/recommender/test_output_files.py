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
        write_tables(tables(), name, overwrite=True)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {name: "old"}


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.jsonl"])
def test_a_table_replaces_only_its_own_kind(name):
    titled = table(["a"]).append_column("title", [["A"]])
    assert [write_tables(each, name) for each in (table([]), titled, table(["b", "c"]))] == [0, 1, 2]
    log = pa.table({"user": ["u"], "item": ["a"]})
    for content in (Path(name).read_bytes(), b"\xff\x00 notes", b"[1]\n"):
        Path(name).write_bytes(content)
        with pytest.raises(LightcfError, match="overwrite=True"):
            write_tables(log, name)
        assert Path(name).read_bytes() == content
    assert write_tables(log, name, overwrite=True) == 1


def test_commands_keep_other_files_unless_told(shop, cli):
    log, recommend = Path("train.csv").read_bytes(), ("recommend", "shop.safetensors", "--all", "--out")
    assert "--overwrite" in cli(*recommend, "train.csv").stderr
    assert "--overwrite" in cli("recommend", "unread.safetensors", "--all", "--out", "train.csv").stderr
    assert Path("train.csv").read_bytes() == log
    export = "export", "shop.safetensors", "--out", "out.parquet"
    commands = [(*recommend, "out.parquet")] * 2 + [export, (*export, "--overwrite"), export, (*export, "--users")]
    assert [cli(*command).status for command in commands] == [0, 0, 2, 0, 0, 2]
    assert cli(*recommend, "train.csv", "--overwrite").status == 0
    assert read_csv("train.csv")[0] == ["user", "item", "score", "rank", "fallback"]
