"""Updating a model of format version 1, which kept only each pair's total and latest time."""

import time

import numpy as np

from lightcf.data import merging
from lightcf.data.events import Events
from lightcf.data.feedback import Weighting

DAY = 86_400
YEAR_1980 = 315_532_800  # an earlier time in a log of later ones is a number that was misread
WHOLE_LOG = 0.9  # the share of the mean user's pairs that an export of everything restates; guests may be missing


def corrected_times(times: np.ndarray) -> np.ndarray:
    """The times as they are read today. That version took `20240101` for seconds, and had one unit for a column."""
    known, tomorrow = times[~np.isnan(times)], time.time() + DAY
    days = (
        (known % 100 >= 1) & (known % 100 <= 31) & (known % 10_000 > 100) & (known % 10_000 < 1300) & (known % 1 == 0)
    )
    if len(known) and (days & (known > 19_000_000) & ((known < 21_000_000) | (known == 99_991_231))).all():
        months = (times // 10_000 - 1970) * 12 + times // 100 % 100 - 1
        firsts = np.nan_to_num(months).astype(np.int64).astype("M8[M]").astype("M8[s]").astype(np.int64)
        times = firsts + (times % 100 - 1) * DAY
    elif known.max(initial=0) > YEAR_1980:
        for unit in (1e3, 1e6, 1e9):
            times = np.where((times * unit > YEAR_1980) & (times * unit < tomorrow), np.round(times * unit, 3), times)
    # A time such as 9999-12-31 hid its pair's real ones, which were no later than the log's last.
    return np.where(times > tomorrow, np.fmax.reduce(times[times <= tomorrow], initial=np.nan), times)


def reconciled(held: Events, batch: Events, until: float, weighting: Weighting) -> tuple[Events, Events, float | None]:
    """Make sure that no event of `batch` counts both on its own and within a merged pair of `held`.

    An export of everything takes the place of the merged pairs. Any other batch loses the events that lie within them.

    Returns:
        What stays of `held` and of `batch`, and `until`, or None once the merged pairs have been replaced.
    """
    is_merged = merging.is_blank(held, "types", "baskets") & ~(_times(held) > until)
    if not len(merged := held[is_merged]) or not len(batch):
        return held, batch, until
    starts = np.flatnonzero(merged.pair_starts())
    pair_keys, keys = merged.pair_keys()[starts], merging.keys_in(merged, batch)
    pairs = np.minimum(pair_keys.searchsorted(keys), len(starts) - 1)
    is_shared, latest, times = pair_keys[pairs] == keys, np.fmax.reduceat(_times(merged), starts)[pairs], _times(batch)
    is_within = is_shared & (np.fmax(times, -np.inf) <= latest) & (batch.times is not None)

    # That version may have taken a time zone for another one, or read no times at all.
    is_early = is_shared & (~(times >= latest + DAY) | ((latest < YEAR_1980) & (times > YEAR_1980)))
    has_early = is_restated = np.bincount(pairs[is_early], minlength=len(starts)) > 0
    if weighting == "amount" and merged.weights is not None:
        amounts = np.ones(len(batch)) if batch.weights is None else np.fmax(batch.weights, 0)
        totals = np.add.reduceat(np.nan_to_num(merged.weights), starts)
        is_restated = has_early & (np.bincount(pairs, amounts * is_early, len(starts)) >= totals * (1 - 1e-5))
    _, users = np.unique(pair_keys // len(merged.items), return_inverse=True)
    if np.mean(np.bincount(users, is_restated) / np.bincount(users)) < WHOLE_LOG:
        return held, batch[~is_within], until
    is_short = has_early & ~is_restated  # the model has more of these pairs than the export
    is_replaced = is_merged & np.isin(held.pair_keys(), pair_keys[is_restated])
    return held[~is_replaced], batch[~(is_early & is_short[pairs])], until if is_short.any() else None


def _times(events: Events) -> np.ndarray:
    return np.full(len(events), np.nan) if events.times is None else events.times
