import pytest

import lightcf


@pytest.fixture
def study(planted):
    """A small, quick study of `planted`, which keywords change."""

    def compare(models="lightgcn", **changes):
        options = {"out": "out", "test": planted[1], "seeds": 1, "epochs": 3, "baselines": False, "threads": 1}
        settings = {"dim": 8} | changes.pop("settings", {})
        return lightcf.compare(planted[0], models, settings=settings, **options | changes)

    return compare


@pytest.fixture
def untimed():
    """A study's rows, without what differs from one execution to the next."""
    return lambda results: [{name: row[name] for name in row if "seconds" not in name} for row in results.rows]
