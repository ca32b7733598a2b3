"""What a question may hold: lists of ids in any form, weighted histories, and bare rows."""

from pathlib import Path

import numpy as np
import pytest

import lightcf
from lightcf import LightcfError


def items(table):
    return table["item"].to_pylist()


def test_any_form_of_a_list_means_the_same(shop):
    a, b = items(shop.recommend("u1", k=2))
    Path("oos.txt").write_text(f"{a}\n{b}\n")
    forms = ["oos.txt", Path("oos.txt"), f"{a},{b}", f"{a}, {b},gone", [f"{a},{b}"], [[a, b]], [(a,), (b,)]]
    forms += [np.array([[a, b]]), {"item": [a, b]}, {a: 1, b: 1}, {a: True, b: True, "i0": False}, {a, b}]
    for form in forms:
        assert items(shop.recommend("u1", only=form)) == [a, b]
        assert not {a, b} & {*items(shop.recommend("u1", exclude=form))}
        assert {*items(shop.similar("i0", only=form))} == {a, b}
        assert {*items(next(shop.recommend_all(only=form)))} == {a, b}
        assert shop.recommend(history=form).equals(shop.recommend(history=[a, b]))


@pytest.mark.parametrize("argument", ["history", "only", "exclude"])
@pytest.mark.parametrize(
    "form", [[["i1", "i2"], ["i3"]], [("i1", 2)], ["i1", ["i2"]], {"u1": ["i1"]}, "gone.txt", [Path("a")], [True]]
)
def test_an_ambiguous_list_is_refused(shop, argument, form):
    with pytest.raises(LightcfError, match=r"Pass|Check the path|read_ids"):
        shop.recommend(None if argument == "history" else "u1", **{argument: form})


def test_a_known_id_wins_over_a_file_and_over_its_parts():
    model = lightcf.fit({"user": list("uvwx"), "item": ["a", "b", "a,b", "c.txt"]}, "popularity")
    Path("c.txt").write_text("a\n")
    for name in ("a,b", "c.txt"):
        assert items(model.recommend("new", only=name)) == [name]
    assert not items(model.recommend("new", only="a, the sequel"))


def test_only_a_path_object_names_a_file_of_users(shop):
    Path("users.txt").write_text("u1\nu2\n")
    for users in (Path("users.txt"), "u1,u2"):
        assert shop.recommend(users, k=1)["user"].to_pylist() == ["u1", "u2"]
    assert shop.recommend("users.txt", k=1)["user"].to_pylist() == ["users.txt"]
    with pytest.raises(LightcfError, match="one item at a time"):
        shop.similar(["i1", "i2"])


@pytest.mark.parametrize("column", ["quantity", "rating"])
def test_a_history_with_a_users_weights_gets_that_users_list(planted, column):
    users, liked = planted[0].matrix.nonzero()
    weights = np.random.default_rng(0).integers(1, 6, len(users))
    model = lightcf.fit({"user": users, "item": liked, column: weights}, "ease", l2=10)
    history = dict(zip(liked[users == 3][::-1], weights[users == 3][::-1], strict=True))
    own, folded = model.recommend(3), model.recommend(history=history | {"gone": 4})
    assert items(folded) == items(own)
    assert folded["score"].to_pylist() == pytest.approx(own["score"].to_pylist(), rel=1e-4)
    assert not folded.equals(model.recommend(history=list(history)))
    assert all(model.recommend(history={1: 0})["fallback"].to_pylist())


@pytest.mark.parametrize("weight", [np.nan, np.inf, 1e308, "a lot", None])
def test_a_weight_must_be_a_number(shop, weight):
    with pytest.raises(LightcfError, match="'i1' the weight"):
        shop.recommend(history={"i1": weight})


def test_mostly_unknown_ids_are_reported_once(shop, cli, caplog):
    shop.recommend("u1", exclude=["i1", "x"])
    assert "not in the model" not in caplog.text
    shop.recommend("u1", exclude=["i1", "x", "y"])
    assert "2 of the 3 ids in exclude are not in the model, such as 'x'" in caplog.text
    Path("oos.txt").write_text("x\ny\n")
    for arguments in (["--all", "--exclude", "oos.txt"], ["--history", "i1,x,y"]):
        assert cli("recommend", "shop.safetensors", *arguments).stderr.count("not in the model") == 1


@pytest.mark.parametrize("rows", [[-2], [120], [0.5], [np.nan], [np.inf], [[0]], [[0], []], ["u1"], [True], [2**70]])
def test_rows_outside_the_tables_are_refused(shop, rows):
    for rank in (shop.rank, shop.rank_history):
        with pytest.raises(LightcfError, match="row"):
            rank(rows, 3)


@pytest.mark.parametrize("mask", [np.ones(3, bool), np.ones(61, bool), np.arange(60), np.ones((1, 60), bool), True])
def test_a_mask_needs_a_boolean_for_each_item(shop, mask):
    for rank in (shop.rank, shop.rank_history):
        with pytest.raises(LightcfError, match="boolean for each of the 60"):
            rank([0], 3, mask)


def test_rows_may_be_any_whole_numbers(shop):
    expected = shop.rank(np.array([5, 119]), 3).items
    for rows in ([5, 119], np.array([5.0, 119.0]), np.array([5, 119], np.uint8)):
        assert (shop.rank(rows, 3, [True] * 60).items == expected).all()
    assert shop.rank([-1, 0], 3).fallback.tolist() == [True, False]
    assert shop.rank([], 3).items.shape == (0, 3)


def test_a_false_in_a_history_leaves_the_other_weights():
    log = {"user": list("aabbcc"), "item": list("xpyqwp"), "quantity": [1] * 6}
    model = lightcf.fit(log, "itemknn", preset="paper")
    answer = model.recommend(history={"x": 5, "y": 1, "w": False})
    assert answer.equals(model.recommend(history={"x": 5, "y": 1}))
    assert not answer.equals(model.recommend(history=["x", "y"]))
