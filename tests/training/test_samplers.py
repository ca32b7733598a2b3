from collections import Counter

import numpy as np
import pytest
import torch
from comparing import follows
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array

from lightcf import LightcfError
from lightcf.samplers import SAMPLERS, Epoch, Pool

NAMES = list(SAMPLERS.built_in)
LOG = np.array(
    [
        [0, 0, 0, 1, 0, 0, 0, 0, 0],
        [1, 0, 0, 0, 0, 0, 0, 0, 1],
        [0, 0, 0, 0, 0, 0, 0, 0, 0],
        [1, 1, 0, 1, 0, 1, 0, 0, 0],
        [0, 1, 1, 0, 1, 0, 1, 1, 1],
    ]
)
DEGREES = LOG.sum(1)
PER_USER = 3
SHARES = {
    "interaction": DEGREES,
    "user-uniform": DEGREES > 0,
    "user-balanced": DEGREES > 0,
    "user-batch": np.minimum(DEGREES, PER_USER),
    "user-batch-replace": np.minimum(DEGREES, PER_USER),
}


@pytest.fixture
def epochs(path):
    def draw(name, count, log=LOG, negatives=True, **settings):
        sizes = {"batch_users": 3, "per_user": PER_USER} if "batch" in name else {"batch_size": 5}
        sampler, pool = (
            SAMPLERS.find(name)(**sizes | settings),
            Pool.of(csr_array(log, dtype=np.float32), negatives, path),
        )
        rng, _ = np.random.default_rng(0), torch.manual_seed(0)
        drawn = [sampler.draw(pool, rng) for _ in range(count)]
        assert {nodes.device.type for nodes in drawn[0][:3]} == {path}
        return [Epoch(*(nodes.cpu().numpy() for nodes in epoch[:3]), epoch.cuts) for epoch in drawn]

    return draw


def tally(drawn, log=LOG):
    """Counts by user, positive and negative."""
    counts = np.zeros((*log.shape, log.shape[1]), int)
    for epoch in drawn:
        np.add.at(counts, epoch[:3], 1)
    return counts


@pytest.mark.parametrize("name", NAMES)
def test_triples_follow_the_samplers_own_distribution(epochs, name):
    counts = tally(epochs(name, 1500))
    even = LOG[:, :, None] * (1 - LOG)[:, None] / np.maximum(DEGREES * (9 - DEGREES), 1)[:, None, None]
    for shares in SHARES.values():
        assert follows(counts, even * shares[:, None, None]) == np.array_equal(shares, SHARES[name])


@pytest.mark.parametrize("name", NAMES)
def test_the_order_is_shuffled(epochs, name):
    drawn = epochs(name, 1000)
    shares = DEGREES if name == "interaction" else DEGREES > 0
    for place in (0, -1):
        assert follows(np.bincount([epoch.users[place] for epoch in drawn], minlength=5), shares)


def test_interaction_takes_every_pair_once(epochs):
    assert np.array_equal(tally(epochs("interaction", 1)).sum(2), LOG)


def test_only_user_balanced_gives_every_user_the_same_count(epochs):
    def counts(name):
        return {tuple(np.bincount(epoch.users, minlength=5)) for epoch in epochs(name, 20)}

    assert counts("user-balanced") == {(3, 3, 0, 3, 3)}
    assert len(counts("user-uniform")) > 10


@pytest.mark.parametrize(("name", "repeats"), [("user-batch", False), ("user-batch-replace", True)])
@pytest.mark.parametrize("column", ["positives", "negatives"])
def test_user_batches_repeat_items_only_with_replacement(epochs, name, repeats, column):
    pairs = [Counter(zip(epoch.users, getattr(epoch, column), strict=True)) for epoch in epochs(name, 50)]
    assert any(max(counts.values()) > 1 for counts in pairs) == repeats


@pytest.mark.parametrize(
    ("name", "cuts"),
    [("interaction", [0, 5, 10, 13]), ("user-uniform", [0, 5, 10, 13]), ("user-balanced", [0, 5, 10, 12])],
)
def test_a_short_last_batch_is_kept(epochs, name, cuts):
    assert epochs(name, 1)[0].cuts == cuts


def test_without_a_batch_size_an_epoch_has_the_steps_asked_for(epochs):
    (epoch,) = epochs("interaction", 1, np.tile(LOG, (1000, 1)), batch_size=None, steps_per_epoch=7)
    assert len(epoch.cuts) - 1 == 7


@pytest.mark.parametrize("name", ["user-batch", "user-batch-replace"])
@pytest.mark.parametrize(("epoch_users", "sizes"), [(100, [3, 1]), (3, [3]), (2, [2])])
def test_user_batches_hold_whole_users_up_to_the_cap(epochs, name, epoch_users, sizes):
    for epoch in epochs(name, 10, epoch_users=epoch_users):
        assert [len(set(batch)) for batch in np.split(epoch.users, epoch.cuts[1:-1])] == sizes
        assert len(set(epoch.users)) == sum(sizes)


@pytest.mark.parametrize("name", NAMES)
def test_positives_are_drawn_in_proportion_to_their_weights(epochs, name):
    log = np.array([[0.5, 1, 0, 2.2, 4, 0, 0, 0, 0]])
    counts = tally(epochs(name, 1000, log), log).sum(2)
    assert follows(counts, log)
    assert not follows(counts, log > 0)


@pytest.mark.parametrize("name", NAMES)
def test_a_user_with_every_item_is_skipped_under_every_loss(epochs, name):
    log = np.array([[1, 1, 1], [1, 1, 0]])
    for negatives in (True, False):
        assert {user for epoch in epochs(name, 10, log, negatives) for user in epoch.users} == {1}


def test_there_must_be_something_to_learn(epochs):
    with pytest.raises(LightcfError, match="every item"):
        epochs("interaction", 1, np.ones((2, 3)))


@pytest.mark.parametrize("name", NAMES)
@given(
    log=arrays(float, (5, 4), elements=st.sampled_from([1, 0, 0.01, 30]), fill=st.nothing()).filter(
        lambda log: (log.any(1) & ~log.all(1)).any()
    )
)
def test_positives_are_owned_negatives_are_not_and_no_batch_is_empty(epochs, name, log):
    for users, positives, negatives, cuts in epochs(name, 3, log):
        assert log[users, positives].all()
        assert not log[users, negatives].any()
        assert min(*positives, *negatives) >= 0
        assert (cuts[0], cuts[-1]) == (0, len(users))
        assert np.diff(cuts).min() > 0


def test_a_few_negatives_among_many_are_distinct_and_even(epochs):
    log = np.array([[1, 1] + [0] * 12])
    counts = np.zeros((14, 14), int)
    np.add.at(counts, tuple(np.transpose([epoch.negatives for epoch in epochs("user-batch", 2000, log)])), 1)
    assert follows(counts, np.outer(1 - log, 1 - log) * (1 - np.eye(14)))
