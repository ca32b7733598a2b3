"""Intervals, paired tests, Holm's correction, and when a winner may be named."""

import math
from collections.abc import Hashable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtrit

LEAST_EXPONENT = -16  # of a reported p-value
RESAMPLES = 1000

type Scores = Mapping[int, np.ndarray]  # by seed, each user's value


class Noise(NamedTuple):
    error: float  # the standard error of a mean
    freedom: int


class Estimate(NamedTuple):
    mean: float
    margin: float | None  # half the confidence interval; None where it cannot be told


class Difference(NamedTuple):
    mean: float
    margin: float | None
    p: float  # against the noise of both users and seeds
    p_users: float  # the plain paired t-test over users, which takes the seeds as given
    p_holm: float = 1.0


def spelled(value: Estimate | Difference | None) -> str:
    if value is None:
        return "diverged"
    return f"{value.mean:.4f}" + ("" if value.margin is None else f" ± {value.margin:.4f}")


def over_seeds(values: Sequence[float], level: float) -> Estimate:
    return Estimate(float(np.mean(values)), _margin([_noise(np.array(values))], level) if len(values) > 1 else None)


def over_users(users: np.ndarray, values: np.ndarray, level: float, seed: int) -> list[Estimate]:
    """The mean of each column of `values`, whose rows belong to `users`, with a bootstrap interval.

    Users are drawn with all their rows, because one user's rows are not independent.
    """
    _, owners, counts = np.unique(users, return_inverse=True, return_counts=True)
    if (size := len(counts)) < 2:
        return [Estimate(float(mean), None) for mean in values.mean(0)]
    totals, rng = np.column_stack([np.bincount(owners, column) for column in values.T]), np.random.default_rng(seed)
    draws = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    errors = np.std([drawn @ totals / (drawn @ counts) for drawn in draws], axis=0, ddof=1)
    return [
        Estimate(float(mean), _margin([Noise(error, size - 1)], level))
        for mean, error in zip(values.mean(0), errors, strict=True)
    ]


def difference(first: Scores, second: Scores, level: float) -> Difference:
    """A t-test on differences that are paired by user and by seed.

    A lucky seed lifts all users at once, so a test over users alone finds differences between copies of one model.
    Here the noise over seeds counts too. One seed decides nothing.
    """
    seeds = sorted(first.keys() & second.keys())
    if not seeds:
        return Difference(float(np.mean([*first.values()]) - np.mean([*second.values()])), None, 1.0, 1.0)
    gaps = np.array([first[seed] - second[seed] for seed in seeds], np.float64)
    mean, users = float(gaps.mean()), gaps.shape[1]
    if users < 2:
        return Difference(mean, None, 1.0, 1.0)
    of_users = _noise(gaps.mean(0))
    p_users = _p_value(mean, [of_users])
    if len(seeds) < 2:
        return Difference(mean, None, 1.0, p_users)
    both = [of_users, _noise(gaps.mean(1))]
    return Difference(mean, _margin(both, level), _p_value(mean, both), p_users)


def holm(p_values: Sequence[float]) -> np.ndarray:
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def differences[Key: Hashable](scores: Mapping[Key, Scores], level: float) -> dict[tuple[Key, Key], Difference]:
    """Test all pairs as one family. The result has each pair in both orders."""
    family = {(a, b): difference(scores[a], scores[b], level) for a, b in combinations(scores, 2)}
    tested = {}
    for ((a, b), found), adjusted in zip(family.items(), holm([each.p for each in family.values()]), strict=True):
        tested[a, b] = found._replace(p_holm=float(adjusted))
        tested[b, a] = tested[a, b]._replace(mean=-found.mean)
    return tested


def winner[Key: Hashable](
    rivals: Sequence[Key], tested: Mapping[tuple[Key, Key], Difference], level: float
) -> Key | None:
    """The one that is shown to beat every other, if there is one."""

    def beats_all(one: Key) -> bool:
        return all(
            tested[one, other].mean > 0 and tested[one, other].p_holm < level for other in rivals if other != one
        )

    return next(filter(beats_all, rivals), None) if len(rivals) > 1 else None


def _noise(values: np.ndarray) -> Noise:
    return Noise(float(np.sqrt(values.var(ddof=1) / len(values))), len(values) - 1)


def _margin(noises: list[Noise], level: float) -> float:
    """Banerjee's interval: each source's own t margin, added in squares. Welch's is too narrow with few seeds."""
    return math.hypot(*(stdtrit(noise.freedom, level / 2) * noise.error for noise in noises))


def _p_value(mean: float, noises: list[Noise]) -> float:
    """The level at which the interval just reaches zero."""

    def spare(exponent: float) -> float:
        return abs(mean) - _margin(noises, 10**exponent)

    if spare(0) <= 0:
        return 1.0
    return 10.0 ** (LEAST_EXPONENT if spare(LEAST_EXPONENT) > 0 else brentq(spare, LEAST_EXPONENT, 0))
