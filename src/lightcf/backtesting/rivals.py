"""The simple rivals: what a shop could do with a few lines of SQL."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from lightcf.backtesting.windows import Window
from lightcf.data.aggregate import is_positive
from lightcf.scorers import Query, Scorer
from lightcf.scorers.popularity import Counts

BEST_SELLERS, TRENDING, BUY_AGAIN = SIMPLE = "best-sellers", "trending", "buy-again"
FILLER = 1e-3  # the most that a trending item scores in a buy-again list


class Tally(Scorer):
    """A score for each item that all users share, plus any of the user's own. It is never saved."""

    kind: ClassVar[str] = "backtest-tally"

    def __init__(self, shared: np.ndarray, own: csr_array | None = None) -> None:
        self.shared, self.own = shared, own

    def arrays(self) -> dict[str, np.ndarray]:
        return {}

    def scores(self, query: Query) -> np.ndarray:
        table = self.shared[:, None].repeat(len(query), 1)
        return table if self.own is None else table + self.own[query.users].toarray().T


def faded_counts(window: Window, half_life: float) -> csr_array:
    """Users × items: the likes before the window, each halved for every `half_life` seconds of its age."""
    past = window.holdout.train
    assert past.events.times is not None
    weights = np.nan_to_num(0.5 ** ((window.start.timestamp() - past.events.times) / half_life))
    users, items = past.events.labels()
    counts = csr_array((weights * is_positive(past.events, past.feedback), (users.rows, items.rows)), past.matrix.shape)
    return counts.multiply(past.matrix.astype(bool)).astype(np.float32)


def trending(window: Window, half_life: float) -> Tally:
    """Faded counts, to which one user adds at most 1."""
    return Tally(faded_counts(window, half_life).minimum(1).sum(0))


def buy_again(window: Window, half_life: float) -> Tally:
    """The user's own faded counts, and then what is trending."""
    trend = trending(window, window.horizon).shared
    return Tally(FILLER * trend / (trend.max() or 1), faded_counts(window, half_life))


# Each with its half-lives, in horizons. The first serves where there is no earlier window to choose on.
FADING: dict[str, tuple[Callable[[Window, float], Tally], list[float]]] = {
    TRENDING: (trending, [1, 1 / 16, 1 / 4, 1 / 2, 2, 8]),
    BUY_AGAIN: (buy_again, [4, 1, 2, 8, 16]),
}


def simple_rival(name: str, window: Window, before: Window | None) -> tuple[Scorer, float | None]:
    """A rival's scorer for `window`, and its half-life in seconds: the one that did best in the window `before`."""
    if name == BEST_SELLERS:
        return Counts(window.holdout.train), None
    scorer, multiples = FADING[name]
    half_lives = [multiple * window.horizon for multiple in multiples]
    best = half_lives[0]
    if before is not None:
        best = max(half_lives, key=lambda each: before.holdout.score(scorer(before, each))[before.holdout.criterion])
    return scorer(window, best), best
