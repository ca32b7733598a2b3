"""Sharing a time-aware score among a person's items, with a reason in words for each part."""

from typing import NamedTuple

import numpy as np

from lightcf.data.horizons import spoken
from lightcf.kernels.candidates import LAST, LATELY, LONG, PAIR_FEATURES
from lightcf.scorers.reranker import Reranker
from lightcf.scorers.temporal.signals import Signals
from lightcf.scorers.temporal.timeline import Timelines

STEPS = 16  # along which the slopes are averaged
RISING = 1.1  # the lift from which an item is called trending


class Explanation(NamedTuple):
    """Each history item's part, the part that is left, and a reason for each of those. `{}` stands for the item."""

    parts: np.ndarray
    rest: float
    reasons: list[str]


def explanation(
    signals: Signals, reranker: Reranker, person: Timelines, history: np.ndarray, item: int, features: np.ndarray
) -> Explanation:
    """What the person's own features add is found by integrated gradients, and shared as the events made them."""
    personal = np.where(np.arange(len(features)) < len(PAIR_FEATURES), features, 0)
    slopes = np.mean([reranker.slopes(features - personal * (step + 0.5) / STEPS) for step in range(STEPS)], 0)
    by_reason = np.zeros((2, len(history)))
    for name, gain, amounts in zip(PAIR_FEATURES, slopes * personal, _amounts(signals, person, item), strict=False):
        if (size := np.abs(amounts).sum()) > 0:
            shares = amounts / np.copysign(max(abs(amounts.sum()), size / 2), amounts.sum())
            np.add.at(by_reason[int(name.startswith("follows"))], history.searchsorted(person.items), gain * shares)
    parts = by_reason.sum(0)
    reasons = [
        _habit(person.times[person.items == item]) if source == item else _link(took, follows)
        for source, took, follows in zip(history, *by_reason, strict=True)
    ]
    rest = float(reranker(features[None])[0] - parts.sum())
    return Explanation(parts, rest, [*reasons, "trending" if signals.lift[item] > RISING else "overall popularity"])


def _amounts(signals: Signals, person: Timelines, item: int) -> list[np.ndarray]:
    """What each event adds to each of the `PAIR_FEATURES`, in any unit."""
    sources, weights = person.items, signals.weights(person).T
    near, follows, straight = (signals.near_values[sources] * (signals.near_items[sources] == item)[..., None]).sum(1).T
    rows, likeness = signals.ease_rows[sources], signals.units[sources] @ signals.units[item]
    ease = (signals.ease_values[rows] * (signals.ease_items[rows] == item)).sum(1) * (rows >= 0)
    links = [ease * weights[LONG], *near * weights[[LONG, LATELY]], *follows * weights[[LATELY, LAST]]]
    return [
        *links,
        *straight * weights[[LATELY, LAST]],
        *likeness * weights,
        *[1.0 * (sources == item)] * len(PAIR_FEATURES),
    ]


def _link(took: float, follows: float) -> str:
    if took + follows <= 0:
        return "{} counts against it" if took + follows < 0 else "{} makes no difference"
    return "often follows {}" if follows > took else "because you took {}"


def _habit(times: np.ndarray) -> str:
    return (
        f"you take it about every {spoken(float(np.median(np.diff(times))))}"
        if len(times) > 1
        else "you took it before"
    )
