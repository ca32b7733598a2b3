"""Lengths of time, and the horizon that a log suggests."""

from datetime import timedelta

import numpy as np
import pytest

from lightcf import LightcfError
from lightcf.data.horizons import DAY, default_horizon, horizon_seconds, last_time, spoken

TIMES = 1.7e9 + np.linspace(0, 100 * DAY, 1001)


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("14d", 14),
        ("36h", 1.5),
        ("2w", 14),
        ("90 min", 1 / 16),
        (" 3 Days", 3),
        ("7", 7),
        (0.5, 0.5),
        (timedelta(2), 2),
    ],
)
def test_a_horizon_is_read(text, days):
    assert horizon_seconds(text) == days * DAY


@pytest.mark.parametrize("text", ["", "soon", "3m", "5ms", "-1d", "0d", 0, float("nan"), float("inf"), True, None])
def test_a_bad_horizon_is_refused(text):
    with pytest.raises(LightcfError, match="such as 14d"):
        horizon_seconds(text)


def test_the_default_is_the_last_tenth_whatever_strays_there_are():
    assert default_horizon(TIMES) == pytest.approx(10 * DAY)
    dirty = np.append(TIMES, [0, 0, 4e9, 4e9, 9e9, np.nan])
    assert default_horizon(dirty) == pytest.approx(10 * DAY, rel=0.05)
    assert last_time(dirty) == TIMES[-1]
    assert default_horizon(np.arange(5).repeat(20) * DAY) == DAY


@pytest.mark.parametrize("times", [[], [5.0], [np.nan] * 9, [7.0] * 50, [1.0, 2.0] + [7.0] * 50])
def test_times_without_information_give_no_horizon(times):
    assert default_horizon(np.array(times)) == 0


def test_lengths_are_spoken():
    said = [spoken(days * DAY) for days in (19.2, 21, 1.5, 1, 1 / 16, 120, 800)]
    assert said == ["19 days", "3 weeks", "36 hours", "1 day", "90 minutes", "4 months", "2 years"]
