"""The graph filters GF-CF (Shen et al., 2021), BSPM (Choi et al., 2023) and ChebyCF (Kim et al., 2025)."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.polynomial.chebyshev import chebvander
from pydantic import Field

from lightcf.data import Interactions
from lightcf.graph.svd import leading_svd
from lightcf.kernels.gram import Gram
from lightcf.models.method import ClosedForm, Presets, read_presets
from lightcf.scorers import Scorer
from lightcf.scorers.spectral import Response, Spectral
from lightcf.util.settings import LEAST_FACTOR, MOST_FACTOR

P, ONE = Chebyshev([0.5, -0.5]), Chebyshev([1])  # as series in I − 2P
RANKS = [8, 16, 32, 64, 128, 256, 512]
WEIGHTS = [0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8, 1.3, 2]


class Shape(NamedTuple):
    series: Chebyshev
    basis_series: Chebyshev = ONE
    basis_power: float = 0.5


class GraphFilter(ClosedForm):
    """A polynomial in P = R̃ᵀR̃, plus a projection onto the leading singular vectors of R̃."""

    rank: int = Field(256, ge=1, le=4096, description="Singular vectors in the projection.")
    low_pass: float = Field(0.3, ge=0, le=MOST_FACTOR, description="Weight of the projection; 0 switches it off.")
    degree_power: float = Field(
        0, ge=-1, le=1, description="Divides the history by degree to this power, and multiplies scores by it."
    )

    memory_advice: ClassVar[str] = "Lower rank, drop rare ids with --min-count, or use lightgcn."

    def floats(self, data: Interactions) -> int:
        return min(self._highest_rank, *data.matrix.shape) * (len(data.users) + 3 * len(data.items))

    @property
    def _highest_rank(self) -> int:
        return max(self.rank, *self.open_choices().get("rank", [0])) if self.low_pass else 0

    def open_choices(self) -> dict[str, list[Any]]:
        return {name: values for name, values in super().open_choices().items() if self.low_pass or name != "rank"}

    @abstractmethod
    def shape(self) -> Shape: ...

    def solve(self, data: Interactions, seed: int) -> Scorer:
        return self._scorer(data, _basis(data, self.rank if self.low_pass else 0, seed), None)

    def solver(self, data: Interactions, seed: int) -> Callable[[Any], Scorer]:
        basis, gram = _basis(data, self._highest_rank, seed), Gram(data.normalised)
        return lambda variant: variant._scorer(data, basis, gram)

    def _scorer(self, data: Interactions, basis: np.ndarray, gram: Gram | None) -> Spectral:
        series, basis_series, basis_power = self.shape()
        basis = np.ascontiguousarray(basis[:, : self.rank if self.low_pass else 0])
        powers = np.array([self.degree_power, basis_power])
        return Spectral(data, Response(series.coef, basis, (basis_series * self.low_pass).coef, powers), gram)


def _basis(data: Interactions, rank: int, seed: int) -> np.ndarray:
    return leading_svd(data.normalised, rank, seed).right if rank else np.empty((len(data.items), 0), np.float32)


class GFCF(GraphFilter):
    """One step through the graph."""

    presets: ClassVar[Presets] = read_presets("gfcf")
    choices: ClassVar[dict[str, list[Any]]] = {
        "rank": RANKS,
        "low_pass": WEIGHTS,
        "degree_power": [-0.2, -0.1, 0, 0.1, 0.2, 0.3],
    }

    def shape(self) -> Shape:
        return Shape(P)


class BSPM(GraphFilter):
    """GF-CF's blur, then sharpened by following ds/dt = −sP."""

    presets: ClassVar[Presets] = read_presets("bspm")
    choices: ClassVar[dict[str, list[Any]]] = GFCF.choices | {"time": [0, 0.5, 1, 1.5, 2, 2.5]}

    time: float = Field(1.5, ge=0, le=10, description="How long the sharpening runs.")
    steps: int = Field(1, ge=1, le=8, description="Steps that it takes.")
    method: Literal["euler", "rk4"] = Field("rk4", description="The kind of step.")
    merge: Literal["early", "late"] = Field("early", description="Add the projection before or after sharpening.")
    averaged: bool = Field(False, description="Score by the mean of the blurred and the sharpened.")

    def shape(self) -> Shape:
        terms = range(2 if self.method == "euler" else 5)
        sharpen = sum((-self.time / self.steps * P) ** n / math.factorial(n) for n in terms) ** self.steps
        series, basis_series = P * sharpen, sharpen if self.merge == "early" else ONE
        return Shape((P + series) / 2, basis_series / 2) if self.averaged else Shape(series, basis_series)


class ChebyCF(GraphFilter):
    """A Chebyshev series for a response that falls from 1 to 0, with a plateau in the middle."""

    presets: ClassVar[Presets] = read_presets("chebycf")
    choices: ClassVar[dict[str, list[Any]]] = {
        "rank": RANKS,
        "low_pass": WEIGHTS,
        "degree_power": [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6],
        "flatness": [0.5, 1, 1.5, 2.5, 5, 10],
    }

    degree_power: float = Field(0.3, ge=-1, le=1, description=GraphFilter.model_fields["degree_power"].description)
    order: int = Field(8, ge=1, le=64, description="Degree of the polynomial.")
    flatness: float = Field(
        1.5, ge=LEAST_FACTOR, le=MOST_FACTOR, description="Widens the plateau; 1 is a straight line."
    )

    def shape(self) -> Shape:
        # The response is sampled at other points than the basis. That is not interpolation, but it is the model.
        places = np.arange(self.order, -1, -1)
        points = np.cos(places * np.pi / self.order).round(3)
        response = (0.5 - 0.5 * np.sign(points) * np.abs(points) ** self.flatness).round(3)
        series = (
            2 / (self.order + 1) * response @ chebvander(np.cos((places + 0.5) * np.pi / (self.order + 1)), self.order)
        )
        series[0] /= 2
        # The response is odd about its middle, so an even order's last term is zero and needs no product.
        return Shape(Chebyshev(series).trim(1e-12), basis_power=0)
