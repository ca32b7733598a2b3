"""What every kind of fitted model offers to the recommender."""

from typing import ClassVar, NamedTuple, Protocol

import numpy as np


class Filter(NamedTuple):
    """What may be recommended: `allowed` items, but for list n none of `seen[spans[n, 0]:spans[n, 1]]`."""

    spans: np.ndarray
    seen: np.ndarray
    allowed: np.ndarray


class Scorer(Protocol):
    kind: ClassVar[str]

    def top_k(self, users: np.ndarray, k: int, keep: Filter) -> tuple[np.ndarray, np.ndarray]:
        """Items and scores for these rows of the training data, best first. -1 pads a short list."""

    def arrays(self) -> dict[str, np.ndarray]:
        """Everything that the model file must hold."""
