"""Lists under rules equal those of a brute-force reference, and each way to write a rule means what it says."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lightcf
from lightcf import LightcfError, Recommender
from lightcf.data.catalogue import Catalogue
from lightcf.data.ids import Ids, text_array
from lightcf.scorers import Counts, ItemMatrix, Query, Vectors
from lightcf.scorers.likeness import item_vectors

ITEMS, USERS = 200, 60
TEXT = pa.large_string()
KINDS = {"category": "category", "brand": "category", "price": "number", "tags": "tags"}
TYPES = {"number": pa.float64(), "tags": pa.large_list(TEXT), "date": pa.timestamp("s")}


def with_catalogue(data, ids, columns, kinds):
    arrays = {name: pa.array(cells, TYPES.get(kinds[name], TEXT)) for name, cells in columns.items()}
    return replace(data, catalogue=Catalogue(Ids(text_array(ids)), arrays, kinds))


@pytest.fixture(scope="module")
def cells():
    """One category holds nearly everything, so that a cap on it needs a deep search."""
    rng = np.random.default_rng(0)
    return {
        f"i{n}": {
            "category": rng.choice(["a", "b", "c", "d", None], p=[0.91, 0.03, 0.02, 0.02, 0.02]),
            "brand": str(rng.choice(list("uvwxyz"))),
            "price": None if n % 17 == 0 else float(rng.integers(100)),
            "tags": [tag for tag in "pqrs" if rng.random() < 0.4],
        }
        for n in range(ITEMS)
    }


@pytest.fixture(scope="module")
def models(cells):
    rng = np.random.default_rng(1)
    items = np.append(np.arange(ITEMS), rng.integers(ITEMS, size=700))
    log = {"user": [f"u{n}" for n in rng.integers(USERS, size=len(items))], "item": [f"i{n}" for n in items]}
    plain = lightcf.read(pa.table(log | {"time": 1_700_000_000 + rng.integers(10**7, size=len(items))}))
    data = with_catalogue(plain, list(cells), {name: [row[name] for row in cells.values()] for name in KINDS}, KINDS)
    timed = lightcf.fit(plain, progress=False)
    assert timed.scorer.kind == "temporal"
    scorers = {
        "vectors": Vectors(rng.normal(size=(USERS, 8)), rng.normal(size=(ITEMS, 8))),
        "matrix": ItemMatrix(data, rng.normal(size=(ITEMS, ITEMS)) - 0.5),  # mostly negative scores
        "counts": Counts(data, rng.random(ITEMS)),
        "temporal": timed.scorer,
    }
    return {name: Recommender(data, scorer) for name, scorer in scorers.items()}


TESTS = {
    "category=A": lambda row: row["category"] == "a",
    "category!=a": lambda row: row["category"] != "a",
    "brand=u,V,w": lambda row: row["brand"] in "uvw",
    "price=20..70": lambda row: row["price"] is not None and 20 <= row["price"] <= 70,
    "price>90": lambda row: row["price"] is not None and row["price"] > 90,
    "tags=p,q": lambda row: bool({"p", "q"} & {*row["tags"]}),
    "tags!=r": lambda row: "r" not in row["tags"],
}
RULES = st.fixed_dictionaries(
    {
        "where": st.lists(st.sampled_from(list(TESTS)), max_size=2),
        "boost": st.dictionaries(st.sampled_from(list(TESTS)), st.sampled_from([0.01, 0.6, 1.7, 1000]), max_size=4),
        "max_per": st.dictionaries(st.sampled_from(list(KINDS)), st.integers(1, 3), max_size=2),
        "diversity": st.sampled_from([0, 0, 0.4]),
        "k": st.sampled_from([1, 3, 5, 12, 300]),
    }
)


def reference(model, cells, scores, barred, log_odds, where, boost, max_per, diversity, k):
    """Score everything, sort it, and walk down the ranking."""
    ranking = []
    for item, score in zip(model.data.items, scores.tolist(), strict=True):
        factor = np.prod([factor for test, factor in boost.items() if TESTS[test](cells[item])])
        if item not in barred and all(TESTS[test](cells[item]) for test in where):
            ranking.append((item, score + np.log(factor) if log_odds else score * factor ** np.sign(score)))
    ranking.sort(key=lambda pair: -pair[1])
    chosen, counts, window = [], Counter(), ranking[: 3 * k]
    vectors = item_vectors(model.scorer, model.data)[model.data.items.rows([item for item, _ in window])]
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    relevance, likeness = np.array([score for _, score in window]), np.zeros(len(window))
    relevance = (relevance - relevance.min(initial=np.inf)) / (np.ptp(relevance) + 1e-30) if window else relevance

    def groups(place):
        row = cells[ranking[place][0]]
        values = {name: row[name] if name == "tags" else [row[name]] for name in max_per}
        return [(name, value) for name in max_per for value in values[name] if value is not None]

    while len(chosen) < k:
        merits = (1 - diversity) * relevance - diversity * likeness
        order = [*np.argsort(-merits, kind="stable").tolist(), *range(len(window), len(ranking))]
        taken = set(chosen)
        fitting = (n for n in order if n not in taken and all(counts[each] < max_per[each[0]] for each in groups(n)))
        if (best := next(fitting, None)) is None:
            break
        chosen.append(best)
        counts.update(groups(best))
        likeness = np.maximum(likeness, units @ units[best]) if best < len(window) else likeness
    return [ranking[place] for place in chosen]


def keywords(rules):
    return rules | {"boost": [f"{test}:{factor}" for test, factor in rules["boost"].items()]}


def assert_same(rows, wanted):
    assert [row["item"] for row in rows] == [item for item, _ in wanted]
    assert [row["score"] for row in rows] == pytest.approx([score for _, score in wanted], rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("name", ["vectors", "matrix", "counts", "temporal"])
@given(rules=RULES, user=st.integers(0, USERS - 1), barred=st.sets(st.integers(0, ITEMS - 1), max_size=40))
def test_lists_equal_the_reference(models, cells, name, rules, user, barred):
    model, user, barred = models[name], f"u{user}", {f"i{n}" for n in barred}
    query = Query(model.data, model.data.users.rows([user]))
    seen = set(model.data.items.take(query.only_history().items).to_pylist())
    wanted = reference(model, cells, model.scorer.scores(query)[:, 0], seen | barred, name == "temporal", **rules)
    options = keywords(rules) | {"exclude_pairs": {user: barred, "u0" if user != "u0" else "u1": ["i1"]}}
    assert_same(model.recommend(user, **options).to_pylist(), wanted)
    batch = model.recommend(["u0", "stranger", user, "u1", "u2"], **options).to_pylist()
    assert_same([row for row in batch if row["user"] == user][: len(wanted)], wanted)
    if name == "temporal":  # the others' fallback has ties
        trends = model.scorer.fallback().scores(query)[:, 0]
        fallback = [row for row in batch if row["user"] == "stranger"]
        if not rules["diversity"] and not rules["max_per"]:
            scores = [score for _, score in reference(model, cells, trends, set(), False, **rules)]
            assert [row["score"] for row in fallback] == pytest.approx(scores, rel=1e-4)


@given(rules=RULES, item=st.integers(0, ITEMS - 1))
def test_neighbours_equal_the_reference(models, cells, rules, item):
    model, item = models["vectors"], f"i{item}"
    units = model.scorer.items / np.linalg.norm(model.scorer.items, axis=1, keepdims=True)
    wanted = reference(model, cells, units @ units[model.data.items.rows([item])[0]], {item}, False, **rules)
    assert_same(model.similar(item, **keywords(rules)).to_pylist(), wanted)


@pytest.mark.parametrize("name", ["vectors", "matrix", "temporal"])
def test_everyone_gets_the_list_that_they_get_alone(models, name, monkeypatch):
    monkeypatch.setattr("lightcf.scorers.ranker.ENTRIES_PER_BLOCK", 100)
    monkeypatch.setattr("lightcf.scorers.rules.ENTRIES", 1000)
    model = models[name]
    pairs = pa.concat_tables(model.recommend_all(k=2)).select(["user", "item"])
    options = {"k": 4, "where": "price<90", "boost": "brand=u:2", "max_per": "category=1", "diversity": 0.2}
    lists = pa.concat_tables(model.recommend_all(exclude_pairs=pairs, **options)).select(["user", "item"]).to_pylist()
    barred = pairs.to_pandas().groupby("user")["item"].agg(list)
    with ThreadPoolExecutor(2) as threads:
        alone = threads.map(lambda user: model.recommend(user, exclude=barred[user], **options), model.data.users)
        assert lists == pa.concat_tables(alone).select(["user", "item"]).to_pylist()


def test_a_rule_that_keeps_coming_gives_the_same_lists(models):
    """Its items get an index of their own, which must not outlive the rule."""
    model = Recommender(models["vectors"].data, models["vectors"].scorer)
    everyone, prices = list(model.data.users), model.data.attributes.columns["price"].to_numpy(zero_copy_only=False)
    for most in range(-1, 30, 3):
        wanted = model.recommend(everyone, only=model.data.items.where(prices <= most))
        assert model.recommend(everyone, where={"price": {"max": most}}) == wanted
        del model.rulebook


def test_a_model_without_vectors_has_a_likeness_too(planted):
    model = lightcf.fit(planted[0], "popularity")
    vectors = item_vectors(model.scorer, model.data)
    units, together = vectors / np.linalg.norm(vectors, axis=1, keepdims=True), model.data.matrix.T @ model.data.matrix
    assert np.corrcoef((units @ units.T).ravel(), together.toarray().ravel())[0, 1] > 0.7


def test_rules_that_bind_nothing_change_nothing(models):
    for model in models.values():
        idle = {"where": [], "boost": "brand=u:1", "max_per": "brand=10", "diversity": 0}
        assert model.recommend(["u1", "u2"], **idle) == model.recommend(["u1", "u2"])


SMALL = {
    "Brand": ["Smith, Jones", "Smith", "jones", "ÉCOLE", None, "a.*'; --"],
    "price": [5, 10, 50, 50.5, None, -2],
    "tags": [["Red", "red"], ["red", "big"], [], None, ["big"], ["=1+1"]],
    "in stock": ["Yes", "no", "TRUE", "n", None, "yes"],
    "sale": [1, 0, 0, 1, None, 0],
    "added": [datetime(2024, 1, 31, 15), datetime(2024, 1, 31), datetime(2024, 2, 1), datetime(2023, 5, 1), None, None],
    "score": ["1..2", "@b", "x:y", "", "=2", "1..2"],
    "=a<b": list("xyxyxy"),
}


@pytest.fixture(scope="module")
def small():
    data = lightcf.read(pa.table({"user": ["u"] * 6 + ["v"], "item": [*"abcdef", "a"]}))
    kinds = dict.fromkeys(SMALL, "category") | {"price": "number", "sale": "number", "tags": "tags", "added": "date"}
    data = with_catalogue(data, list("abcdef"), SMALL, kinds)
    return Recommender(data, ItemMatrix(data, np.tile(np.arange(6, 0, -1), (6, 1))))


def listed(table):
    return "".join(table["item"].to_pylist())


@pytest.mark.parametrize(
    ("where", "items"),
    [
        ("brand=smith, jones", "a"),
        ("brand = jones,smith", "bc"),
        ("brand=école,Smith, Jones", "ad"),
        ("brand!=smith", "acdef"),
        ("brand=", "e"),
        ("brand!=", "abcdf"),
        ("brand=a.*'; --", "f"),
        ("brand=.*", ""),
        ("price=10..50", "bc"),
        ("price=..10", "abf"),
        ("price=50..", "cd"),
        ("price==5,50.50", "ad"),
        ("price=-3..-1,10", "bf"),
        ("price<50", "abf"),
        ("price<=50", "abcf"),
        ("price>50", "d"),
        ("price!=5..50", "def"),
        (["price>=10", "tags=RED,big"], "b"),
        ("tags!=red", "cdef"),
        ("in_stock=true", "acf"),
        ("in stock=0", "bd"),
        ("sale=yes", "ad"),
        ("added=2024-01-31", "ab"),
        ("added<=2024-01-31", "abd"),
        ("added>2024-01-31", "c"),
        ("added>2024-01-31T15:30+01:00", "ac"),
        ("added=2023..2024-01", "abd"),
        ("score=1..2", "af"),
        ("score=@b", "b"),
        ("=a<b=x", "ace"),
        ("tags@b", "abe"),
        ("tags!@a", "cdef"),
        ("brand@e", ""),
        ({"brand": "jones,smith"}, ""),
        ({"brand": ["Smith", None]}, "be"),
        ({"brand": []}, ""),
        ({"price": (10, 50), "sale": False}, "bc"),
        ({"price": [10, 50.5]}, "bd"),
        ({"price": {"above": 5, "max": None}}, "bcd"),
        ({"price": range(5, 50)}, "ab"),
        ({"in stock": np.True_, "tags": {"not": "red"}}, "cf"),
        ({"added": {"min": date(2024, 2, 1)}}, "c"),
        ({"score": "=2"}, "e"),
        ({"score": {"same_as": "a"}}, "af"),
    ],
)
def test_ways_to_write_a_test(small, where, items):
    assert listed(small.recommend("u", repeats=True, where=where)) == items


def test_a_bare_column_means_the_items_asked_about(small):
    assert listed(small.similar("a", where="tags")) == "b"
    assert listed(small.similar("e", where={"tags": {"same_as": None}})) == "b"
    assert listed(small.similar("a", where="tags!@")) == "cdef"
    assert listed(small.similar("a", boost="score:100", k=1)) == "f"
    assert listed(small.recommend(history=["a", "e", "unknown"], where="tags")) == "b"


def test_ways_to_write_boosts_and_caps(small):
    for boost in ("score=x:y:3", {"score": {"x:y": 3}}, [{"where": {"price": 50}, "factor": 3}]):
        assert listed(small.recommend("u", repeats=True, boost=boost, k=2)) == "ca"
    for max_per in ("tags=1", {"tags": 1}):
        assert listed(small.recommend("u", repeats=True, max_per=max_per)) == "acdef"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "colour=red"}, "no column 'colour'. Its columns are: Brand, price"),
        ({"columns": "colour"}, "no column 'colour'"),
        ({"where": "brand"}, "Write Brand=VALUE"),
        ({"where": "brand@z"}, "names the item 'z'"),
        ({"where": "brand>a"}, "has no order"),
        ({"where": "price=cheap"}, "holds numbers"),
        ({"where": "price=1,000"}, "holds numbers"),
        ({"where": "price<nan"}, "holds numbers"),
        ({"where": "price=50..10"}, "runs backwards"),
        ({"where": "added>31/01/2024"}, "holds dates"),
        ({"where": {"price": {"lt": 3}}}, "has the key 'lt'"),
        ({"where": {"price": [[3]]}}, "A value in a rule"),
        ({"where": 3}, "where takes"),
        ({"boost": "brand=x"}, "COLUMN=VALUE:FACTOR"),
        ({"boost": "brand=x:0"}, "COLUMN=VALUE:FACTOR"),
        ({"boost": {"brand": 2}}, "dict of boosts"),
        ({"max_per": "brand=0"}, "COLUMN=N"),
        ({"max_per": {"brand": 1.5}}, "whole number"),
        ({"diversity": 2}, "from 0 to 1"),
        ({"exclude": {"u": ["a"]}}, "exclude_pairs"),
        ({"exclude_pairs": pa.table({"a": [1], "b": [2]})}, "Name two of them"),
    ],
)
def test_mistakes(small, options, message):
    with pytest.raises(LightcfError, match=message):
        small.recommend_all(**options)


def test_a_model_without_a_catalogue(small):
    bare = Recommender(replace(small.data, catalogue=None), small.scorer)
    with pytest.raises(LightcfError, match="no item catalogue"):
        bare.recommend("v", where="brand=x")
    assert len(bare.recommend("v", diversity=0.5, exclude_pairs={"v": "b"})) == 4


def test_pairs_from_anywhere(small):
    Path("pairs.csv").write_text("sku,note,customer_id\nb,,v\nzz,,v\na,,new\nc,,\n")
    Path("none.csv").write_text("user,item\n")
    columns = {"user": ["v", "new"], "item": ["b", "a"]}
    for pairs in ("pairs.csv", columns, pd.DataFrame(columns), {"v": "b", "new": {"a", "zz"}}):
        assert listed(small.recommend(["v", "new", "other"], k=1, exclude_pairs=pairs)) == "cba"
        assert listed(small.recommend("v", history=["c"], k=1, exclude_pairs=pairs)) == "d"
    for pairs in ("none.csv", {}, pd.DataFrame(columns)[:0]):
        assert listed(small.recommend("v", k=1, exclude_pairs=pairs)) == "b"


def test_columns_reach_every_format(small):
    table = small.recommend("u", repeats=True, columns=["tags", "added", "score", "=a<b", "price"])
    assert table.column_names[5:] == ["tags", "added", "item_score", "=a<b", "price"]
    for name in ("out.csv", "out.jsonl", "out.parquet") * 2:  # each replaces its own output
        lightcf.write_tables(table, name)
    text = pd.read_csv("out.csv")
    assert (text["tags"][1], text["tags"][5], text["item_score"][4]) == ("red|big", "'=1+1", "'=2")
    assert "'=a<b" in text
    assert json.loads(Path("out.jsonl").read_text().splitlines()[0])["added"] == "2024-01-31T15:00:00"
    assert pq.read_table("out.parquet").to_pylist() == table.to_pylist()
    with pytest.raises(LightcfError, match="not an earlier output"):
        lightcf.write_tables(small.recommend("v"), "out.csv")
