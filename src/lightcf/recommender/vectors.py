"""Scoring by dot products."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import ClassVar

import numpy as np

from lightcf.data import Interactions
from lightcf.kernels.topk import Catalogue
from lightcf.recommender.scorer import Filter


@dataclass(frozen=True, eq=False)
class Vectors:
    kind: ClassVar[str] = "vectors"

    users: np.ndarray
    items: np.ndarray
    messages: np.ndarray | None = None

    @classmethod
    def popularity(cls, data: Interactions) -> "Vectors":
        counts = np.bincount(data.matrix.indices, minlength=len(data.items))
        return cls(np.ones((len(data.users), 1), np.float32), counts.astype(np.float32)[:, None])

    @cached_property
    def _catalogue(self) -> Catalogue:
        return Catalogue(self.items)

    def top_k(self, users: np.ndarray, k: int, keep: Filter) -> tuple[np.ndarray, np.ndarray]:
        return self._catalogue.top_k(self.users[users], k, *keep)

    def arrays(self) -> dict[str, np.ndarray]:
        return {part.name: values for part in fields(self) if (values := getattr(self, part.name)) is not None}
