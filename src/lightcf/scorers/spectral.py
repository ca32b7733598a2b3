"""Scoring by a graph filter."""

from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from lightcf.data import Interactions
from lightcf.kernels.dense import multiply
from lightcf.kernels.gram import Gram
from lightcf.scorers.item_matrices import Linear
from lightcf.scorers.query import Query


class Response(NamedTuple):
    """A history r scores r D⁻ᵝ [A(P) + D⁻ᵞ V Vᵀ Dᵞ B(P)] Dᵝ, where D holds the items' degrees and P = R̃ᵀR̃.

    A and B are Chebyshev series in I − 2P.
    """

    series: np.ndarray  # A
    basis: np.ndarray  # V, a row for each item
    basis_series: np.ndarray  # B
    powers: np.ndarray  # the outer one, then the inner


class Spectral(Linear):
    """A polynomial in the graph, plus a projection onto its leading singular vectors."""

    kind: ClassVar[str] = "filter"

    def __init__(self, data: Interactions, response: Response, gram: Gram | None = None) -> None:
        self.response, self._gram = response, gram or Gram(data.normalised)
        degrees = np.where(data.item_degrees, data.graph.sum(0), 1).astype(np.float32)
        self._outer, self._inner = (degrees ** np.float32(power) for power in response.powers)

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray], data: Interactions) -> Self:
        return cls(data, Response(**arrays))

    def arrays(self) -> dict[str, np.ndarray]:
        return self.response._asdict()

    def scores(self, query: Query) -> np.ndarray:
        histories = query.histories.copy()
        histories.data /= self._outer[histories.indices]
        table = self._gram.series(self.response.series, query.places, histories.data, self._gram.scratch(query.width))
        histories.data /= self._inner[histories.indices]
        summaries = np.zeros((self.response.basis.shape[1], query.width), np.float32)
        summaries[:, : histories.shape[0]] = (histories @ self.response.basis).T
        multiply(self._spreading, summaries, table, add=True)
        table *= self._outer[:, None]
        return table

    def entries(self, sources: np.ndarray, target: int) -> np.ndarray:
        walks = self._gram.series(self.response.series, (target, 0), np.ones((), np.float32), self._gram.scratch(1))
        smooth = self.response.basis[sources] @ self._spreading[target] / self._inner[sources]
        return (walks[sources, 0] + smooth) * self._outer[target] / self._outer[sources]

    @cached_property
    def _spreading(self) -> np.ndarray:
        """B(P) Dᵞ V."""
        return self._gram.applied(self.response.basis_series, self._inner[:, None] * self.response.basis)
