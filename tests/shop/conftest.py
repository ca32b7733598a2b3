"""A shop whose orders each come from one of six ranges, and whose customers keep to two of those."""

import numpy as np
import pyarrow as pa
import pytest

import lightcf

DAY, START = 86400, 1_700_000_000


@pytest.fixture(scope="session")
def log():
    """Item i17 is in range 1. Customer u8 buys from ranges 2 and 3; the higher the number, the more often."""
    rng, rows = np.random.default_rng(0), []
    chances = np.arange(120) + 10
    for order, user in enumerate(rng.choice(120, 1200, p=chances / chances.sum())):
        first = (user + rng.integers(2)) % 6 * 10
        for line, item in enumerate(first + rng.choice(10, rng.integers(2, 6), replace=False)):
            rows.append((f"u{user}", f"i{item}", START + order * DAY // 12 + line, f"o{order}"))
    return pa.table(dict(zip(("user", "item", "timestamp", "order_id"), zip(*rows, strict=True), strict=True)))


@pytest.fixture(scope="session")
def learned(log):
    return lightcf.fit(log, progress=False)


@pytest.fixture(scope="session")
def fixed(log):
    return lightcf.fit(log, "popularity", progress=False)


@pytest.fixture(params=["learned", "fixed"])
def model(request):
    return request.getfixturevalue(request.param)
