import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from lightcf.kernels.topk import VectorIndex
from lightcf.scorers import Filter, Query
from lightcf.scorers.vectors import Vectors
from lightcf.training import ranking


def check(users, items, k, seen=None, allowed=None):
    """Compare with a full sort, in which the lower item wins a tie. Whole numbers keep the scores exact."""
    seen = np.zeros((len(users), len(items)), bool) if seen is None else seen
    allowed = np.ones(len(items), bool) if allowed is None else allowed
    scores = np.where(allowed & ~seen, users @ items.T, -np.inf)
    best = np.argsort(-scores, kind="stable")[:, :k]
    scores, seen = np.take_along_axis(scores, best, 1), csr_array(seen)
    spans = np.column_stack([seen.indptr[:-1], seen.indptr[1:]]).astype(np.int64)
    found = VectorIndex(items.astype(np.float32)).top_k(users.astype(np.float32), k, spans, seen.indices, allowed)
    np.testing.assert_array_equal(found[0], np.where(np.isfinite(scores), best, -1))
    np.testing.assert_array_equal(found[1], scores)


def whole(*shape, low=-3, high=4, seed=0):
    return np.random.default_rng(seed).integers(low, high, shape)


@given(
    users=st.integers(1, 9),
    items=st.integers(1, 200),
    dim=st.integers(1, 9),
    k=st.integers(1, 220),
    seen=st.sampled_from([0, 0.2, 0.95, 1]),
    allowed=st.sampled_from([1, 0.5, 0]),
)
def test_any_shape_and_filter(users, items, dim, k, seen, allowed):
    rng = np.random.default_rng(items)
    masks = rng.random((users, items)) < seen, rng.random(items) < allowed
    check(whole(users, dim), whole(items, dim, seed=1), k, *masks)


@pytest.mark.parametrize("k", [1, 20])
def test_short_items_are_pruned_without_loss_for_many_users(k):
    items = whole(1000, 3, seed=1) * (300 // np.arange(1, 1001) + 1)[:, None]
    check(whole(600, 3), np.random.default_rng(0).permutation(items), k, whole(600, 1000, seed=2) > 2)


def test_when_all_scores_are_negative_the_shortest_items_win():
    check(whole(5, 4, low=1), whole(300, 4, low=-50, high=0, seed=1), 10)


def test_ties_go_to_the_lower_item_whatever_its_length():
    items = np.column_stack([np.full(300, 3), np.arange(300)])
    check(np.array([[7, 0], [0, 0], [-1, 0]]), items, 5)


def test_a_list_is_short_when_few_items_remain():
    check(whole(2, 4), whole(5, 4, seed=1), 20, np.array([[1, 0, 1, 1, 0], [1, 1, 1, 1, 1]], bool))


@pytest.mark.parametrize("dim", [7, 64])
def test_bytes_lose_nothing_for_one_user_or_many(dim):
    rng = np.random.default_rng(0)
    vectors = (rng.normal(size=(20_000, dim)) * rng.uniform(0.9, 1, (20_000, 1))).astype(np.float32)
    vectors[:900] = vectors[0] + rng.normal(0, 1e-3, (900, dim))  # closer to each other than bytes can tell
    users = np.vstack([vectors[:40], -vectors[900:940], np.zeros((1, dim), np.float32)])
    catalogue, seen, allowed = VectorIndex(vectors), np.arange(0, 20_000, 9, dtype=np.int32), rng.random(20_000) < 0.9
    spans = np.tile([0, len(seen)], (len(users), 1))
    together = catalogue.top_k(users, 20, spans, seen, allowed)
    alone = [catalogue.top_k(user[None], 20, spans[:1], seen, allowed) for user in users]
    for part, parts in zip(together, zip(*alone, strict=True), strict=True):
        np.testing.assert_array_equal(np.vstack(parts), part)
    allowed[seen] = False
    np.testing.assert_allclose(together[1], -np.sort(-users @ vectors[allowed].T)[:, :20], rtol=1e-5)


@given(users=st.integers(1, 9), items=st.integers(1, 60), k=st.integers(1, 70), seen=st.sampled_from([0, 0.3, 1]))
def test_a_devices_lists_are_the_kernels(users, items, k, seen, monkeypatch):
    monkeypatch.setattr(ranking, "SCORES_PER_BLOCK", 100)
    rng = np.random.default_rng(items)
    tables, seen = [rng.random((rows, 5), np.float32) for rows in (users, items)], rng.random((users, items)) < seen
    seen, rows = csr_array(seen), rng.permutation(users)
    spans = np.column_stack([seen.indptr[:-1], seen.indptr[1:]]).astype(np.int64)
    question = Query(None, rows), k, Filter(spans[rows], seen.indices, rng.random(items) < 0.8)
    found = ranking.OnDevice(*tables, device="cuda" if torch.cuda.is_available() else "cpu").top_k(*question)
    for part, expected in zip(found, Vectors(*tables).top_k(*question), strict=True):
        np.testing.assert_allclose(part, expected, rtol=1e-5)
