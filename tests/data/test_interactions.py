"""Splitting, filtering and joining."""

import json
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from lightcf.data import read
from lightcf.errors import LightcfError


def log(pairs, **columns):
    """From words such as "ua": a one-letter user and a one-letter item."""
    users, items = zip(*pairs.split(), strict=True)
    return read({"user": users, "item": items, **columns})


def words(data, matrix=None):
    users, items = (data.matrix if matrix is None else matrix).nonzero()
    return " ".join(
        map(str.__add__, data.users.take(users).to_pylist(), data.items.take(items).to_pylist(), strict=True)
    )


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 9), st.integers(0, 3)), min_size=1, max_size=40),
    st.sampled_from([0.2, 0.9, 1, 3]),
    st.sampled_from(["random", "last"]),
)
def test_a_split_divides_the_events_and_leaves_each_user_one(rows, share, by):
    data = read(dict(zip(["user", "item", "time"], zip(*rows, strict=True), strict=True)))
    train, test = data.split(share, by=by)
    assert len(train.events) + len(test.events) == len(rows)
    assert by == "last" or not train.matrix.multiply(test.matrix).nnz
    assert np.diff(train.matrix.indptr).min() >= 1
    assert train.users == test.users == data.users
    assert train.union(test).fingerprint == data.fingerprint


def test_a_small_share_of_short_histories_is_still_that_share():
    data = read(csr_array(np.ones((5000, 6))))
    test = data.split(0.05)[1]
    assert len(test) / len(data) == pytest.approx(0.05, abs=0.004)
    assert test.matrix.sum(0).min() > 200
    assert data.split(0.05)[1].fingerprint == test.fingerprint != data.split(0.05, seed=1)[1].fingerprint


def test_a_split_passes_over_empty_rows():
    test = read(csr_array([[0, 0], [1, 1], [0, 0]])).split(1)[1]
    assert test.matrix.sum(1).tolist() == [0, 1, 0]


def test_splits_by_time():
    data = log("ua ub uc va vb wa", time=[6, 1, 5, 2, 3, 4])
    assert words(data.split(1, by="last")[1]) == "ua vb"
    assert words(data.split(0.5, by="time")[1]) == "ua uc wa"
    assert data.split(datetime(1970, 1, 1, 0, 0, 5), by="time")[1].times.tolist() == [6, 5]


def test_dislikes_stay_with_the_training_part():
    train, test = log("ua ub uc", rating=[5, 4, 1]).split(1)
    assert (words(train, train.disliked), test.disliked.nnz) == ("uc", 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"test": 0}, "share"), ({"test": 1.0}, "share"), ({"by": "last"}, "--time-col"), ({"by": "user"}, "Unknown")],
)
def test_impossible_splits(options, message):
    with pytest.raises(LightcfError, match=message):
        log("ua ub").split(**options)


def test_one_moment_cannot_be_cut():
    with pytest.raises(LightcfError, match="one side"):
        log("ua ub", time=[1, 1]).split(by="time")


def test_k_core_repeats_until_stable():
    data = read(log("ua ub va vb wb wc xc"), min_count=2)
    assert (words(data), data.matrix.shape) == ("ua ub va vb", (2, 2))
    assert data.report.dropped["users with fewer than 2 liked pairs"] == 2


def test_erasing_and_compacting_keep_the_rest_aligned():
    data = log("ua vb vc wc xd", weight=[1, 2, 3, 4, 0], time=[5, 6, 7, 8, 9])
    data = read(data, titles={"item": list("abc"), "title": list("ABC")})
    rest = data.without(users=["u", "unknown"], items=["b"])
    assert (words(rest), rest.matrix.shape) == ("vc wc", (3, 2))  # only u had a
    assert (rest.matrix.data.tolist(), rest.times.tolist()) == ([3, 4], [7, 8])
    assert rest.compact().titles.to_pylist() == ["C", None]


def test_union_keeps_rows_and_nets_amounts():
    old = log("vb vc vd", quantity=[3, 1, -1], time=[9, 1, 1])
    both = old.union(log("vb vc vd ua", quantity=[-1, -1, 3, 5], time=[2, 2, 2, 2]))
    assert (both.users.text.to_pylist(), both.items.text.to_pylist()) == (["v", "u"], ["b", "c", "d", "a"])
    assert both.matrix.toarray().tolist() == [[2, 0, 2, 0], [0, 0, 0, 5]]
    assert words(both, both.disliked) == "vc"
    assert words(both.aligned(old.users, old.items)) == "vb vd"


def test_union_of_unweighted_pairs_and_of_ratings():
    both = log("ua ub", time=[9, 1]).union(log("ua ub", time=[2, 2]))
    assert (both.matrix.data.tolist(), both.times.tolist()) == ([1, 1], [9, 2])
    rated = log("ua ub uc", rating=[5, 1, 5]).union(log("ua ub uc", rating=[1, 5, 4]))
    assert (rated.matrix.toarray().tolist(), words(rated, rated.disliked)) == ([[0, 5, 4]], "ua")


def test_the_fingerprint_sees_ids_pairs_weights_and_times():
    logs = [log("ua vb"), log("ua vc"), log("ub va"), log("ua vb", weight=[1, 2]), log("ua vb", time=[1, 2])]
    assert len({data.fingerprint for data in logs}) == len(logs)


def test_the_summary_is_json():
    summary = json.loads(json.dumps(log("ua ua ub vb", rating=[5, 5, 1, None]).summary()))
    assert [summary[key] for key in ("users", "items", "interactions", "liked")] == [1, 2, 2, 1]
