"""How much popularity a score carries.

A cosine loss never sets the items' lengths, which follow popularity only by accident. So each item's delivered
vector is its direction times length ** `length_power` times degree ** `popularity_power`.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from lightcf.models import Model
from lightcf.recommender.vectors import Vectors
from lightcf.training.settings import Training

STEPS = 0.25, 0.05
LIMITS = (-1, 2), (-1, 2)
NOISE = 0.01  # the best of many tries gains about this share by chance


class Scaling(NamedTuple):
    length_power: float
    popularity_power: float

    @classmethod
    def usual(cls, model: Model, settings: Training) -> "Scaling":
        """The powers that were set, and otherwise those that suit the loss."""
        usual = (0.5, 0.05) if model.loss == "softmax" else (1.0, 0.0)
        given = settings.length_power, settings.popularity_power
        return cls(*(default if power is None else power for power, default in zip(given, usual, strict=True)))

    def applied(self, vectors: Vectors, degrees: np.ndarray) -> Vectors:
        lengths = np.maximum(np.linalg.norm(vectors.items, axis=1), 1e-12)
        factors = lengths ** (self.length_power - 1) * np.maximum(degrees, 1) ** self.popularity_power
        return replace(vectors, items=vectors.items * factors.astype(np.float32)[:, None])

    def improved(self, score: Callable[["Scaling"], float], settings: Training) -> "Scaling":
        """Climb to a peak of `score`, in the powers that were not set, and take it if it is clearly higher."""
        given, score, best = (settings.length_power, settings.popularity_power), cache(score), self
        while True:
            choices = [
                [now, *(round(now + move, 3) for move in (-step, step) if fixed is None and low <= now + move <= high)]
                for now, fixed, step, (low, high) in zip(best, given, STEPS, LIMITS, strict=True)
            ]
            here, best = best, max((Scaling(*powers) for powers in product(*choices)), key=score)
            if best == here:
                return best if score(best) > (1 + NOISE) * score(self) else self
