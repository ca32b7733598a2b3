"""Learning to reorder shortlists, from the held-out pairs that they hold."""

import numpy as np

from lightcf.evaluation.holdout import Holdout, K
from lightcf.fitting.reranking import Examples, train_reranker, untrained
from lightcf.scorers.reranker import Reranker

FOLDS = 4
UNITS = 16  # in each fold's network; the delivered one is their mean
STEPS, USERS_PER_STEP, RATE = 500, 128, 0.02
USERS_AT_A_TIME = 4096  # over all folds, when scoring
PENALTY = 10.0  # on the squared weights, against a loss that is summed over users
USER_POWER = 0.7  # a held-out pair weighs 1 / (their number for that user) to this power, much as in the metrics


def cross_fitted(
    items: np.ndarray, features: np.ndarray, fixed: np.ndarray, holdout: Holdout, seed: int
) -> tuple[Reranker, np.ndarray]:
    """A reranker, and each user's top items from one that never saw their held-out pairs.

    What is learned is added to the members' standardised scores, weighted by `fixed`.
    """
    listed = items >= 0
    hits = np.zeros(items.shape, np.float32)
    hits[listed] = holdout.wanted[listed.nonzero()[0], items[listed]] != 0
    hits /= holdout.sizes[:, None] ** USER_POWER
    rng, members = np.random.default_rng(seed), len(fixed)
    folds, merits, fitted = rng.permutation(len(items)) % FOLDS, np.empty_like(hits), []
    for fold in range(FOLDS):
        fitted.append(_fit(features, hits, listed, np.flatnonzero((folds != fold) & hits.any(1)), members, rng))
        fitted[-1].direct[:members] += fixed
        for users in np.array_split(np.flatnonzero(folds == fold), len(items) // USERS_AT_A_TIME + 1):
            merits[users] = fitted[-1](features[users].astype(np.float32))
    direct, hidden, bias, output = zip(*fitted, strict=True)
    mean = Reranker(np.mean(direct, 0), np.hstack(hidden), np.hstack(bias), np.hstack(output) / FOLDS)
    return mean, np.take_along_axis(items, np.argsort(np.where(listed, -merits, np.inf), 1)[:, :K], 1)


def _fit(
    features: np.ndarray,
    hits: np.ndarray,
    listed: np.ndarray,
    users: np.ndarray,
    members: int,
    rng: np.random.Generator,
) -> Reranker:
    """Minimise a softmax loss over each shortlist. With few users, the penalty keeps it near the members' mean."""

    def draw() -> Examples:
        batch = rng.choice(users, min(USERS_PER_STEP, len(users)), replace=False)
        return features[batch], [(listed[batch], hits[batch])]

    start = untrained(np.where(np.arange(features.shape[-1]) < members, 0.7 / members, 0), UNITS, rng)
    return train_reranker(start, draw, STEPS if len(users) else 0, RATE, PENALTY / max(len(users), 1))
