"""EASE (Steck, WWW 2019): a ridge regression of each item on all the others."""

from typing import Any, ClassVar

import numpy as np
from pydantic import Field
from scipy.linalg.lapack import spotrf, spotri
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from lightcf.data import Interactions
from lightcf.errors import LightcfError
from lightcf.kernels.threads import thread_count
from lightcf.models.method import ClosedForm, Presets, read_presets
from lightcf.scorers import Scorer
from lightcf.scorers.item_matrices import ItemMatrix
from lightcf.util.settings import LEAST_FACTOR, MOST_COUNT, MOST_FACTOR

ROWS = 512  # of the matrix that are handled at a time, so that it is never copied
FEW_ITEMS = 1500  # up to so many, more threads save little, and on a busy machine they wait for each other


class EASE(ClosedForm):
    """A dense item × item matrix, from one inversion."""

    presets: ClassVar[Presets] = read_presets("ease")
    choices: ClassVar[dict[str, list[Any]]] = {"l2": [3, 10, 30, 100, 300, 1000, 3000, 10_000]}

    l2: float = Field(100, ge=LEAST_FACTOR, le=MOST_FACTOR, description="Weight of the penalty.")
    max_items: int = Field(
        20_000,
        ge=1,
        le=MOST_COUNT,
        description="The largest catalogue: memory grows with its square, time with its cube.",
    )

    memory_advice: ClassVar[str] = "Use chebycf, or drop rare items with --min-count."

    def check(self, data: Interactions) -> None:
        if len(data.items) > self.max_items:
            raise LightcfError(
                f"EASE would need {4 * self.floats(data) / 1e9:.3g} GB for {len(data.items):,} items, and max_items is "
                f"{self.max_items:,}. Use chebycf, drop rare items with --min-count, or raise max_items."
            )

    def floats(self, data: Interactions) -> int:
        return len(data.items) ** 2

    def solve(self, data: Interactions, seed: int) -> Scorer:
        return ItemMatrix(data, ease_weights(data.graph, self.l2))


def ease_weights(graph: csr_array, l2: float) -> np.ndarray:
    """The item × item matrix for a users × items one."""
    items, by_item = graph.shape[1], graph.T.tocsr()
    matrix, blocks = np.zeros((items, items), np.float32), [slice(n, n + ROWS) for n in range(0, items, ROWS)]
    for rows in blocks:
        (by_item[rows] @ graph).toarray(out=matrix[rows])
    matrix.flat[:: items + 1] += l2
    with threadpool_limits(thread_count() if items > FEW_ITEMS else 1, "blas"):
        if spotrf(matrix.T, overwrite_a=True)[1] or spotri(matrix.T, overwrite_c=True)[1]:
            raise LightcfError(f"With l2={l2:g} the matrix cannot be inverted. Raise l2.")
    for rows in blocks:  # LAPACK fills one triangle
        matrix[rows, rows.stop :] = matrix[rows.stop :, rows].T
        matrix[rows, rows] += np.tril(matrix[rows, rows], -1).T
    matrix /= -matrix.diagonal()
    np.fill_diagonal(matrix, 0)
    return matrix
