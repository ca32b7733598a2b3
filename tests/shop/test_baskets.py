from concurrent.futures import ThreadPoolExecutor
from copy import copy
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lightcf
from lightcf import LightcfError
from lightcf.scorers.shop.orders import Orders

ITEMS = st.lists(st.integers(0, 64).map("i{}".format), max_size=60)


def names(table):
    return table["item"].to_pylist()


def others(item):
    return {f"i{item // 10 * 10 + n}" for n in range(10)} - {f"i{item}"}


def plain(log, **options):
    return lightcf.fit(lightcf.read(log, **options), "popularity", progress=False)


def test_a_cart_gets_the_rest_of_its_range(model):
    table = model.basket("i17", k=9)
    assert table.column_names == ["item", "score", "rank", "fallback"]
    assert set(names(table)) == others(17)
    assert model.basket(["nothing", "i17", "i17"], k=9, warn=False) == table


@pytest.mark.parametrize("columns", [["timestamp"], ["order_id"]])
def test_either_orders_or_times_will_do(log, columns):
    assert set(names(plain(log.select(["user", "item", *columns])).basket("i17", k=9))) == others(17)


def test_whole_histories_serve_without_either(planted):
    model = lightcf.fit(planted[0], "popularity", progress=False)
    together = (planted[0].matrix.T @ planted[0].matrix).toarray()[0]
    assert (together[model.data.items.rows(model.basket("0", k=5)["item"])] > np.quantile(together, 0.8)).all()


def test_an_order_is_one_users_and_holds_an_item_once():
    log = {"user": [*"aaaabb"], "item": [*"xxyzxz"], "basket": [*"111211"]}
    orders = Orders.of(lightcf.read(pa.table(log)))
    assert [sorted(each) for each in np.split(orders.items, orders.starts[1:-1])] == [[0, 1], [2], [0, 2]]


@pytest.mark.parametrize("cart", [[], ["nothing"]])
def test_a_cart_of_nothing_known_gets_the_fallback(model, cart):
    table = model.basket(cart, warn=False)
    assert names(table) == names(model.recommend(history=[])) and all(table["fallback"].to_pylist())


@given(cart=ITEMS, only=ITEMS, k=st.integers(1, 70))
def test_lists_are_full_ordered_and_leave_no_trace(learned, cart, only, k):
    before, table = learned.basket("i3"), learned.basket(cart, k=k, only=only, warn=False)
    possible = set(only) & set(learned.data.items) - set(cart)
    assert len(possible & set(names(table))) == len(table) == min(k, len(possible))
    assert np.isfinite(scores := table["score"].to_numpy()).all() and (np.diff(scores) <= 0).all()
    assert learned.basket("i3") == before


def test_rules_apply_to_each_cart(log):
    model = plain(log, items=pa.table({"item": [f"i{n}" for n in range(60)], "colour": [*"rgb"] * 20}))
    assert sorted(model.basket("i17", max_per="colour=1", columns="colour")["colour"].to_pylist()) == [*"bgr"]
    assert set(model.basket("i17", k=3, boost="colour=r:1000", columns="colour")["colour"].to_pylist()) == {"r"}
    rules = {"where": "colour", "exclude": ["i11"], "diversity": 0.3, "k": 4}
    many = model.basket(baskets={"a": ["i17"], "b": ["i30"]}, **rules)
    assert names(many) == names(model.basket("i17", **rules)) + names(model.basket("i30", **rules))
    assert all(int(name[1:]) % 3 == 2 for name in names(many)[:4]) and "i11" not in names(many)


def test_threads_share_a_model(learned):
    carts, fresh = [[f"i{n}", f"i{59 - n}"] for n in range(60)], lightcf.Recommender(learned.data, learned.scorer)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fresh.basket, carts)) == list(map(learned.basket, carts))


def test_a_huge_order_and_a_huge_cart():
    items = [f"i{n}" for n in range(10_000)]
    model = plain(pa.table({"user": ["a"] * 10_000 + ["b"] * 2, "item": [*items, "i0", "i9999"]}))
    assert names(model.basket("i0", k=1)) == ["i9999"]
    assert sorted(names(model.basket(items[3:]))) == items[:3]


def test_learned_weights_are_saved_and_an_update_refreshes_the_orders(learned, log):
    assert learned.scorer.shop.keys() == {"baskets", "audiences"}
    learned.save("shop.safetensors")
    loaded = lightcf.load("shop.safetensors")
    assert loaded.basket("i17") == learned.basket("i17") and loaded.audience("i17") == learned.audience("i17")
    end = log["timestamp"][-1].as_py()
    rows = [{"user": f"u{n}", "item": i, "timestamp": end + n, "order_id": f"n{n}"} for n in range(60) for i in "xy"]
    updated = lightcf.update(loaded, pa.Table.from_pylist(rows), remove_items="i11", remove_users="u7", progress=False)
    assert updated.scorer.shop.keys() == {"baskets", "audiences"} and names(updated.basket("x", k=1)) == ["y"]
    assert "i11" not in names(updated.basket("i17", k=100))
    assert "u7" not in updated.audience("i17", k=200)["user"].to_pylist()


def test_the_command(cli, fixed):
    fixed.save("shop.safetensors")
    assert cli("basket", "shop.safetensors", "--item", "i17", "--json").json == fixed.basket("i17").to_pylist()
    Path("carts.csv").write_text("basket,item\n07,i17\nb,nothing\n07,i12\n")
    outcome = cli("basket", "shop.safetensors", "--baskets", "carts.csv", "-k", 3, "--out", "lists.csv")
    assert "1 of 2" in outcome.stderr and Path("lists.csv").read_text().count('"07"') == 3
    lists = pyarrow.csv.read_csv("lists.csv")
    assert lists.column_names == ["basket", "item", "score", "rank"] and len(lists) == 6
    assert names(lists)[:3] == names(fixed.basket(["i17", "i12"], k=3))
    Path("empty.csv").write_text("basket,item\n")
    assert cli("basket", "shop.safetensors", "--baskets", "empty.csv", "--json").json == []
    Path("wrong.csv").write_text("who,what\na,i1\n")
    for arguments in [], ["--baskets", "wrong.csv"], ["--baskets", "carts.csv", "--out", "carts.csv"]:
        assert cli("basket", "shop.safetensors", *arguments).status == 2


@pytest.mark.parametrize("options", [{}, {"items": "i1", "baskets": {}}, {"items": "i1", "k": 0}, {"baskets": 3}])
def test_mistakes(fixed, options):
    with pytest.raises(LightcfError):
        fixed.basket(**options)


def test_an_item_with_no_events_borrows_the_orders_of_those_like_it(log):
    titles = [f"{word} number {n}" for word in ("mug", "lamp", "sock", "tent", "drum", "kite") for n in range(10)]
    items = pa.table({"item": [*(f"i{n}" for n in range(60)), "new"], "title": [*titles, "lamp"]})
    model = lightcf.fit(lightcf.read(log, items=items), "itemknn", progress=False)
    assert set(names(model.basket("new", k=5))) < others(17) | {"i17"}
    assert {int(name[1:]) % 6 for name in model.audience("new", k=10)["user"].to_pylist()} <= {0, 1}
    assert names(model.basket("i17", only=["new"])) == ["new"]


@pytest.fixture(scope="module")
def seasonal():
    return lightcf.fit(lightcf.sample_shop(orders=True, catalogue=True), progress=False)


def test_a_cart_in_a_shop_of_small_seasonal_orders_mostly_gets_its_own_category(seasonal):
    shares = []
    for good in "cap", "shoes", "socks", "belt", "watch", "vest":
        table = seasonal.basket(f"Trail running {good}", k=5, columns="category")
        shares.append(table["category"].to_pylist().count("Running") / 5)
    assert np.mean(shares) > 0.6


def test_histories_speak_where_orders_do_not():
    rows = [(f"u{n}", f"{kind}{n % 2}", kind) for n in range(40) for kind in "ab"]
    rows += [(f"v{n}", "hit", "c") for n in range(30)]
    model = plain(pa.table(dict(zip(("user", "item", "basket"), zip(*rows, strict=True), strict=True))))
    assert [names(model.basket(each, k=1)) for each in ("a0", "a1")] == [["b0"], ["b1"]]


def test_new_items_are_placed_by_their_likeness_to_the_cart(seasonal):
    cart, new = "Trail running cap", seasonal.data.items.text[seasonal.scorer.content.known :].to_pylist()
    assert names(seasonal.basket(cart, only=new))[0] == "Trail running headlamp"
    assert names(seasonal.basket("Family tent", only=new))[0] == "Ultralight camp table"
    assert set(names(seasonal.basket(cart, k=30))) & set(new) == {"Trail running headlamp"}
    assert names(seasonal.basket(cart, k=99, where="category=Coffee"))[36:] == ["Espresso coffee kettle"]
    assert sorted(names(seasonal.basket(new[0], only=new))) == sorted(new[1:])


def test_a_filter_changes_no_score(seasonal):
    def scores(**rules):
        table = seasonal.basket(["Trail running cap", "Family tent"], k=400, **rules)
        return dict(zip(names(table), table["score"].to_pylist(), strict=True))

    everything = scores()
    assert len(everything) == len(seasonal.data.items) - 2
    for rules in {"where": "category=Running"}, {"only": ["Trail running headlamp", "Puppy dog collar"]}:
        assert (some := scores(**rules)) == pytest.approx({name: everything[name] for name in some}, abs=1e-4)


def test_weights_that_were_learned_without_histories_still_serve(learned):
    whole = learned.scorer.shop["baskets"]
    scorer = copy(learned.scorer)
    scorer.shop = {"baskets": whole._replace(direct=whole.direct[:-2], hidden=whole.hidden[:-2])}
    assert set(names(lightcf.Recommender(learned.data, scorer).basket("i17", k=9))) == others(17)
