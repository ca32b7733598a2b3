import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import lightcf
from lightcf.scorers import ranker as module
from lightcf.scorers.vectors import Vectors

REFERENCE = Path(__file__).parents[1] / "reference" / "metrics.json"
TREC = {"recall": "recall", "ndcg": "ndcg_cut", "precision": "P", "hit_rate": "success", "map": "map_cut"}


def scoring(scores, train):
    """A recommender whose scores are exactly these."""
    vectors = Vectors(np.array(scores, np.float32), np.eye(train.shape[1], dtype=np.float32))
    return lightcf.Recommender(lightcf.read(csr_array(train)), vectors)


def table(*pairs):
    return pa.table({"user": [pair[0] for pair in pairs], "item": [pair[1] for pair in pairs]})


def test_the_values_of_lightgcns_authors():
    case = json.loads(REFERENCE.read_text())
    train, test = np.zeros((2, 12, 15))
    train[*np.transpose(case["graph"]["pairs"])] = test[*np.transpose(case["test_pairs"])] = 1
    recommender, expected = scoring(case["scores"], train), case["expected"]
    lists = recommender.recommend(expected["per_user"]["user"], k=5)
    assert lists["item"].to_pylist() == [str(item) for top in expected["per_user"]["top"] for item in top]
    metrics = recommender.evaluate(csr_array(test), k=5)
    for name in ("precision", "recall", "ndcg"):
        assert metrics[f"{name}@5"] == pytest.approx(expected[name], abs=1e-12)
    assert metrics.counts["users"] == 11


@given(seed=st.integers(0, 999), ks=st.sets(st.integers(1, 40), min_size=1, max_size=3), block=st.integers(1, 300))
def test_against_trec_eval(monkeypatch, seed, ks, block):
    monkeypatch.setattr(module, "ENTRIES_PER_BLOCK", block)
    rng = np.random.default_rng(seed)
    train = (rng.random((15, 30)) < 0.2) | (np.arange(30) % 15 == np.arange(15)[:, None])
    test = ~train & (rng.random((15, 30)) < rng.random((15, 1)) / 2)
    scores = rng.permutation(450).reshape(15, 30) - 225.0
    metrics = scoring(scores, train).evaluate(csr_array(test), k=ks)
    users = np.flatnonzero(test.any(1))
    relevant = {str(user): {str(item): 1 for item in np.flatnonzero(test[user])} for user in users}
    for k in ks:
        best = {user: sorted(np.flatnonzero(~train[user]), key=scores[user].item)[-k:] for user in users}
        run = {str(user): {str(item): scores[user, item] for item in best[user]} for user in users}
        measures = {f"{name}.{k}" for name in TREC.values()} | {"recip_rank"}
        theirs = pytrec_eval.RelevanceEvaluator(relevant, measures).evaluate(run).values()
        for ours, name in ({ours: f"{name}_{k}" for ours, name in TREC.items()} | {"mrr": "recip_rank"}).items():
            assert metrics[f"{ours}@{k}"] == pytest.approx(np.mean([user[name] for user in theirs])), ours
        assert metrics[f"coverage@{k}"] == len(set().union(*best.values())) / 30


def test_users_and_items_only_in_the_test_data_are_scored_and_counted():
    recommender = lightcf.fit(table("ax", "bx", "cx", "by", "cy", "cz"), "popularity")
    # a hits y and misses the unknown w; the unknown n hits on the fallback; b's pair was already seen.
    metrics = recommender.evaluate(table("ay", "aw", "nx", "bx"), k=1)
    assert metrics["recall@1"] == pytest.approx((1 / 2 + 1 + 0) / 3)
    assert metrics.counts.items() >= {"users": 3, "unknown_users": 1, "unknown_items": 1, "seen_pairs": 1}.items()


def test_a_user_with_an_empty_list_scores_zero():
    metrics = lightcf.fit(table("ax", "ay", "bx"), "popularity").evaluate(table("ax"), k=10)
    assert set(metrics.values()) == {0}


def test_test_data_with_other_ids_is_refused():
    with pytest.raises(lightcf.LightcfError, match="swapped"):
        lightcf.fit(table("ax", "by"), "popularity").evaluate(table("xa", "yb"))
