"""What a batch does to a model's events and pairs."""

from pathlib import Path

import numpy as np
import pytest

import lightcf
from lightcf.data import read_later
from lightcf.data.storage import _text_parts, restore_version_1
from lightcf.data.updates import with_batch, with_restored, without_ids
from lightcf.util.archive import prefixed

NEW_YEAR = 1_704_067_200.0  # 2024


def file(text, name="log.csv"):
    Path(name).write_text(text.replace(" ", "\n").replace("~", " ") + "\n")
    return name


def updated(data, *texts, **options):
    data = lightcf.read(file(data)) if isinstance(data, str) else data
    for text in texts:
        data = with_batch(data, read_later(file(text), data, "train", **options))
    return data


def likes(data):
    return {row["user"] + row["item"]: row["weight"] for row in data.to_arrow().to_pylist()}


def version_1(weights=None, times=None):
    """The pairs ax, bx and by, as lightcf 0.2 stored them."""
    ids = lightcf.read(file("user,item a,x b,x b,y"))
    liked = {"starts": np.array([0, 1, 3]), "items": np.array([0, 0, 1], np.int32)}
    liked |= {"weights": np.array(weights or [1, 1, 1], np.float32), "times": times and np.array(times, float)}
    parts = {"users": _text_parts(ids.users.text), "items": _text_parts(ids.items.text), "liked": liked}
    parts["disliked"] = {"starts": np.zeros(3, int), "items": np.zeros(0, np.int32)}
    arrays = {key: each for name in parts for key, each in prefixed(name, parts[name]).items() if each is not None}
    reading = {"format": "delimited", "choices": {"user": "user", "item": "item"}, "min_rating": None}
    return restore_version_1({"weighting": "amount" if weights else "none", "reading": reading}, arrays)


RATINGS = "user,item,rating,date a,x,3,2024-01-01 a,y,5,2024-01-01 b,x,4,2024-01-01"
TYPES = "user,item,event,time a,x,view,1 a,y,purchase,2 b,x,cart,3"


@pytest.mark.parametrize(
    ("first", "batch", "flags", "expected", "events"),
    [
        (RATINGS, "user,item,rating,date c,x,3,2024-01-02", ("--min-rating", 4), {"ay": 5, "bx": 4}, 4),
        (RATINGS, None, ("--min-rating", 4), {"ay": 5, "bx": 4}, 3),
        (TYPES, "user,item,event,time b,y,view,4", ("--event", "view=0"), {"ay": 10, "bx": 3}, 4),
        (TYPES, None, ("--event", "view=none", "--event", "cart=7"), {"ay": 10, "bx": 7}, 2),
    ],
)
def test_an_update_changes_the_rules_for_old_events_too(cli, first, batch, flags, expected, events):
    lightcf.fit(file(first), "popularity", out="old.model")
    done = cli("update", "old.model", *([file(batch)] if batch else []), *flags, "--out", "new.model")
    assert done.status == 0, done.stderr
    data = lightcf.load("new.model").data
    assert (likes(data), len(data.events)) == (expected, events)


def test_only_the_rules_that_were_given_replace_the_models():
    old, batch = lightcf.read(file(RATINGS)), file("user,item,rating,date c,x,10,2024-01-02", "new.csv")
    assert "ax" in likes(with_batch(old, lightcf.read(batch)))
    assert "ax" not in likes(with_batch(old, lightcf.read(batch, min_rating=4)))
    with pytest.raises(lightcf.LightcfError, match="needs event types"):
        updated(old, RATINGS, event_weights={"view": 2})


@pytest.mark.parametrize(
    ("column", "cells", "weight"),
    [("quantity", "9 -1 -4", 4), ("event", "purchase remove_from_cart dislike", None), ("event", "buy cart wish", 16)],
)
def test_untimed_batches_that_differ_in_any_cell_are_all_applied(column, cells, weight):
    first, *batches = (f"user,item,{column} a,x,{cell}" for cell in cells.split())
    assert likes(updated(f"{first} b,y,{cells.split()[0]}", *batches, *batches)).get("ax") == weight


def test_a_second_bad_rating_is_applied():
    data = updated("user,item,rating a,x,5 b,y,5", "user,item,rating a,x,1", "user,item,rating a,x,2")
    assert data.events.weights.tolist() == [2, 5]


def test_rows_with_a_blank_order_count_once():
    log = "user,item,quantity,order_id a,x,1,o1 b,x,1, b,y,1,o2"
    assert likes(updated(log, log, log)) == {"ax": 1, "bx": 1, "by": 1}
    later = "user,item,quantity,order_id b,x,1, b,x,1,o3"
    assert likes(updated(log, later, later, log)) == {"ax": 1, "bx": 2, "by": 1}


def test_an_untimed_rating_leaves_a_timed_one_as_a_fit_does():
    log = "user,item,rating,date a,x,5,2024-02-01 b,y,4,2024-02-01"
    export = f"{log} a,x,1, b,x,5,"
    assert likes(updated(log, export)) == likes(updated(export)) == {"ax": 5, "bx": 5, "by": 4}
    assert likes(updated(log, "user,item,rating a,x,1")) == likes(updated(log, "user,item,rating a,x,1", log))
    for repeats in (1, 2):
        assert likes(updated(export, *[f"{export} b,x,3,"] * repeats))["bx"] == 4


def test_an_erased_id_does_not_come_back_as_its_twin():
    log = "user,item,date 7.0,x,2024-01-01 7,y,2024-01-01 b,x,2024-01-01 b,y,2024-01-01"
    erased = without_ids(updated(log), ["7"], [])
    assert "7.0y" not in likes(updated(erased, log))
    assert likes(updated(erased, log)) == likes(without_ids(erased, ["7"], [])) == likes(erased)


def test_an_untimed_log_brings_a_restored_user_back():
    log = "user,item,quantity a,x,2 a,z,1 b,x,1 b,y,1"
    restored = with_restored(updated(without_ids(updated(log), ["a"], []), log), ["a"], [])
    assert likes(updated(restored, log, log)) == likes(updated(log))


def test_a_quiet_day_may_have_only_new_ids():
    log = "user,item a,x b,y"
    assert "cz" in likes(updated(log, "user,item c,z"))
    for batch in ("x,a", " ".join(f"u{n},i{n}" for n in range(20))):
        with pytest.raises(lightcf.LightcfError, match="swapped"):
            updated(log, f"user,item {batch}")


@pytest.mark.parametrize(
    ("weights", "times", "columns", "cells"),
    [
        ([2, 1, 1], None, "quantity,order_id", "o1 o2 o2 o3"),
        ([2, 1, 1], [20240102, 20240101, 20240101], "quantity,date", "20240101 20240102 20240101 20240101"),
        ([2, 1, 1], [NEW_YEAR + 4 * 3600] * 3, "quantity,date", "2024-01-01~10:00~BST " * 4),
        ([2, 1, 1], [NEW_YEAR / 1000] * 2 + [NEW_YEAR], "quantity,timestamp", "1704067200 " * 3 + "1704067200000"),
        (None, None, "cnt,t_dat", "2024-01-01 2024-01-02 2024-01-01 2024-01-01"),
    ],
)
def test_a_version_1_model_holds_its_own_log_once(weights, times, columns, cells):
    rows = (f"{pair},1,{cell}" for pair, cell in zip(["a,x", "a,x", "b,x", "b,y"], cells.split(), strict=True))
    log = f"user,item,{columns} {' '.join(rows)}"
    assert likes(updated(version_1(weights, times), log, log)) == {"ax": 2, "bx": 1, "by": 1}


@pytest.mark.parametrize("time", [20240101, NEW_YEAR])
def test_a_version_1_model_takes_only_the_later_events_of_a_partial_export(time):
    old, header = version_1([2, 1, 1], [time] * 3), "user,item,quantity,date"
    assert likes(updated(old, f"{header} a,x,1,2024-01-01 a,x,1,2024-01-02"))["ax"] == 3
    next_day = f"{header} a,x,2,2024-01-02 b,x,1,2024-01-02 b,y,1,2024-01-02"
    assert likes(updated(old, next_day, next_day)) == {"ax": 4, "bx": 2, "by": 2}


def test_an_untimed_version_1_model_knows_its_log_after_other_batches():
    log, batch = "user,item,quantity a,x,1 a,x,1 b,x,1 b,y,1", "user,item,quantity a,x,1"
    assert likes(updated(version_1([2, 1, 1]), batch, log, batch)) == {"ax": 3, "bx": 1, "by": 1}


def test_a_far_future_time_in_a_version_1_model_hides_no_later_event():
    old = version_1([2, 1, 1], [253_402_214_400, NEW_YEAR, NEW_YEAR])
    assert likes(updated(old, "user,item,quantity,date a,x,1,2024-01-01 a,x,5,2024-03-01"))["ax"] == 7


def test_the_pairs_of_a_version_1_model_take_their_types_from_the_whole_log():
    day = "user,item,event,date b,y,cart,2024-01-03"
    data = updated(version_1(None, [NEW_YEAR] * 3), day)
    assert likes(data) == {"ax": 1, "bx": 1, "by": 4}
    log = f"{day} a,x,view,2023-12-30 a,x,purchase,2024-01-01 b,x,cart,2024-01-01 b,y,view,2024-01-01"
    assert likes(updated(data, log, log)) == likes(updated(log)) == {"ax": 11, "bx": 3, "by": 4}
