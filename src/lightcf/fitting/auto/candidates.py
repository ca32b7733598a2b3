"""The models that `auto` tries, and when it leaves one out."""

from typing import Any

import numpy as np

from lightcf.data import Interactions
from lightcf.evaluation.holdout import NamedMetric
from lightcf.losses.softmax import Softmax, usual_temperature
from lightcf.models.base import LARGE
from lightcf.training.config import Config, configure
from lightcf.training.scaling import Scaling

# A model and perhaps a variant, in the order of trying, each with the share of the budget by which its search ends.
CANDIDATES = {
    "popularity": 0.08,
    "itemknn": 0.08,
    "gfcf": 0.16,
    "lightgcn": 0.45,
    "itemknn paper": 0.5,  # its few neighbours make it unlike the others
    "ease": 0.55,
    "chebycf": 0.6,
    "mf": 0.65,
    "lightgcn deep": 0.6,
    "simgcl": 0.65,
    "lightgcn wide": 0.55,
}
EASE_ITEMS = 12_000
FILTER_WORK = 2e11  # users × pairs, which a filter's lists for everyone cost
NEIGHBOUR_WORK = 2e10  # pairs of items that share a user
CONTRAST_WORK = 500_000  # pairs, with a user or an item counting for ten
WIDE_PAIRS = 500_000


def candidate(label: str, data: Interactions, metric: NamedMetric) -> Config:
    """The configuration of one of the `CANDIDATES`."""
    usual = usual_temperature(len(data))
    settings: dict[str, dict[str, Any]] = {
        "deep": {"layers": 3, "temperature": 1.25 * usual},
        "wide": {"layers": 2, "temperature": 1.125 * usual, "dim": 256},
    }
    name, _, variant = label.partition(" ")
    if variant not in settings:
        return configure(name, variant or None, {"metric": metric})
    # A scaling that is tuned to fill gaps in histories does worse on users' next items, and the blend needs no help.
    return configure(name, None, settings[variant] | Scaling(*Softmax.scaling)._asdict() | {"metric": metric})


def obstacle(label: str, data: Interactions) -> str | None:
    """Why this model is not worth its cost on this data."""
    name = label.split()[0]
    if name == "ease" and len(data.items) > EASE_ITEMS:
        return f"there are over {EASE_ITEMS:,} items"
    if name in ("gfcf", "chebycf") and len(data.users) * len(data) > FILTER_WORK:
        return "its lists would take too long on so much data"
    if name == "itemknn" and np.square(np.diff(data.matrix.indptr), dtype=float).sum() > NEIGHBOUR_WORK:
        return "the histories are too long"
    if name == "simgcl" and len(data) + 10 * (len(data.users) + len(data.items)) > CONTRAST_WORK:
        return "it is slow on so much data"
    if label == "lightgcn wide" and not WIDE_PAIRS <= len(data) <= LARGE:
        return f"it is for {WIDE_PAIRS:,} to {LARGE:,} training pairs"
    return None
