"""Simulated studies in which the truth is known."""

import numpy as np
import pytest
from scipy import stats

from lightcf.evaluation.statistics import difference, differences, holm, over_seeds, winner

LEVEL = 0.05


def simulated(rng, advantages, luck, taste=0.1, seeds=3, users=200):
    """Users differ in ease and in which model suits them, and a lucky run lifts all users at once."""
    ease = rng.normal(0.3, 0.2, users)
    return {
        model: dict(
            enumerate(
                ease
                + advantage
                + rng.normal(0, taste, users)
                + rng.normal(0, luck, (seeds, 1))
                + rng.normal(0, 0.02, (seeds, users))
            )
        )
        for model, advantage in enumerate(advantages)
    }


def named(scores):
    return winner(list(scores), differences(scores, LEVEL), LEVEL)


def test_a_planted_difference_is_found():
    rng = np.random.default_rng(0)
    assert sum(named(simulated(rng, [0, 0.1, 0], luck=0.005)) == 1 for _ in range(100)) >= 95


@pytest.mark.parametrize("models", [2, 3])
@pytest.mark.parametrize(("luck", "taste", "seeds"), [(0, 0.1, 3), (0.03, 0, 3), (0.03, 0.1, 2), (0.03, 0.1, 3)])
def test_equal_models_have_a_winner_no_more_often_than_the_level_allows(models, luck, taste, seeds):
    rng, studies = np.random.default_rng(1), 1000
    false = sum(named(simulated(rng, [0] * models, luck, taste, seeds)) is not None for _ in range(studies))
    assert stats.binomtest(false, studies, LEVEL, alternative="greater").pvalue > 0.01


def test_users_alone_would_mistake_luck_for_a_difference():
    rng = np.random.default_rng(2)
    found = [difference(*simulated(rng, [0, 0], luck=0.03).values(), LEVEL) for _ in range(200)]
    assert sum(each.p_users < LEVEL for each in found) > 60


def test_a_tie_at_the_top_and_a_single_seed_name_no_winner():
    rng = np.random.default_rng(3)
    tied = simulated(rng, [0.5, 0], luck=0)
    assert named(tied) == 0
    assert named(tied | {2: tied[0]}) is None
    assert named(simulated(rng, [0.5, 0], luck=0, seeds=1)) is None


def test_against_scipy_and_a_worked_example():
    a, b = simulated(np.random.default_rng(4), [0.01, 0], luck=0.01).values()
    expected = stats.ttest_rel(*(np.mean(list(scores.values()), 0) for scores in (a, b)))
    assert difference(a, b, LEVEL).p_users == pytest.approx(expected.pvalue)
    values = [0.1, 0.14, 0.11, 0.2]
    mean, margin = over_seeds(values, LEVEL)
    assert (mean - margin, mean + margin) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert holm([0.04, 0.01, 0.03, 0.005]) == pytest.approx([0.06, 0.03, 0.06, 0.02])
