"""The truncated singular value decomposition, by subspace iteration on the sparse product."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from lightcf.kernels.dense import multiply
from lightcf.kernels.gram import Gram
from lightcf.kernels.tiles import TILE

ROUNDS = 3
# The most that a round may stretch the first direction against the last. At first every column holds some of each,
# and float32 would lose the small ones.
FIRST_GROWTH, GROWTH = 3e2, 1e5
MOST_ORDER = 8
NEGLIGIBLE = 1e-6  # of the largest eigenvalue


class SVD(NamedTuple):
    left: np.ndarray
    values: np.ndarray
    right: np.ndarray


def truncated_svd(matrix: csr_array, start: np.ndarray, rounds: int, *, accelerated: bool = False) -> SVD:
    """The decomposition within the span of `start`, which has the matrix's rows, after some rounds of refining it.

    A round is one step of power iteration or, if `accelerated`, a Chebyshev polynomial that is flat over the values
    that the span has left behind. Directions whose value is zero are left out.
    """
    gram = Gram(matrix.T.tocsr())
    with threadpool_limits(1, "blas"):  # the small eigenproblems gain nothing from threads, which then spin
        squares, basis = _ritz(gram, np.ascontiguousarray(start, np.float32))
        for done in range(rounds):
            if accelerated:
                top = max(squares[-1], squares[0] / 100)
                order = math.acosh(GROWTH if done else FIRST_GROWTH) / math.acosh(max(2 * squares[0] / top - 1, 1.01))
                basis = gram.applied(np.eye(min(max(round(order), 1), MOST_ORDER) + 1)[-1], basis, top)
            else:
                basis = _times(gram, basis, squares[0])
            squares, basis = _ritz(gram, basis)
    values = np.sqrt(squares[squares > NEGLIGIBLE * squares[0]]).astype(np.float32)
    left = np.ascontiguousarray(basis[:, : len(values)])
    return SVD(left, values, matrix.T.astype(np.float32) @ left / values)


def leading_svd(matrix: csr_array, rank: int, seed: int) -> SVD:
    """The `rank` largest values of a normalised matrix and their vectors, or all that it has."""
    if matrix.shape[0] > matrix.shape[1]:
        return SVD(*leading_svd(matrix.T.tocsr(), rank, seed)[::-1])
    side, width = matrix.shape[0], TILE * math.ceil(1.1 * rank / TILE)
    if side <= 2 * width:
        found = truncated_svd(matrix, np.eye(side), 0)
    else:
        start = np.random.default_rng(seed).random((side, width), np.float32) - 0.5
        found = truncated_svd(matrix, start, ROUNDS + 1, accelerated=True)
    return SVD(*(np.ascontiguousarray(part[..., :rank]) for part in found))


def _times(gram: Gram, basis: np.ndarray, size: float) -> np.ndarray:
    """P · basis / size."""
    return gram.applied(np.array([0.5, -0.5]), basis, size)


def _ritz(gram: Gram, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best estimates of eigenvalues and eigenvectors within the basis's span, largest first."""
    overlaps, images = (multiply(basis.T, other).astype(np.float64) for other in (basis, _times(gram, basis, 1)))
    scales = np.maximum(overlaps.diagonal(), 1e-30) ** -0.5
    sizes, directions = np.linalg.eigh(overlaps * scales * scales[:, None])
    whitening = scales[:, None] * directions / np.sqrt(np.maximum(sizes, NEGLIGIBLE * sizes[-1]))
    squares, rotation = np.linalg.eigh(whitening.T @ images @ whitening)
    return squares[::-1], multiply(basis, whitening @ rotation[:, ::-1])
