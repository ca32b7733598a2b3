"""The small network that orders candidates by their features."""

from typing import NamedTuple

import numpy as np

from lightcf.kernels.candidates import rerank
from lightcf.kernels.simd import lanes


class Reranker(NamedTuple):
    """A linear term plus one hidden layer."""

    direct: np.ndarray
    hidden: np.ndarray
    bias: np.ndarray
    output: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(features.reshape(-1, len(self.direct)), np.float32)
        scores = np.empty(len(rows), np.float32)
        rerank(rows, self.direct, lanes(self.hidden), lanes(self.bias), lanes(self.output), scores)
        return scores.reshape(features.shape[:-1])

    def slopes(self, features: np.ndarray) -> np.ndarray:
        """Return how the score of one candidate changes with each of its features."""
        return self.direct + self.hidden @ (self.output * (features @ self.hidden + self.bias > 0))

    def on(self, mean: np.ndarray, spread: np.ndarray) -> Reranker:
        """Return the re-ranker that orders `(features - mean) / spread` as this one does the features."""
        return Reranker(
            self.direct * spread, self.hidden * spread[:, None], self.bias + mean @ self.hidden, self.output
        )
