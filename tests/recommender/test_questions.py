"""Fold-in, similar items, explanations and exported vectors."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lightcf
from lightcf.graph.graph import normalised
from lightcf.models import MODELS

PERSONAL = [name for name in MODELS.built_in if name not in ("popularity", "temporal")]


@pytest.fixture(scope="module")
def model(planted):
    return lightcf.fit(planted[0], dim=8, epochs=25)


def groups(table):
    return [int(item) % 6 for item in table["item"].to_pylist()]


@pytest.mark.parametrize("name", ["lightgcn", "mf", "lightgcl-original"])
def test_a_bare_history_gets_the_rest_of_its_group(name, planted):
    table = lightcf.fit(planted[0], name, dim=8, epochs=25).recommend(history=["2", "8", "14", "20", "new"], k=6)
    assert sorted(map(int, table["item"].to_pylist())) == [26, 32, 38, 44, 50, 56]
    assert table["user"].to_pylist() == [None] * 6
    assert table["fallback"].to_pylist() == [False] * 6


def test_a_history_is_a_set(model):
    assert model.recommend(history=[8, "2", 8.0]).equals(model.recommend(history=["2", "8"]))


@pytest.mark.parametrize("history", [[], ["new"]])
def test_an_unknown_history_gets_the_fallback(model, history):
    assert model.recommend(history=history).drop(["user"]).equals(model.recommend("stranger").drop(["user"]))


def test_filters_apply_to_a_history_before_the_top_k(model):
    def items(**choice):
        return model.recommend(history=["2"], k=1, only=["2", "3", "8"], **choice)["item"].to_pylist()

    assert items() == ["8"]
    assert items(exclude="8") == ["3"]
    assert items(exclude="8", repeats=True) == ["2"]


@pytest.mark.parametrize(
    "arguments, message", [({}, "Say whom"), ({"users": ["1", "2"], "history": ["2"]}, "one user")]
)
def test_a_list_is_for_users_or_for_one_history(model, arguments, message):
    with pytest.raises(lightcf.LightcfError, match=message):
        model.recommend(**arguments)


def test_similar_items_are_the_nearest_by_cosine(model):
    vectors = model.scorer.items / np.linalg.norm(model.scorer.items, axis=1, keepdims=True)
    cosines, table = vectors @ vectors[7], model.similar("7", k=9)
    assert table["item"].to_pylist() == [str(item) for item in np.argsort(-cosines)[1:10]]
    np.testing.assert_allclose(table["score"], np.sort(cosines)[::-1][1:10], rtol=1e-5)
    assert groups(table) == [1] * 9


@pytest.mark.parametrize("name", PERSONAL)
def test_an_explanation_names_the_history_and_adds_up(name, planted):
    model = lightcf.fit(
        planted[0], name, **({"dim": 8, "epochs": 2} if "dim" in MODELS.built_in[name].model_fields else {})
    )
    best = model.recommend("5", k=1).to_pylist()[0]
    *items, own = (table := model.explain("5", best["item"]))["item"].to_pylist()
    assert (sorted(map(int, items)), own) == (planted[0].matrix[[5]].indices.tolist(), None)
    assert sum(table["contribution"].to_pylist()) == pytest.approx(best["score"], rel=1e-5)
    for user, stored in (None, []), ("stranger", []), ("5", items):
        best = model.recommend(user, history=["3", "40", "x"], k=1).to_pylist()[0]
        table = model.explain(user, best["item"], history=["3", "40", "x"])
        assert set(table["item"].to_pylist()) == {"3", "40", *stored, None}
        assert sum(table["contribution"].to_pylist()) == pytest.approx(best["score"], rel=1e-4)


def test_an_explanation_needs_someone_of_whom_something_is_known(model):
    for asked, cause in (
        ({"item": "1"}, "Say what"),
        ({"user": "1"}, "Say what"),
        ({"item": "1", "history": ["x"]}, "no item of this history"),
        ({"user": ["1", "2"], "item": "1", "history": ["3"]}, "one user"),
    ):
        with pytest.raises(lightcf.LightcfError, match=cause):
            model.explain(**asked)


def test_lightgcn_contributions_are_its_paths_through_each_history_item(planted):
    model = lightcf.fit(planted[0], preset="paper", dim=8, layers=2, epochs=1)
    edges, (users, items) = normalised(planted[0].graph).toarray(), np.split(model.scorer.weights["table"], [120])
    wanted = edges[5] * ((items + edges.T @ users) @ model.scorer.items[11]) / 3
    *rows, own = model.explain("5", "11").to_pylist()
    assert [row["contribution"] for row in rows] == pytest.approx([wanted[int(row["item"])] for row in rows], abs=1e-7)
    assert own["contribution"] == pytest.approx(users[5] @ model.scorer.items[11] / 3, abs=1e-7)


def test_a_sharpened_model_is_explained_by_the_history(planted):
    model = lightcf.fit(planted[0], "lightgcn", dim=8, epochs=5, sharpening=0.5, progress=False)
    best = model.recommend(list(range(20)), k=1).to_pylist()
    rests = [model.explain(row["user"], row["item"])["contribution"][-1].as_py() for row in best]
    assert sum(rests) < 0.5 * sum(row["score"] for row in best)


def test_questions_about_unknown_ids_show_known_ones(model):
    for question in (lambda: model.similar("x"), lambda: model.explain("x", "1"), lambda: model.explain("1", "x")):
        with pytest.raises(lightcf.UnknownId, match=r"'x'.*\['0', '1', '2'\]"):
            question()


def test_popularity_says_what_it_cannot_answer(planted):
    model = lightcf.fit(planted[0], "popularity")
    for question in (lambda: model.similar("1"), lambda: model.explain("1", "2"), model.vectors):
        with pytest.raises(lightcf.LightcfError, match="popularity model"):
            question()


def test_exported_vectors_give_the_models_scores(model, cli):
    model.save("model.safetensors")
    assert cli("export", "model.safetensors", "--out", "items.parquet", "--json").json["rows"] == 60
    assert cli("export", "model.safetensors", "--users", "--out", "users.parquet").status == 0
    items, users = (
        dict(zip(*pq.read_table(f"{side}.parquet").to_pydict().values(), strict=True)) for side in ("items", "users")
    )
    for row in model.recommend("9").to_pylist():
        assert np.dot(users["9"], items[row["item"]]) == pytest.approx(row["score"], rel=1e-5)
    assert "cannot hold a vector" in cli("export", "model.safetensors", "--out", "items.csv").stderr


def test_titles_are_shown_wherever_items_are(tmp_path, cli):
    (tmp_path / "titles.csv").write_text("item,title\na,Apple\nb,Bread\n")
    log = pa.table({"user": list("11223"), "item": list("abbca")})
    lightcf.fit(lightcf.read(log, titles="titles.csv"), dim=8, epochs=1, out="model.safetensors")
    questions = ["recommend", "--history", "a"], ["similar", "--item", "a"], ["explain", "--user", "2", "--item", "a"]
    for command, *options in questions:
        rows = cli(command, "model.safetensors", *options, "--json").json
        assert {row["item"]: row["title"] for row in rows if row["item"]} == {"b": "Bread", "c": None}
