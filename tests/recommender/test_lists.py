import numpy as np
import pyarrow as pa
import pytest

import lightcf
from lightcf.scorers import ranker as module
from lightcf.scorers.vectors import Vectors


@pytest.fixture
def recommender():
    """Every user prefers z, y, x, w, which is the reverse of their popularity. c disliked z, and d has every item."""
    rows = ["aw5", "bw5", "bx5", "cw5", "cx5", "cy5", "cz1", "dw5", "dx5", "dy5", "dz5", "ev1"]
    users, items, ratings = zip(*rows, strict=True)
    data = lightcf.read(pa.table({"user": users, "item": items, "rating": list(map(int, ratings))}), min_rating=4)
    liking = [[{"w": 1, "x": 2, "y": 3, "z": 4, "v": 9}[item]] for item in data.items.text.to_pylist()]
    return lightcf.Recommender(data, Vectors(np.ones((5, 1), np.float32), np.array(liking, np.float32)))


def test_the_table(recommender):
    assert recommender.recommend(["b", "stranger", "a"], k=2).to_pydict() == {
        "user": ["b", "b", "stranger", "stranger", "a", "a"],
        "item": ["z", "y", "w", "x", "z", "y"],
        "score": [4, 3, 4, 3, 4, 3],
        "rank": [1, 2] * 3,
        "fallback": [False, False, True, True, False, False],
    }


@pytest.mark.parametrize(
    ("user", "options", "items"),
    [
        ("a", {}, "zyx"),
        ("c", {}, ""),
        ("d", {}, ""),
        ("e", {}, "wxyz"),
        ([], {}, ""),
        ("d", {"repeats": True}, "zyxw"),
        ("a", {"only": ["x", "w", "z", "unknown"]}, "zx"),
        ("a", {"only": []}, ""),
        ("a", {"exclude": ["z", "unknown"], "k": 1}, "y"),
        ("a", {"only": ["x", "y"], "exclude": "y"}, "x"),
        ("stranger", {"exclude": "w"}, "xyz"),
    ],
    ids=str,
)
def test_what_may_be_listed(recommender, user, options, items):
    assert "".join(recommender.recommend(user, **options)["item"].to_pylist()) == items


@pytest.mark.parametrize("options", [{"k": 1}, {"k": 99}, {"only": []}])
def test_a_list_is_the_same_alone_and_among_others(recommender, options):
    users = [*recommender.data.users.text.to_pylist(), "ünknown", ""]
    alone = pa.concat_tables(recommender.recommend(user, **options) for user in users)
    alone.validate(full=True)
    assert alone.equals(recommender.recommend(users, **options))


def test_all_users_come_in_blocks(recommender, monkeypatch):
    monkeypatch.setattr(module, "ENTRIES_PER_BLOCK", 4)
    tables = list(recommender.recommend_all(k=2))
    assert len(tables) == 3
    assert pa.concat_tables(tables) == recommender.recommend(recommender.data.users, k=2)


@pytest.mark.parametrize("k", [0, -1, 2.5, "3"])
def test_k_must_be_a_positive_whole_number(recommender, k):
    with pytest.raises(lightcf.LightcfError, match="k must be"):
        recommender.recommend("a", k=k)
