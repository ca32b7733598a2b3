"""New items and content: what is learned from a catalogue, and that it does no harm."""

import re
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lightcf
from lightcf.kernels.dense import unit_rows
from lightcf.scorers.content import nearest
from lightcf.scorers.content.terms import Vocabulary

DAY, START, KINDS = 86400, 1_700_000_000, 10
QUIET = {"progress": False}
NEW = [f"new{kind}" for kind in range(KINDS)]

pytestmark = pytest.mark.usefixtures("short_training")


@pytest.fixture(scope="module")
def log():
    """User n keeps to the kind n % 10, which item n has too. Item n is on sale from day n / 3 - 10 on."""
    rng = np.random.default_rng(0)
    users, days = np.arange(300).repeat(12), rng.uniform(0, 90, 3600)
    latest = np.minimum((days + 10) * 3 // KINDS, 29).astype(int)
    items = np.where(rng.random(3600) < 0.5, latest, rng.integers(latest + 1)) * KINDS + users % KINDS
    return pd.DataFrame({"user": users, "item": [f"i{n}" for n in items], "time": START + (days * DAY).astype(int)})


@pytest.fixture(scope="module")
def catalogue():
    rng, ids = np.random.default_rng(1), [f"i{n}" for n in range(300)] + NEW
    titles = [f"Kind{n % KINDS} model{rng.integers(20)}" for n in range(len(ids))]
    return pd.DataFrame({"item": ids, "title": titles, "shelf": rng.choice(list("abcde"), len(ids))})


@pytest.fixture(scope="module")
def models(log, catalogue, short_training):
    choices = {"temporal": {}, "lightgcn": {"model": "lightgcn", "epochs": 30}, "ease": {"model": "ease", "l2": 30}}
    return {name: lightcf.fit(log, items=catalogue, **options, **QUIET) for name, options in choices.items()}


@pytest.fixture(params=["temporal", "lightgcn", "ease"])
def model(request, models):
    return models[request.param]


def kinds(table):
    return [int(re.sub(r"\D", "", name)) % KINDS for name in table["item"].to_pylist()]


def test_a_new_item_is_placed_among_its_kind(model):
    assert model.record.content == ["title"]
    assert kinds(model.recommend(list(range(30)), only=NEW, k=1)) == [user % KINDS for user in range(30)]
    assert kinds(model.similar("new3", k=5)) == [3] * 5
    listed = model.recommend(history=["new7"], k=5)
    assert kinds(listed) == [7] * 5 and not any(listed["fallback"].to_pylist())
    assert kinds(model.basket(["new2"], k=3)) == [2] * 3
    assert [int(user) % KINDS for user in model.audience("new4", k=5)["user"].to_pylist()] == [4] * 5


def test_a_new_items_explanation_adds_up_to_its_score(model):
    score = model.recommend(3, only=["new3"])["score"][0].as_py()
    parts = model.explain(3, "new3")
    assert sum(parts["contribution"].to_pylist()) == pytest.approx(score, abs=1e-3)
    if "reason" in parts.column_names:
        assert parts["reason"][0].as_py().startswith("is like Kind3")


def test_a_history_with_a_new_item_is_explained_in_full(model):
    asked = {"history": ["i3", "new3", "i14"]}
    score = model.recommend(only=["i23"], **asked)["score"][0].as_py()
    parts = model.explain(item="i23", **asked).to_pandas().set_index("item")
    assert parts.contribution.sum() == pytest.approx(score, abs=1e-3)
    assert parts.contribution["new3"] > parts.contribution["i14"]
    assert "reason" not in parts or not parts.reason["i14"].startswith("is like")


def test_a_new_item_with_no_known_term_is_named_and_says_nothing(model, caplog):
    updated = lightcf.update(model, items=[{"item": "bare", "title": "Xyzzy"}], **QUIET)
    assert "such as 'bare'" in caplog.text
    assert all(updated.recommend(history=["bare"])["fallback"].to_pylist())
    with pytest.raises(lightcf.UnknownId, match="no term that the model knows"):
        updated.similar("bare")


def test_a_saved_model_gives_the_same_lists(model):
    model.save("model.safetensors")
    for options in ({}, {"only": NEW}):
        assert lightcf.load("model.safetensors").recommend([1, 2], **options) == model.recommend([1, 2], **options)


def test_exported_vectors_include_the_new_items_and_give_their_scores(models):
    model = models["lightgcn"]
    items, users = (model.vectors(side).to_pandas().set_index(side[:-1]).vector for side in ("items", "users"))
    score = model.recommend(3, only=["new3"])["score"][0].as_py()
    assert items["new3"] @ users["3"] == pytest.approx(score, rel=1e-4)


def test_an_update_adds_items_without_training(model):
    row = [{"item": "today", "title": "KIND5 deluxe"}]
    updated = lightcf.update(model, items=row, **QUIET)
    assert updated.record.updates is None and kinds(updated.similar("today", k=3, exclude=NEW)) == [5] * 3
    assert set(updated.recommend(5, only=[*NEW, "today"], k=2)["item"].to_pylist()) == {"today", "new5"}
    others = {"k": 5, "exclude": [*NEW, "today"]}
    assert updated.recommend(5, **others) == model.recommend(5, **others)
    changed = lightcf.update(updated, items=[{"item": "today", "title": "Kind6 deluxe"}], **QUIET)
    assert kinds(changed.similar("today", k=3, exclude=NEW)) == [6] * 3


def test_a_new_item_that_sells_becomes_known_and_a_retired_one_goes(model):
    sales = pd.DataFrame({"user": [1, 11, 21], "item": "new1", "time": START + 90 * DAY})
    updated = lightcf.update(model, sales, remove_items=["new2"], **QUIET)
    assert updated.data.items.rows("new1")[0] < updated.scorer.content.known
    listed = updated.recommend(2, only=NEW)["item"].to_pylist()
    assert sorted(listed) == sorted(set(NEW) - {"new2"})


def test_a_catalogue_can_come_after_the_fit(log, catalogue):
    bare = lightcf.fit(log, **QUIET)
    model = lightcf.update(bare, items=catalogue, **QUIET)
    assert kinds(model.recommend(list(range(10)), only=NEW, k=1)) == list(range(10))


def test_new_items_get_the_share_that_they_earned(log, catalogue, models):
    """Half of all sales go to the latest item of a kind. With thousands that never sold, a new one is a poor bet."""
    dead = pd.DataFrame({"item": [f"dead{n}" for n in range(3000)], "title": catalogue.title[:300].tolist() * 10})
    wary = lightcf.fit(log, items=pd.concat([catalogue, dead]), **QUIET)
    shares = [(each.rank(np.arange(300), 5).items >= 300).mean() for each in (models["temporal"], wary)]
    assert shares[0] > 0.1 > shares[1]


def test_a_catalogue_of_noise_changes_no_list(log, catalogue):
    noise = catalogue.assign(title=np.random.default_rng(2).permutation(catalogue.title))
    with_noise, without = (lightcf.fit(log, items=each, **QUIET) for each in (noise, None))
    assert with_noise.record.content == []
    assert np.array_equal(with_noise.rank(np.arange(300), 10).items, without.rank(np.arange(300), 10).items)
    assert len(with_noise.recommend(1, only=NEW)) == KINDS


@pytest.mark.parametrize("kind", ["vector", "number", "tags", "category"])
def test_each_kind_of_column_places_new_items(log, catalogue, kind):
    rng, own = np.random.default_rng(3), np.arange(len(catalogue)) % KINDS
    cells = {
        "vector": list(np.eye(KINDS)[own] + rng.normal(0, 0.05, (len(own), KINDS))),
        "number": 10.0**own,
        "tags": [f"t{each}|x{rng.integers(3)}" for each in own],
        "category": [f"c{each}" for each in own],
    }
    table = lightcf.read_catalogue(pd.DataFrame({"item": catalogue.item, "cells": cells[kind]}), kinds={"cells": kind})
    model = lightcf.fit(log, "ease", l2=30, items=table, **QUIET)
    assert kinds(model.recommend(list(range(10)), only=NEW, k=1)) == list(range(10))


def test_a_catalogue_with_nothing_to_read_still_lists_its_items(log):
    table = pd.DataFrame({"item": ["i1", "i2", "new"], "link": [f"https://shop.example/{n}" for n in range(3)]})
    assert lightcf.fit(log, "ease", l2=30, items=table, **QUIET).recommend(1, only=["new"])["item"].to_pylist() == [
        "new"
    ]


@given(st.lists(st.none() | st.text("aAbé É-1,—", max_size=8), min_size=1, max_size=12))
def test_texts_share_a_term_exactly_if_they_share_a_word(texts):
    def words(text):
        plain = unicodedata.normalize("NFKD", text or "").replace("\N{COMBINING ACUTE ACCENT}", "")
        return set(re.findall(r"\w+", plain.lower()))

    cells = pa.array(texts * 2, pa.large_string())
    rows = Vocabulary.of(cells, "text").encode(cells.slice(len(texts)), "text")
    assert ((rows @ rows.T).toarray() > 0).tolist() == [[bool(words(a) & words(b)) for b in texts] for a in texts]


def test_each_character_is_a_word_where_there_are_no_spaces():
    cells = pa.array(["緑茶", "紅茶", "珈琲"] * 2, pa.large_string())
    rows = Vocabulary.of(cells, "text").encode(cells, "text")
    assert ((rows @ rows.T).toarray()[0, :3] > 0).tolist() == [True, True, False]


def test_the_search_by_clusters_finds_nearly_all_the_nearest(monkeypatch):
    rng = np.random.default_rng(0)
    vectors = unit_rows((rng.normal(size=(100, 32)).repeat(50, 0) + rng.normal(0, 0.5, (5000, 32))).astype(np.float32))
    best, rows = np.argsort(-vectors[::10] @ vectors.T, 1)[:, :8], np.arange(len(vectors))
    assert np.array_equal(nearest.nearest(vectors, rows[::10], rows, 8)[0], best)
    monkeypatch.setattr(nearest, "MOST_EXACT", 0)
    found = nearest.nearest(vectors, rows[::10], rows, 8)[0]
    assert np.mean([np.isin(*pair).mean() for pair in zip(best, found, strict=True)]) > 0.95
