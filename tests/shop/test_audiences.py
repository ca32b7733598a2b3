from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lightcf
from lightcf.errors import LightcfError, UnknownId

USERS = st.lists(st.integers(0, 125).map("u{}".format), max_size=100)


def names(table):
    return table["user"].to_pylist()


def buyers(log, item):
    return set(names(log.filter(pc.field("item") == item)))


def test_an_item_goes_to_the_busy_customers_of_its_range(model, log):
    table = model.audience("i17", k=15)
    assert table.column_names == ["item", "user", "score", "rank"]
    numbers = np.array([int(name[1:]) for name in names(table)])
    assert set(numbers % 6) <= {0, 1} and numbers.mean() > 70
    assert set(names(table)) & buyers(log, "i17")
    assert set(names(model.audience("i17", k=200, repeats=False))) == set(model.data.users) - buyers(log, "i17")


def test_learned_scores_add_up_to_the_buyers_of_a_horizon(learned, log):
    recent = log.filter(pc.field("timestamp") > learned.scorer.signals.clock @ [1, -1])
    expected = pc.sum(learned.audience(learned.data.items, k=120)["score"]).as_py()
    assert expected == pytest.approx(len(recent.group_by(["user", "item"]).aggregate([])), rel=0.2)


@given(items=st.lists(st.integers(0, 59), min_size=1, max_size=3, unique=True), only=USERS, k=st.integers(1, 130))
def test_many_items_get_the_full_lists_that_each_does(learned, items, only, k):
    items, options = [f"i{n}" for n in items], {"k": k, "only_users": only, "exclude_users": only[:1]}
    tables, possible = [learned.audience(item, **options) for item in items], set(only) & set(learned.data.users)
    assert learned.audience(items, **options) == pa.concat_tables(tables)
    possible, scores = possible - set(only[:1]), tables[0]["score"].to_numpy()
    assert len(possible & set(names(tables[0]))) == len(scores) == min(k, len(possible))
    assert (np.diff(scores) <= 0).all() and ((scores > 0) & (scores < 1)).all()


def test_where_nothing_is_taken_twice_neither_fans_nor_critics_are_listed():
    log = {"user": [*"aabbccd"], "item": [*"xyxyyzz"], "rating": [5, 5, 1, 5, 5, 4, 5]}
    assert names(lightcf.fit(pa.table(log), "popularity", progress=False).audience("x")) == ["c", "d"]


def test_unknown_items(fixed, caplog):
    assert fixed.audience(["nothing", "i1"]) == fixed.audience("i1") and "nothing" in caplog.text
    with pytest.raises(UnknownId, match="nothing"):
        fixed.audience("nothing")
    with pytest.raises(LightcfError, match="empty"):
        fixed.audience([])


def test_the_command(cli, fixed):
    fixed.save("shop.safetensors")
    Path("items.txt").write_text("i1\ni2\n")
    found = cli("audience", "shop.safetensors", "--items", "items.txt", "-k", 5, "--no-repeats", "--json").json
    assert found == fixed.audience(["i1", "i2"], k=5, repeats=False).to_pylist()
    assert cli("audience", "shop.safetensors", "--item", "i1", "--out", "mail.csv", "--json").json["rows"] == 100
    for arguments in [], ["--item", "nothing"], ["--items", "absent.txt"]:
        assert cli("audience", "shop.safetensors", *arguments).status == 2
