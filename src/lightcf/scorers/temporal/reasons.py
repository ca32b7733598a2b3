"""Sharing a time-aware score among a person's items, with a reason in words for each part."""

from typing import NamedTuple

import numpy as np

from lightcf.data.horizons import spoken
from lightcf.kernels.candidates import CONTENT_FEATURES, LAST, LATELY, LENDERS, LONG, PAIR_FEATURES
from lightcf.scorers.reranker import Reranker
from lightcf.scorers.temporal.signals import Signals
from lightcf.scorers.temporal.timeline import Timelines

STEPS = 16  # along which the slopes are averaged
RISING = 1.1  # the lift from which an item is called trending
LINKS = "because you took {}", "often follows {}", "is like {}"


class Explanation(NamedTuple):
    """Each history item's part, the part that is left, and a reason for each of those. `{}` stands for the item."""

    parts: np.ndarray
    rest: float
    reasons: list[str]


def explanation(
    signals: Signals, reranker: Reranker, person: Timelines, history: np.ndarray, item: int, features: np.ndarray
) -> Explanation:
    """What the person's own features add is found by integrated gradients, and shared as the events made them."""
    by_feature = _amounts(signals, person, item)
    personal = np.where([name in by_feature for name in signals.names], features, 0)
    slopes = np.mean([reranker.slopes(features - personal * (step + 0.5) / STEPS) for step in range(STEPS)], 0)
    by_reason = np.zeros((len(LINKS), len(history)))
    for name, amounts in by_feature.items():
        if (size := np.abs(amounts).sum()) > 0:
            shares = amounts / np.copysign(max(abs(amounts.sum()), size / 2), amounts.sum())
            link = 1 if name.startswith("follows") else 0 if name in PAIR_FEATURES else 2 * (by_feature["alike"] > 0)
            gain = (slopes * personal)[signals.names.index(name)]
            np.add.at(by_reason.ravel(), link * len(history) + history.searchsorted(person.items), gain * shares)
    parts = by_reason.sum(0)
    reasons = [
        _habit(person.times[person.items == item]) if source == item else _link(links)
        for source, links in zip(history, by_reason.T, strict=True)
    ]
    rest = float(reranker(features[None])[0] - parts.sum())
    standing = "trending" if signals.lift[item] > RISING else "overall popularity"
    return Explanation(parts, rest, [*reasons, standing if item < len(signals.near_items) else "new in the catalogue"])


def _amounts(signals: Signals, person: Timelines, item: int) -> dict[str, np.ndarray]:
    """What each event adds to each personal feature, in any unit."""
    sources, weights = person.items, signals.weights(person).T
    near, follows, straight = _entries(signals.near_items, signals.near_values, sources, item).T
    ease = _entries(signals.ease_items, signals.ease_values, signals.ease_rows[sources], item)
    likeness = signals.units[sources] @ signals.units[item]
    links = [ease * weights[LONG], *near * weights[[LONG, LATELY]], *follows * weights[[LATELY, LAST]]]
    links += [*straight * weights[[LATELY, LAST]], *likeness * weights, *[1.0 * (sources == item)] * len(PAIR_FEATURES)]
    amounts = dict(zip(PAIR_FEATURES, links, strict=False))
    if (content := signals.content) is None:
        return amounts
    alike = _entries(content.alike_items, content.alike_values, sources, item)
    alike += _entries(content.new_items, content.new_values, sources, item)
    lenders = zip(content.alike_items[item, :LENDERS], content.shares[item], strict=False)
    borrowed = sum(share * _entries(signals.near_items, signals.near_values, sources, n)[:, 0] for n, share in lenders)
    amounts |= zip(
        CONTENT_FEATURES, [alike, *alike * weights[[LATELY, LAST]], *borrowed * weights[[LONG, LATELY]]], strict=True
    )
    return amounts | {"fit": alike + borrowed + 0.01 * likeness}


def _entries(items: np.ndarray, values: np.ndarray, rows: np.ndarray, item: int) -> np.ndarray:
    """What these rows of a table hold for `item`. A row that the table lacks holds 0."""
    is_row = (rows >= 0) & (rows < len(items))
    return np.einsum("rc,rc...->r...", (items[rows * is_row] == item) & is_row[:, None], values[rows * is_row])


def _link(links: np.ndarray) -> str:
    if links.sum() <= 0:
        return "{} counts against it" if links.sum() < 0 else "{} makes no difference"
    return LINKS[links.argmax()]


def _habit(times: np.ndarray) -> str:
    return (
        f"you take it about every {spoken(float(np.median(np.diff(times))))}"
        if len(times) > 1
        else "you took it before"
    )
