"""Weights, ratings and times."""

from datetime import UTC, datetime

import numpy as np
import pytest

from lightcf.data import read
from lightcf.errors import LightcfError


def one_user(name, values, items=None, **options):
    items = list(items or map(str, range(len(values))))
    return read({"user": ["u"] * len(values), "item": items, name: values}, **options)


def test_returns_net_off_and_nothing_is_no_like():
    data = one_user("quantity", [3, -1, 0.1, 0.2, -0.3, 0], "aabbbc")
    assert data.matrix.toarray().tolist() == [[2, 0, 0]]
    assert data.disliked.toarray().tolist() == [[0, 1, 1]]
    assert (len(data), data.summary()["interactions"]) == (1, 3)


@pytest.mark.parametrize(
    ("name", "values", "options", "likes"),
    [
        ("rating", [1, 2.5, 3, 5], {}, [3, 5]),
        ("Book-Rating", [0, 5, 6, 10], {}, [6, 10]),
        ("rating", [1, 2.5, 3, 5], {"min_rating": 2.5}, [2.5, 3, 5]),
        ("rating", [1, 50, 100], {}, [1, 50, 100]),
        ("rating", [1, 5], {"weight": "none"}, [1, 1]),
        ("quantity", [1, 2, 5], {}, [1, 2, 5]),
        ("label", [0, 1, 0], {}, [1]),
        ("label", [True, False], {}, [1]),
        ("price", [3, 4], {}, [1, 1]),
        ("quantity", ["2", "", "n/a", None], {}, [2]),
        ("quantity", ["1,200.5", "3"], {}, [1200.5, 3]),
        ("quantity", ["1.200,5", "1\xa0000"], {}, [1200.5, 1000]),
        ("quantity", ["1,200", "3"], {"decimal": "."}, [1200, 3]),
        ("quantity", ["1.200", "3"], {"decimal": ","}, [1200, 3]),
    ],
)
def test_which_weights_are_likes(name, values, options, likes):
    assert one_user(name, values, **options).matrix.data.tolist() == likes


def test_repeated_ratings_do_not_add_up():
    assert one_user("rating", [2, 2, 5], "aab").matrix.toarray().tolist() == [[0, 5]]
    changed_mind = read({"user": list("uuuu"), "item": list("aabb"), "rating": [1, 5, 5, 1], "time": [1, 2, 1, 2]})
    assert changed_mind.matrix.toarray().tolist() == [[5, 0]]
    assert changed_mind.times.tolist() == [2]


@pytest.mark.parametrize(("values", "weighting"), [([1, 4, 5, 5], "rating"), ([1, 1, 2, 8], "amount")])
def test_a_nameless_column_is_told_by_its_values(tmp_path, values, weighting):
    (tmp_path / "log.txt").write_text("".join(f"0 {item} {value}\n" for item, value in enumerate(values)))
    assert read(tmp_path / "log.txt").weighting == weighting


def test_strengths_are_damped_and_free_of_the_unit():
    assert one_user("weight", [7, 7]).strengths.tolist() == [1, 1]
    for unit in (1, 1e-3, 60):
        strengths = one_user("weight", [unit * 0.5, unit, unit * 15]).strengths
        np.testing.assert_allclose(strengths, [np.log2(1.5), 1, 4], rtol=1e-6)


MOMENTS = [datetime(2024, 1, 31, 14, 30, tzinfo=UTC), datetime(2024, 2, 3, 9, 5, tzinfo=UTC)]
SECONDS = [moment.timestamp() for moment in MOMENTS]
SPELLINGS = [
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y-%m-%d %H:%M",
    "%Y-%m-%d %H:%M:%S UTC",
    "%Y/%m/%d %H:%M:%S",
    "%d/%m/%Y %H:%M",
    "%m/%d/%y %I:%M %p",
    "%d.%m.%Y %H:%M:%S",
    "%d %b %Y %H:%M",
]


@pytest.mark.parametrize(
    "values",
    [
        MOMENTS,
        SECONDS,
        [str(int(seconds * 1000)) for seconds in SECONDS],
        [25569 + seconds / 86400 for seconds in SECONDS],
        ["2024-01-31 15:30:00+01:00", "2024-02-03 09:05:00"],
        *([moment.strftime(spelling) for moment in MOMENTS] for spelling in SPELLINGS),
    ],
)
def test_every_spelling_of_a_time_reads_alike(values):
    assert one_user("date", values).times.tolist() == SECONDS


@pytest.mark.parametrize("known", ["1970-01-02", "86400"])
def test_a_missing_time_keeps_its_pair(known):
    np.testing.assert_equal(one_user("time", [known, "", "NULL"]).times, [86400, np.nan, np.nan])


def test_day_or_month_first_is_asked():
    with pytest.raises(LightcfError, match="--time-format %d/%m/%Y"):
        one_user("date", ["02/01/1970 0:01"])
    assert one_user("date", ["02/01/1970 0:01"], time_format="%d/%m/%Y").times.tolist() == [86460]


@pytest.mark.parametrize(
    ("name", "values", "options", "message"),
    [
        ("quantity", ["1,200", "3"], {}, "--decimal"),
        ("quantity", ["1", "lots"], {}, "'lots'"),
        ("quantity", [1, np.inf], {}, "inf"),
        ("quantity", [None, None], {}, "is empty"),
        ("quantity", [0, -1], {}, "no liked pairs"),
        ("quantity", [[1], [2]], {}, "Flatten"),
        ("price", [1], {"min_rating": 3}, "needs ratings"),
        ("date", ["2024-01-01", "soon"], {}, "'soon'"),
        ("date", ["2024-01-01"], {"time_format": "%Q"}, "time format"),
    ],
)
def test_bad_values_are_named(name, values, options, message):
    with pytest.raises(LightcfError, match=message):
        one_user(name, values, **options)
