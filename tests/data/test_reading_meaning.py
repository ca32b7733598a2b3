"""Cells that are easily misread, through Python and through the command."""

import json
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import lightcf
from lightcf.data import read, read_ids, read_later
from lightcf.data.options import flag
from lightcf.errors import LightcfError


def save(content, name="log.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def column(name, cells, separator=","):
    """A log of one user, with an item for each cell."""
    rows = [("user", "item", name), *(("u", item, cell) for item, cell in enumerate(cells))]
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def seconds(*moment):
    return datetime(*moment, tzinfo=UTC).timestamp()


def pairs(data):
    table = data.to_arrow()
    return set(zip(table["user"].to_pylist(), table["item"].to_pylist(), strict=True))


def flags(options):
    return [word for name, value in options.items() for word in (flag(name), value)]


@pytest.fixture
def both(cli):
    """Reads a log in Python, having checked that the command reads the same."""

    def reader(content, **options):
        data = read(save(content), **options)
        assert cli("inspect", "log.csv", "--json", *flags(options)).json == json.loads(json.dumps(data.summary()))
        return data

    return reader


@pytest.fixture
def refused(cli):
    """The message with which both Python and the command refuse a log."""

    def message(content):
        with pytest.raises(LightcfError) as error:
            read(save(content))
        assert cli("inspect", "log.csv")[::2] == (2, f"Error: {error.value}\n")
        return str(error.value)

    return message


DAY = seconds(2024, 1, 1)
USUAL = [int(DAY), int(DAY) + 60]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([*USUAL, int(DAY) * 1000], [*USUAL, DAY]),
        ([*USUAL, int(DAY) * 10**9], [*USUAL, DAY]),
        ([time * 1000 for time in USUAL] + [int(DAY)], [*USUAL, DAY]),
        *(([*USUAL, never], [*USUAL, np.nan]) for never in (253402300799, 253402214400000, 9999999999, 2**32, 0, -1)),
        ([*USUAL, "9999-12-31 23:59:59"], [*USUAL, np.nan]),
        *((["2024-01-01", never], [DAY, np.nan]) for never in ("9999-12-31", "2099-12-31", "0001-01-01", "0000-00-00")),
        (["2024-01-01", int(DAY) * 1000], [DAY, DAY]),
        ([45292, 45293, 2958465], [DAY, DAY + 86400, np.nan]),
        ([20240101, 20240229, 99991231, ""], [DAY, seconds(2024, 2, 29), np.nan, np.nan]),
        ([20240101.0], [DAY]),
        ([20240101100030], [DAY + 36030]),
        ([202401011000], [DAY + 36000]),
        ([1, 2, 20240101], [1, 2, 20240101]),
        (["2024-07-01 10:00 BST", "2024-01-01 10:00 GMT"], [seconds(2024, 7, 1, 9), DAY + 36000]),
        (["2024-07-01 10:00:00 bst"], [seconds(2024, 7, 1, 9)]),
        (["2024-01-01 15:06:16 -0400"], [seconds(2024, 1, 1, 19, 6, 16)]),
        (["2024-01-01 10:00:00.5 +05:30", "2024-01-01T10:00Z"], [DAY + 16200.5, DAY + 36000]),
        (["13/01/2024 10:00 PM EST"], [seconds(2024, 1, 14, 3)]),
        (["2024-01-01 10:00 UTC+2", "2024-01-01 10:00:00 +0100 CET"], [DAY + 28800, DAY + 32400]),
        (["2024-07-01 10:00:00 Europe/London"], [seconds(2024, 7, 1, 9)]),
        (["Mon Jan 01 10:00:00 +0100 2024"], [DAY + 32400]),
    ],
)
def test_times(both, cells, expected):
    data = both(column("date", cells))
    np.testing.assert_equal(data.times, expected)
    has_stray = any(
        np.isnan(time) and cell not in ("", "0000-00-00") for cell, time in zip(cells, expected, strict=True)
    )
    assert any("cannot be real" in note for note in data.report.notes()) == has_stray


def test_day_numbers_with_a_clock_need_no_date_column(both):
    assert both(column("timestamp", [45292.5, 45293])).times.tolist() == [DAY + 43200, DAY + 86400]
    assert both(column("timestamp", [45292, 45293])).times.tolist() == [45292, 45293]


def test_typed_times():
    log = {"user": ["u", "u"], "item": ["a", "b"]}
    np.testing.assert_equal(read(log | {"date": [20240101, None]}).times, [DAY, np.nan])
    np.testing.assert_equal(read(log | {"date": [datetime(2024, 1, 1), datetime.max]}).times, [DAY, np.nan])


def test_an_ambiguous_zone_is_named(both, refused):
    log = column("time", ["2024-01-01 10:00 IST"])
    assert "IST, which is ambiguous" in refused(log)
    assert both(log, utc_offset="+05:30").times.tolist() == [DAY + 16200]


def test_a_time_format_leaves_zones_right(both):
    log = column("time", ["01/07/2024 10:00 BST"])
    assert both(log, time_format="%d/%m/%Y %H:%M %Z").times.tolist() == [seconds(2024, 7, 1, 9)]


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["1.200", "2,5"], ";", [1200, 2.5]),
        (["1.200", "2.5"], ";", [1.2, 2.5]),
        (["1.200", "3"], ",", [1.2, 3]),
        (["4.000", "3.500"], "\t", [4, 3.5]),
    ],
)
def test_decimal_marks(both, cells, separator, expected):
    np.testing.assert_allclose(both(column("quantity", cells, separator)).matrix.data, expected)


@pytest.mark.parametrize("separator", [";", "\t"])
def test_what_could_be_thousands_is_asked(both, refused, separator):
    log = column("quantity", ["1.200", "3"], separator)
    assert "could be 1.2 or 1200" in refused(log)
    assert both(log, decimal=",").matrix.data.tolist() == [1200, 3]


@pytest.mark.parametrize(
    ("written", "ids"),
    [
        (["caf\xe9", "cafe\u0301", "caf\xe9\xa0", "\u200bcaf\xe9"], ["caf\xe9"]),
        (["12347.0", "9.0", "-3.0"], ["9", "-3", "12347"]),
        (["7.0", "nan"], ["7", "nan"]),
        (["7.0", "7"], ["7", "7.0"]),
        (["1.0", "1.5"], ["1.0", "1.5"]),
    ],
)
def test_ids(both, written, ids):
    data = both("user,item\n" + "".join(f"{name},{name}\n" for name in written))
    assert list(data.users) == list(data.items) == ids


def shop(guest, rows=62):
    return (
        "user,item\n"
        + "".join(f"{guest},{n}\n" for n in range(rows))
        + "".join(f"{n % 9 + 1},{n}\n" for n in range(38))
    )


@pytest.mark.parametrize("guest", ["NA", "0", "-1", "guest", "Anonymous", "00000000-0000-0000-0000-000000000000"])
def test_a_guest_is_no_user(both, guest):
    data = both(shop(guest))
    assert (len(data.users), list(data.report.dropped.values())) == (9, [62])
    assert list(read_later(save(f"user,item\n{guest},1\n1,1\n"), data, "train").users) == ["1"]
    assert guest in both(shop(guest), guests="none").users


@pytest.mark.parametrize(("user", "rows"), [("0", 20), ("NA", 4), ("bob", 62)])
def test_a_user_with_an_odd_id_stays_one(both, user, rows):
    data = both(shop(user, rows))
    assert user in data.users
    assert user in read_later(save(shop(user, 200)), data, "train").users
    assert data.report.stored()["conventions"] == {}


@pytest.mark.parametrize(
    ("role", "name", "cell"),
    [
        *(("weight", name, 3) for name in ("purchase_count", "cnt", "units", "num_plays")),
        ("time", "t_dat", "2024-01-01"),
        *(("event", name, "view") for name in ("event", "event_type", "Action", "behaviour", "type")),
        *(("basket", name, "A1") for name in ("InvoiceNo", "order_id", "session_id")),
    ],
)
def test_usual_names(both, role, name, cell):
    assert both(column(name, [cell])).report.columns[role] == name


def test_unused_columns_are_listed(both, cli):
    data = both("user,item,Action,type,order_id,invoice,quantity,cnt\nu,a,1,TV,7,8,1,1\nu,b,0,Film,7,8,2,2\n")
    assert data.report.unused == ["Action", "type", "invoice", "cnt"]
    assert "Unused columns: Action, type, invoice, cnt." in cli("inspect", "log.csv").stderr


def test_a_session_is_the_user_if_there_is_no_other(both):
    assert both("session_id,item\ns,a\n").report.columns == {"user": "session_id", "item": "item"}


def test_events_read_back_from_their_table(both):
    events = both("user,item,time,event,qty,order_id\nu,a,,view,,\nu,a,1704067200,buy,2,007\nv,b,,cart,1,\n").events
    np.testing.assert_equal(events.weights, [np.nan, 2, 1])
    np.testing.assert_equal(read(events.to_arrow()).events.to_arrow().to_pydict(), events.to_arrow().to_pydict())


def test_sequence_lines(both):
    assert pairs(both("1:1 2 3\n2:3 4 5\n")) == {("1", item) for item in "123"} | {("2", item) for item in "345"}
    assert pairs(both("1:4\n2:6\n")) == {("1", "4"), ("2", "6")}
    assert pairs(both("u:1 5\nu:2 6\n")) == {("u:1", "5"), ("u:2", "6")}


@pytest.mark.parametrize(("separator", "time"), [(",", "2024-01-01"), ("\t", 20240101), ("\t", int(DAY))])
def test_the_suggested_columns_work(both, refused, separator, time):
    log = f"1,{time},501\n2,{time},502\n".replace(",", separator)
    message = refused(log)
    assert "--user-col 1" in message and "--item-col 3" in message
    data = both(log, user=1, item=3)
    assert (pairs(data), data.times.tolist()) == ({("1", "501"), ("2", "502")}, [DAY, DAY])


def test_nameless_event_types(both):
    assert pairs(both("1\t5\tbuy\n1\t6\tdislike\n")) == {("1", "5")}


@pytest.mark.parametrize(
    "titles",
    [
        "item,title\n1,Damaged\n1,Mug\n2,Pen\n1,Mug\n",
        "anime_ids,name,type\n1,Mug,Movie\n2,Pen,TV\n",
        "thing_ids,kind,name\n1,Movie,Mug\n2,TV,Pen\n",
        "1,Mug,Movie\n2,Pen,Book\n",
    ],
)
def test_titles(both, titles):
    assert both("user,item\nu,1\nu,2\n", titles=save(titles, "titles.csv")).titles.to_pylist() == ["Mug", "Pen"]


@pytest.mark.parametrize(
    ("users", "listed", "erased"),
    [
        (["bob", "bob,"], "bob,\n", {"bob,"}),
        (["bob", "customer"], "customer\nbob\n", {"bob", "customer"}),
        (["bob"], "customer\nbob\n", {"bob"}),
        (["bob", "ann"], "bob,,\nann,,\n", {"bob", "ann"}),
        (["caf\xe9"], "cafe\u0301\xa0\n", {"caf\xe9"}),
        (["bob"], "bob,\n", "several columns"),
        (["bob", "id"], "id\nbob\n", "could be a header"),
    ],
)
def test_lists_name_the_ids_that_are_meant(cli, users, listed, erased):
    model = lightcf.fit({"user": ["zoe", *users], "item": ["a"] * (len(users) + 1)}, "popularity", out="old")
    outcome = cli("update", "old", "--remove-users", save(listed), "--out", "new")
    if isinstance(erased, str):
        assert (outcome.status, erased in outcome.stderr) == (2, True)
    else:
        assert {*model.data.users} - {*lightcf.load("new").data.users} == erased
        assert set(read_ids("log.csv", "user", model.data.users)) == erased


def test_a_list_alone_loses_no_id():
    assert read_ids(save("customer\nbob,\n"), "user") == ["customer", "bob,"]


@pytest.mark.parametrize(
    ("first", "options", "later", "field", "expected"),
    [
        (column("date", ["13/01/2024"]), {}, column("date", ["01/02/2024"]), "time", seconds(2024, 2, 1)),
        (column("date", ["01/13/2024"]), {}, column("date", ["01/02/2024"]), "time", seconds(2024, 1, 2)),
        (column("date", ["13/01/2024"]), {}, column("date", ["01/14/2024"]), "time", seconds(2024, 1, 14)),
        (column("date", ["230101"]), {"time_format": "%y%m%d"}, column("date", ["240101"]), "time", DAY),
        (column("date", ["230101"]), {"time_format": "%y%m%d"}, column("date", ["2024-01-01"]), "time", DAY),
        (column("date", ["230101"]), {"time_format": "%y%m%d"}, column("date", USUAL[:1]), "time", DAY),
        (column("qty", ["1"], ";"), {"decimal": ","}, column("qty", ["1.200"], ";"), "weight", 1200),
        (column("qty", ["1"], ";"), {"decimal": ","}, column("qty", ["2.5"]), "weight", 2.5),
        (column("qty", ["1,5"], ";"), {}, column("qty", ["1.200"], ";"), "weight", 1200),
        (column("qty", ["1.5"], ";"), {}, column("qty", ["1,200"], ";"), "weight", 1200),
        ("user,item\nu,a\n", {"encoding": "cp1252"}, "user,item\nu,\xe9\n".encode("cp1252"), "item", "\xe9"),
        ("user~item\nu~a\n", {"separator": "~"}, "user~item\nu~b\n", "item", "b"),
        ("user~item\nu~a\n", {"separator": "~"}, "user,item\nu,b\n", "item", "b"),
        ("u1,a1\nu2,a2\n", {}, "u1,tea\n", "item", "tea"),
        ("user,item\nu,7\nu,7.0\n", {}, "user,item\nu,7.0\n", "item", "7.0"),
        ("1 1 2 3\n2 3\n", {}, "1 8 9\n", "item", "9"),
    ],
)
def test_later_data_is_read_like_the_first(cli, first, options, later, field, expected):
    assert cli("fit", save(first), "--model", "popularity", "--out", "old", *flags(options)).status == 0
    batch = read_later(save(later, "later.csv"), lightcf.load("old").data, "train")
    assert batch.events.to_arrow()[field].to_pylist()[-1] == expected
    assert cli("update", "old", "later.csv", "--out", "new").status == 0
    assert expected in lightcf.load("new").data.events.to_arrow()[field].to_pylist()


@pytest.mark.parametrize(
    ("content", "name"),
    [("who,what\n", "day.csv"), ("who;what", "day.csv"), ("\n", "day.csv"), ("", "day.parquet"), ("[]", "day.json")],
)
def test_a_later_file_may_be_empty(cli, content, name):
    old = lightcf.fit(read(save("who,what\nu,a\n"), user="who", item="what"), "popularity", out="old")
    assert len(read_later(save(content, name), old.data, "train").events) == 0
    assert cli("update", "old", name, "--out", "new").status == 0
    assert lightcf.load("new").data.fingerprint == old.data.fingerprint
    with pytest.raises(LightcfError, match="is empty"):
        read(name, user="who", item="what")


@pytest.mark.parametrize("frame", [{}, {"user": [], "item": []}, pa.table({"user": ["u"], "item": ["a"]})[:0]])
def test_a_later_frame_may_be_empty(frame):
    assert len(read_later(frame, read({"user": ["u"], "item": ["a"]}), "train").events) == 0
