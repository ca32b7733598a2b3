"""Making the signals of one moment from the events before it."""

import numpy as np
from scipy.sparse import csr_array

from lightcf.data.ordering import run_starts, sort_rows
from lightcf.kernels.candidates import PERIODS, periods
from lightcf.kernels.threads import parallel_for
from lightcf.kernels.transitions import REACH, near_items
from lightcf.models.ease import ease_weights
from lightcf.scorers.temporal.signals import HALF_LIVES, Signals
from lightcf.scorers.temporal.timeline import Timelines

NEIGHBOURS = 96
NEAR_HALF_LIFE = 8  # in horizons
EASE_ITEMS, EASE_EVENTS, EASE_NEIGHBOURS, EASE_HALF_LIFE, EASE_L2 = 2500, 500_000, 128, 6, 200
PRIOR = 0.3  # events that every item is taken to have


def make_signals(past: Timelines, vectors: np.ndarray, now: float, horizon: float, fading: bool) -> Signals:
    """The signals at the time `now`. Without `fading`, old events say as much about pairs of items as new ones."""
    ages, size = np.maximum(now - past.times, 0) / horizon, len(vectors)
    users = past.users()
    features, lift = _item_features(past, users, ages, size)
    shares = _shares(past, ages, np.exp(features[:, HALF_LIVES.index(1)]))
    near = _near(past, users, past.strengths * _faded(ages, NEAR_HALF_LIFE if fading else np.inf, 0.1), size)
    ease = _ease(past, users, past.strengths * _faded(ages, EASE_HALF_LIFE if fading else np.inf, 0.02), size)
    return Signals(np.array([now, horizon]), features, lift, shares, *near, *ease, vectors)


def _faded(ages: np.ndarray, half_life: float, floor: float = 0) -> np.ndarray:
    return (floor + (1 - floor) * np.exp2(-ages / half_life)).astype(np.float32)


def _item_features(past: Timelines, users: np.ndarray, ages: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    counts = np.array([np.bincount(past.items, past.strengths * _faded(ages, each), size) for each in HALF_LIVES])
    # Against the count of a typical event's item, which does not grow with the log or with its tail of rare items.
    shares = (counts + PRIOR) / (np.square(counts).sum(1) / np.maximum(counts.sum(1), 1e-9) + PRIOR)[:, None]
    keys = np.sort(users * np.int64(size) + past.items)
    repeats = np.bincount(keys[~run_starts(keys)] % size, minlength=size) / (
        np.bincount(past.items, minlength=size) + 2
    )
    features = np.column_stack([*np.log(shares), repeats])
    return features.astype(np.float32), np.sqrt(shares[1] * shares[2] / shares[3] / shares[4]).astype(np.float32) ** 0.5


def _shares(past: Timelines, ages: np.ndarray, now: np.ndarray) -> np.ndarray:
    cells = past.items * np.int64(PERIODS) + periods(ages)
    counts = np.bincount(cells, minlength=len(now) * PERIODS).reshape(-1, PERIODS)
    return (counts / np.maximum(counts.sum(0), 1) * (now.sum() / now)[:, None]).astype(np.float32)


def _near(past: Timelines, users: np.ndarray, weights: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    visits = np.flatnonzero(run_starts(users) | run_starts(past.times))
    sizes = np.diff(visits, append=len(users))
    places = (visits - past.starts[users[visits]] + (sizes - 1) / 2).repeat(sizes).astype(np.float32)
    weights = np.sqrt(weights / np.sqrt(np.minimum(sizes, REACH)).repeat(sizes)).astype(np.float32)
    by_item, _ = sort_rows(past.items.astype(np.int64))
    starts = np.append(0, np.bincount(past.items, minlength=size).cumsum())
    norms = np.sqrt(np.bincount(past.items, np.square(weights), size) + 3).astype(np.float32)
    items, values = np.empty((size, NEIGHBOURS), np.int32), np.zeros((size, NEIGHBOURS, 3), np.float32)
    arguments = starts, by_item, users, past.items, places, weights, norms, items, values
    parallel_for(near_items, size, *arguments, work=8 * REACH * len(users), parts=16)
    return items, values


def _ease(
    past: Timelines, users: np.ndarray, weights: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """EASE among the items that are now most popular, kept as each one's largest weights."""
    popularity = np.bincount(past.items, weights, size)
    chosen = np.argsort(-popularity, kind="stable")[: min(EASE_ITEMS, np.count_nonzero(popularity))].astype(np.int32)
    rows = np.full(size, -1, np.int32)
    rows[chosen] = np.arange(len(chosen))
    kept = rows[past.items] >= 0
    if (count := np.count_nonzero(kept)) > EASE_EVENTS:  # whole users, spread evenly
        kept &= users * 0.6180339887 % 1 < EASE_EVENTS / count
    faded = csr_array((weights[kept], (users[kept], rows[past.items[kept]])), (len(past.starts) - 1, len(chosen)))
    faded.data = np.minimum(faded.data, 1)
    matrix = ease_weights(faded, EASE_L2)
    width = min(EASE_NEIGHBOURS, len(chosen))
    columns = np.argpartition(-np.abs(matrix), width - 1, 1)[:, :width]
    return rows, chosen[columns], np.take_along_axis(matrix, columns, 1)
