"""Events are the truth: their order, and what splits do to them."""

from collections import Counter
from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lightcf
from lightcf.data.ordering import sort_rows
from lightcf.evaluation.holdout import Holdout, hold_out

ROWS = st.lists(
    st.tuples(st.sampled_from("abcd"), st.sampled_from("wxyz"), st.integers(1, 9), st.sampled_from([1, 1, 2, -1])),
    max_size=40,
).map(lambda rows: [("a", "keep", 0, 1), ("a", "keep", 10, 1), *rows])


def read(rows, **options):
    return lightcf.read(
        dict(zip(("user", "item", "time", "quantity"), zip(*rows, strict=True), strict=True)), **options
    )


def held(data):
    return Counter(zip(*data.events.to_arrow().to_pydict().values(), strict=True))


def likes(data):
    return {(row["user"], row["item"]): row["weight"] for row in data.to_arrow().to_pylist()}


@given(
    st.lists(st.tuples(st.sampled_from([0, 1, 2**62, 2**62 + 1]), st.sampled_from([1, 2.5, np.nan]), st.integers(0, 2)))
)
def test_rows_sort_as_tuples_do(rows):
    keys, floats, numbers = (np.array([row[n] for row in rows], kind) for n, kind in enumerate(("i8", "f8", "i4")))
    plain = [(key, -1 if np.isnan(value) else value, number) for key, value, number in rows]
    order, is_first = sort_rows(keys, floats, numbers)
    assert [plain[n] for n in order] == sorted(plain)
    assert [plain[n] for n in order[is_first]] == sorted(set(plain))
    assert keys.tolist() == sorted(row[0] for row in rows)


@given(ROWS, st.randoms())
def test_every_row_is_kept_in_one_order_and_pairs_are_their_totals(rows, random):
    data, totals = read(rows), Counter()
    for user, item, _, quantity in rows:
        totals[user, item] += quantity
    assert (held(data), likes(data)) == (Counter(rows), dict(+totals))
    assert read(random.sample(rows, len(rows))).events.to_arrow() == data.events.to_arrow()


@settings(max_examples=100)
@given(ROWS, st.sampled_from([0.1, 0.5, 1]), st.sampled_from(["time", "last", "random"]), st.integers(0, 9))
def test_no_split_trains_on_what_comes_after_its_cut(rows, share, by, seed):
    train, test = map(held, read(rows).split(share, by=by, seed=seed))
    assert train + test == Counter(rows)
    for user, item, time, _ in train:
        for later in test:
            assert by != "time" or time < later[2]
            assert by != "last" or user != later[0] or (time <= later[2] and (item, time) != later[1:3])
            assert by != "random" or (user, item) != later[:2]


AGAIN = {"user": list("aaab"), "item": list("xxyy"), "date": ["2024-01-10", "2024-09-10", "2024-02-10", "2024-10-10"]}


@pytest.mark.parametrize("cut", [{"test": date(2024, 6, 1), "by": "time"}, {"test": 1, "by": "last"}])
@pytest.mark.parametrize("prepare", [lambda data: data, lambda data: data.k_core(1)])
def test_a_repeat_purchase_is_on_both_sides(cut, prepare):
    train, test = prepare(lightcf.read(AGAIN)).split(**cut)
    assert ("a", "x") in likes(train).keys() & likes(test).keys()
    assert train.to_pandas().time[0] == 1704844800


def test_a_later_return_or_rating_does_not_reach_back():
    for column, values in (("quantity", [1, -1, 1, 1]), ("rating", [5, 1, 5, 5])):
        data = lightcf.read(AGAIN | {column: values})
        assert ("a", "x") not in likes(data)
        assert ("a", "x") in likes(data.split(date(2024, 6, 1), by="time")[0])


def test_validation_trains_on_the_earlier_purchase_and_does_not_ask_for_it_again():
    rows = [("a", "x", 1, 1), ("a", "y", 2, 1), ("a", "x", 9, 1), ("b", "x", 1, 1), ("b", "z", 2, 1), ("b", "y", 9, 1)]
    train, valid = hold_out(read(rows), 1, 0)
    assert ("a", "x") in likes(train)
    assert train.users.take(Holdout.for_validation(valid, train).rows).to_pylist() == ["b"]


def test_who_has_enough_pairs_before_a_time_cut_does_not_depend_on_what_follows():
    past = [(user, item, 1, 1) for user, item in ("ax", "ay", "bx", "by", "cx")]
    train, test = read([*past, ("c", "y", 9, 1)], min_count=2).split(1, by="time")
    assert likes(train) == likes(read(past, min_count=2))
    assert list(likes(test)) == [("c", "y")]


def test_filtering_never_merges_two_spellings():
    data = lightcf.read({"user": ["7", "7.0", "7.0", "8", "8"], "item": list("cabab")})
    assert list(likes(data.without(users=["7"]))) == list(likes(data.k_core(2))) == [
        ("8", "a"), ("8", "b"), ("7.0", "a"), ("7.0", "b")
    ]  # fmt: skip
