import pytest
import torch
from comparing import assert_matches, index, normal
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import logsigmoid, normalize

from lightcf.losses import BPR, LOSSES, Batch, Softmax
from lightcf.ops import take

USER, ITEM = st.integers(0, 4), st.integers(5, 11)
TRIPLES = st.lists(st.tuples(USER, ITEM, ITEM), min_size=2, max_size=12)


def check(loss, formula, users, positives, negatives, device, scale=1):
    batch = Batch(*(index(nodes, device) for nodes in (users, positives, negatives)), 12, loss)
    assert_matches(
        lambda t: batch.ranking_loss(take(t, batch.nodes.values)),
        lambda t: formula(t[list(users)], t[list(positives)], t[list(negatives)]),
        [scale * normal(12, 8)],
        device,
    )


def bpr(users, positives, negatives):
    return -logsigmoid((users * (positives - negatives)).sum(1)).mean()


def hinge(users, positives, negatives):
    return (1 - (users * (positives - negatives)).sum(1)).clamp(min=0).sum() / 16


def bsl(users, positives, _):
    cosines = normalize(users) @ normalize(positives).T / 0.2
    others = cosines[~torch.eye(len(users), dtype=torch.bool)].view(len(users), -1)
    return (1.3 * others.exp().sum(1).log() - cosines.diag()).mean()


def directau(users, positives, _):
    def crowding(units):
        a, b = torch.triu_indices(len(units), len(units), 1)
        return (-2 * (units[a] - units[b]).square().sum(1)).exp().mean().log()

    users, positives = normalize(users), normalize(positives)
    return (users - positives).square().sum(1).mean() + 1.5 * (crowding(users) + crowding(positives)) / 2


SETTINGS = {
    bpr: {},
    hinge: {"hinge_divisor": 16},
    bsl: {"temperature": 0.2, "kappa": 1.3},
    directau: {"uniformity": 1.5},
}


@pytest.mark.parametrize("formula", SETTINGS)
@given(triples=TRIPLES)
def test_losses_match_their_formulas(path, formula, triples):
    loss = LOSSES.find(formula.__name__)(**SETTINGS[formula])
    users, positives, negatives = zip(*triples, strict=True)
    check(loss, formula, users, positives, negatives if loss.paired_negatives else [], path)


def test_softmax_with_one_group_of_negatives(path):
    def formula(users, positives, negatives):
        users, positives, negatives = map(normalize, (users, positives, negatives))
        return (1.3 * (users @ negatives.T / 0.2).exp().sum(1).log() - (users * positives).sum(1) / 0.2).mean()

    loss = Softmax(temperature=0.2, kappa=1.3, negatives=4, group_size=16, popular_negatives=0)
    check(loss, formula, [0, 3, 0, 1, 0], [5, 5, 6, 7, 8], [9, 11, 9, 10], path)


def test_bpr_survives_huge_margins(path):
    check(BPR(), bpr, [0, 0], [5, 6], [6, 5], path, scale=100)


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("bsl", lambda u, i, _: -torch.cosine_similarity(u, i).sum() / 0.2),
        ("directau", lambda u, i, _: 2 - 2 * torch.cosine_similarity(u, i).sum()),
    ],
)
def test_a_lone_pair_is_only_pulled_together(path, name, formula):
    check(LOSSES.find(name)(**{"temperature": 0.2} if name == "bsl" else {}), formula, [1], [7], [], path)
