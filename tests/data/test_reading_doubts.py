"""Columns and lines that are not what their names or places suggest."""

from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pytest

import lightcf
from lightcf.data import ReadOptions, read, read_ids, read_later
from lightcf.errors import LightcfError

NEW_YEAR = datetime(2024, 1, 1, tzinfo=UTC).timestamp()


def save(lines, name="log.csv"):
    Path(name).write_text(lines.replace(" / ", "\n") + "\n")
    return name


def log(name, *cells):
    return save(" / ".join([f"user,item,{name}", *(f"u,{item},{cell}" for item, cell in enumerate(cells))]))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("units", ["kg", "pcs"]),
        ("units", ["", ""]),
        ("strength", ["500mg", "20mg"]),
        ("frequency", ["weekly", "NULL"]),
        ("created", ["true", "false"]),
        ("event", ["", ""]),
        ("event_type", ["NULL", "\\N"]),
    ],
)
def test_a_column_that_belies_its_name_is_unused(name, cells):
    data = read(log(name, *cells))
    assert (data.matrix.data.tolist(), data.events.details, data.report.unused) == ([1, 1], {}, [name])


def test_units_that_are_numbers_are_amounts():
    assert read(log("units", 2, "n/a", 3)).matrix.data.tolist() == [2, 3]


def test_null_is_no_event_type():
    data = read(log("event_type", "view", "NULL", "purchase"))
    assert (data.matrix.data.tolist(), data.report.dropped) == ([1, 10], {"rows with no event type": 1})
    assert read("log.csv", event_weights={"NULL": 2}).matrix.data.tolist() == [1, 2, 10]
    assert not len(read_later(log("event_type", "NULL"), data, "train"))


@pytest.mark.parametrize("fraction", ["123000000", "007000000", "999000000", "123456000", "123456999"])
def test_an_instant_is_the_same_in_every_unit(fraction):
    nanoseconds = int(f"1704067200{fraction}")
    cells = [nanoseconds, nanoseconds // 1000, f"1704067200.{fraction[:6]}", f"2024-01-01 00:00:00.{fraction}"]
    cells += [nanoseconds // 10**6] * fraction.endswith("000000")
    times = [read(log("timestamp", cell, "")).events.times[0] for cell in cells]
    for kind in (pa.int64(), pa.uint64(), pa.timestamp("ns")):
        times.append(
            read(pa.table({"user": ["u"], "item": ["a"], "ts": pa.array([nanoseconds], kind)})).events.times[0]
        )
    assert set(times) == {float(f"1704067200.{fraction[:6]}")}


def test_exports_in_milliseconds_and_nanoseconds_overlap():
    rows = [f"u,a,{1704067200000 + step}" for step in range(1000)]
    files = [save(" / ".join(["user,item,ts", *(row + end for row in rows)]), f"{end}x.csv") for end in ("", "000000")]
    assert len(read(files).events) == 1000


@pytest.mark.parametrize(("cell", "pattern"), [(202401, "%Y%m"), (240101, "%y%m%d")])
def test_short_dates_get_a_note_whose_remedy_works(cell, pattern):
    assert f"--time-format {pattern} " in read(log("date", cell)).report.remarks[0]
    data = read("log.csv", time_format=pattern)
    assert (data.events.times.tolist(), data.report.remarks) == ([NEW_YEAR], [])


@pytest.mark.parametrize("start", [1704067200, 1704067200000, 881250949])
def test_times_in_the_second_column_are_not_taken_for_items(start):
    save(f"1\t{start}\t5 / 2\t{start + 100}\t6 / 1\t{start + 200}\t6")
    with pytest.raises(LightcfError, match="--item-col 3"):
        read("log.csv")
    data = read("log.csv", user=1, item=3)
    assert (list(data.items), data.events.times.min()) == (["5", "6"], start if start < 1e10 else start / 1000)


@pytest.mark.parametrize("items", [["1400032717", "1573229326", "1558743669"], ["1704067200"] * 2 + ["1704067300"]])
def test_isbns_and_long_ids_that_repeat_are_items(items):
    assert {*read(save(" / ".join(f"{user}\t{item}\t5" for user, item in enumerate(items)))).items} == {*items}


@pytest.mark.parametrize("guest", ["guest", "-1", "0"])
def test_guests_do_not_get_in_by_small_updates(guest):
    model = lightcf.fit(save("user,item,ts / ann,a,1 / bob,b,2"), "popularity")
    for night in range(3, 10):
        rows = [f"{guest},{item},{night}" for item in "abcd"]
        model = lightcf.update(model, save(" / ".join(["user,item,ts", f"ann,b,{night}", *rows])))
    assert (list(model.data.users), len(model.data.events)) == (["ann", "bob"], 9)
    assert guest in read_later("log.csv", model.data, "train", guests="none").users


def test_later_data_keeps_placeholders_that_are_users():
    data = read(save("user,item / 1,a / NA,b"))
    assert list(read_later(save("user,item / 0,a / NA,a"), data, "train").users) == ["0", "NA"]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("Out of stock / item_id / 1 / 2", "12"),
        ("Exported,2024-01-01 / Rows,2 /  / name,item_id / tea,1 / jam,2", "12"),
        ("Product,all / item_id / 1 / 2", "12"),
        ("sep=; / item_id;name / 1;tea / 2;jam", "12"),
        ("sep=, / 1 / 2", "12"),
        ("1 / item_id / 2", ["1", "item_id", "2"]),
    ],
)
def test_a_list_starts_below_its_preamble(lines, expected):
    known = read({"user": ["u", "u"], "item": ["1", "2"]}).items
    assert read_ids(save(lines)) == read_ids("log.csv", "item", known) == list(expected)


def test_every_option_is_documented():
    assert [option.name for option in fields(ReadOptions) if f" {option.name}: " not in ReadOptions.__doc__] == []


@pytest.mark.parametrize("scores", [[6, 8, 10], [3, 5]])
def test_scores_with_no_dislike_need_no_option(scores):
    assert read(log("score", *scores)).matrix.data.tolist() == scores


def test_an_update_keeps_the_spellings_that_an_earlier_one_was_given(cli):
    header = "user;item;quantity;date / "
    lightcf.fit(save(header + "u;a;1;2023-01-01"), "popularity", out="0")
    given = "--decimal", ",", "--time-format", "%d/%m/%Y"
    assert cli("update", "0", save(header + "u;b;1,500;02/03/2023"), *given, "--out", "1").status == 0
    assert cli("update", "1", save(header + "u;c;1.200;01/02/2024"), "--out", "2").status == 0
    data = lightcf.load("2").data
    assert (data.matrix.data.tolist(), data.events.times[-1]) == ([1, 1.5, 1200], NEW_YEAR + 31 * 86400)
