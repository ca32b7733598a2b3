"""Corrections that turn the trained vectors into the delivered ones.

A cosine loss never sets the items' lengths, which follow popularity only by accident. So each item's delivered
vector is its direction times length ** `length_power` times degree ** `popularity_power`.

Training pulls a user towards the middle of their own items, which they will not be shown. So `sharpening` times
one more layer is taken off the user's vector.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lightcf.data import Interactions
from lightcf.evaluation.holdout import NOISE, Holdout
from lightcf.evaluation.search import coordinate_search
from lightcf.kernels.product import product
from lightcf.kernels.simd import aligned
from lightcf.losses import Loss
from lightcf.scorers.vectors import Vectors
from lightcf.training.settings import Training

GRIDS = {
    "popularity_power": [step / 20 for step in range(-20, 41)],
    "length_power": [step / 4 for step in range(-4, 9)],
    "sharpening": [0, 0.25, 0.5],
}


class Scaling(NamedTuple):
    length_power: float
    popularity_power: float
    sharpening: float = 0

    @classmethod
    def usual(cls, loss: Loss, settings: Training) -> Scaling:
        """The values that were set, and otherwise those that suit the loss."""
        as_given = None not in (settings.length_power, settings.popularity_power)
        usual = cls(*Loss.scaling if as_given else loss.scaling)
        return usual._replace(**settings.model_dump(include=set(cls._fields), exclude_none=True))

    def applied(self, vectors: Vectors, data: Interactions) -> Vectors:
        vectors = self._sharpened(vectors, data) if self.sharpening else vectors
        lengths = np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors.items, vectors.items)), 1e-12)
        factors = lengths ** (self.length_power - 1) * np.maximum(data.item_degrees, 1) ** self.popularity_power
        return replace(vectors, items=vectors.items * factors.astype(np.float32)[:, None])

    def improved(self, vectors: Vectors, holdout: Holdout, settings: Training) -> Scaling:
        """The best on `holdout`, in the values that were not set, if that is clearly better."""

        def score(values: dict[str, Any]) -> float:
            return holdout.score(Scaling(**values).applied(vectors, holdout.train))[holdout.criterion]

        grids: dict[str, Any] = {name: grid for name, grid in GRIDS.items() if getattr(settings, name) is None}
        return (
            self
            if list(grids) == ["sharpening"]
            else Scaling(**coordinate_search(self._asdict(), grids, score, margin=NOISE))
        )

    def _sharpened(self, vectors: Vectors, data: Interactions) -> Vectors:
        edges, users = data.normalised, aligned(*vectors.users.shape)
        terms: dict[str, Any] = {"scale": -self.sharpening, "base": vectors.users, "base_scale": 1}
        product(edges.indptr, edges.indices, edges.data, vectors.items, users, **terms)
        if vectors.fitted is None:
            return replace(vectors, users=users)
        sent = self.sharpening * vectors.items / data.item_roots[:, None]
        # This cancels what the edges carry: explained by them, a user's closest items would count against an item.
        return replace(vectors, users=users, fitted=vectors.fitted - sent, messages=None)
