"""From events to one value for each user-item pair. A pair whose value is above 0 is a like."""

import numpy as np

from lightcf.data.event_types import DISLIKE, PURCHASE, undoing_rules
from lightcf.data.events import Events
from lightcf.data.feedback import Feedback

ROUNDING = 1e-6  # a full refund must net to nothing, although 0.1 + 0.2 - 0.3 does not


def pair_values(events: Events, feedback: Feedback) -> np.ndarray:
    """Each pair's value, in the order of the events."""
    is_first = events.pair_starts()
    if not len(events) or (events.weights is None and events.types is None):
        return np.ones(np.count_nonzero(is_first), np.float32)
    starts = np.flatnonzero(is_first)
    if events.types is not None:
        return _typed_totals(events, feedback, starts).astype(np.float32)
    assert events.weights is not None
    is_bare = np.isnan(events.weights)  # from later data that had no weights
    if feedback.weighting == "rating":
        values = _rated(_latest_ratings(events, starts), feedback)
        return np.where(np.isnan(values), _median(values), values).astype(np.float32)
    values = _totals(np.where(is_bare, 0, events.weights), starts)
    if is_bare.any():
        values += _median(values) * np.add.reduceat(is_bare, starts, dtype=np.int32)
    return values.astype(np.float32)


def is_positive(events: Events, feedback: Feedback) -> np.ndarray:
    """Mark the events that would each make a like on their own."""
    if events.types is not None:
        return _typed_amounts(events, feedback)[0] > 0
    if events.weights is None:
        return np.ones(len(events), bool)
    return ~((_rated(events.weights, feedback) if feedback.weighting == "rating" else events.weights) <= 0)


def event_strengths(events: Events, feedback: Feedback) -> np.ndarray:
    """What each event says for its item: 0 unless it is positive, and else 1, or by its type's weight up to about 2."""
    positive = is_positive(events, feedback)
    if events.types is None:
        return positive.astype(np.float32)
    sizes = _typed_amounts(events, feedback)[1]
    return (positive * np.log2(1 + 3 * sizes / max(sizes[positive].max(initial=0), 1e-9))).astype(np.float32)


def event_shares(events: Events, feedback: Feedback) -> tuple[np.ndarray, np.ndarray]:
    """Each typed event's share of its pair's value, which is 0 unless it stands in a like, and its type's size."""
    starts = np.flatnonzero(events.pair_starts())
    amounts, sizes = _net_amounts(events, feedback, starts)
    if amounts.min() >= 0:
        return amounts, sizes
    gains = np.maximum(amounts, 0)
    left = np.maximum(_totals(amounts, starts), 0) / np.maximum(_totals(gains, starts), 1e-300)
    return (gains * _each(left, starts, events)).astype(np.float32), sizes


def event_ratings(events: Events) -> np.ndarray:
    """For each event, the rating that counts for its pair, or NaN."""
    starts = np.flatnonzero(events.pair_starts())
    return _each(_latest_ratings(events, starts), starts, events)


def _median(values: np.ndarray) -> float:
    return float(np.median(liked)) if len(liked := values[values > 0]) else 1.0


def _each(values: np.ndarray, starts: np.ndarray, events: Events) -> np.ndarray:
    """For each event, its pair's entry of `values`."""
    return values.repeat(np.concatenate([starts[1:], [len(events)]]) - starts)  # `np.diff` is slow for a history


def _totals(amounts: np.ndarray, starts: np.ndarray) -> np.ndarray:
    totals = np.add.reduceat(amounts, starts, dtype=np.float64)
    if amounts.min() < 0:
        totals[np.abs(totals) < ROUNDING * np.maximum.reduceat(np.abs(amounts), starts)] = 0
    return totals


def _latest_ratings(events: Events, starts: np.ndarray) -> np.ndarray:
    """The mean of the ratings that share a pair's latest time, so that the order of rows never decides."""
    assert events.weights is not None
    if len(starts) == len(events):
        return events.weights
    counts = ~np.isnan(events.weights)
    if events.times is not None:
        times = np.where(counts, np.fmax(events.times, -np.inf), -np.inf)
        counts &= times == _each(np.maximum.reduceat(times, starts), starts, events)
    sums = np.add.reduceat(np.where(counts, events.weights, 0), starts, dtype=np.float64)
    with np.errstate(invalid="ignore"):
        return (sums / np.add.reduceat(counts, starts, dtype=np.int32)).astype(np.float32)


def _rated(ratings: np.ndarray, feedback: Feedback) -> np.ndarray:
    """The value of each rating: 0 for a dislike. A scale whose likes start at 0 or below is moved to start at 1."""
    least, top = feedback.min_rating, np.inf if feedback.top_rating is None else feedback.top_rating
    if least is None:
        return np.maximum(ratings, 0)
    values = np.minimum(ratings, np.float32(max(top, least))) + np.float32(1 - least if least <= 0 else 0)
    return np.where(ratings < np.float32(least), 0, values)


def _typed_amounts(events: Events, feedback: Feedback) -> tuple[np.ndarray, np.ndarray]:
    """Each event's amount, and the size of its type's weight. A quantity multiplies it, and a bad rating dislikes."""
    assert events.types is not None
    table = [*(feedback.event_weights[name] or 0 for name in events.types.ids), feedback.untyped_weight]
    amounts, weights = np.array(table, np.float32)[events.types.rows], events.weights
    if weights is not None and feedback.weighting == "rating":
        amounts[_rated(weights, feedback) <= 0] = DISLIKE
    sizes = np.abs(amounts)
    if weights is not None and feedback.weighting == "amount":
        quantities = np.nan_to_num(weights)
        quantities[quantities == 0] = 1  # exports leave it empty or 0 for a view
        amounts *= np.where(amounts < 0, np.abs(quantities), quantities)
    return amounts, sizes


def _typed_totals(events: Events, feedback: Feedback, starts: np.ndarray) -> np.ndarray:
    return np.maximum(_totals(_net_amounts(events, feedback, starts)[0], starts), 0)


def _net_amounts(events: Events, feedback: Feedback, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`_typed_amounts` under the rules for undoing."""
    amounts, sizes = _typed_amounts(events, feedback)
    if (is_negative := amounts < 0).any():
        chosen = _each(np.logical_or.reduceat(is_negative, starts), starts, events)
        amounts[chosen] = _standing(events[chosen], feedback, amounts[chosen], sizes[chosen])
    return amounts, sizes


def _standing(events: Events, feedback: Feedback, amounts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """`amounts`, with 0 for the events that were undone and for those that undid them.

    A negative event clears the lighter ones before it, and nets off against its own family, down to 0 at the least.
    So views never outweigh a refund, one of two purchases survives it, and what comes later counts afresh.
    """
    assert events.types is not None
    rules = undoing_rules({"purchase": PURCHASE} | feedback.event_weights)
    table = np.array([rules[name] for name in (*events.types.ids, "purchase")], np.float32)
    families, bars = table[events.types.rows].T
    if events.weights is not None and feedback.weighting == "rating":
        bars = np.where(_rated(events.weights, feedback) <= 0, sizes, bars)
    is_first, is_negative = events.pair_starts(), amounts < 0
    starts = np.flatnonzero(is_first)
    times = np.zeros(len(events)) if events.times is None else np.fmax(events.times, -1e300, dtype=np.float64)
    ends_moment = np.roll(is_first | (times != np.roll(times, 1)), -1)

    def up_to_last(marked: np.ndarray) -> np.ndarray:
        return times <= _each(np.maximum.reduceat(np.where(marked, times, -np.inf), starts), starts, events)

    for bar in np.unique(bars[is_negative]):
        amounts[~is_negative & (sizes < bar) & up_to_last(is_negative & (bars == bar))] = 0
    for family in np.unique(families[is_negative]):
        own = np.where(families == family, amounts, 0)
        sums = own.cumsum(dtype=np.float64)
        balances = np.where(ends_moment, sums - _each(sums[starts] - own[starts], starts, events), np.inf)
        is_lowest = balances == _each(np.minimum.reduceat(balances, starts), starts, events)
        amounts[(families == family) & up_to_last(is_lowest & (balances <= 0))] = 0
    return amounts
