"""Draws from inside and outside users' rows of a CSR matrix.

Both are ranks: the r-th item that a user has, or lacks. Finding the second by bisection means that nothing
is rejected, so a user with almost every item costs no more than any other.
"""

import numpy as np

from lightcf.kernels.compiling import kernel
from lightcf.kernels.random import below


@kernel
def ranks_with_replacement(
    start: int, stop: int, key: int, sizes: np.ndarray, users: np.ndarray, out: np.ndarray
) -> None:
    for n in range(start, stop):
        out[n] = below(key, n, sizes[users[n]])


@kernel
def ranks_without_replacement(
    key: int, sizes: np.ndarray, users: np.ndarray, order: np.ndarray, out: np.ndarray
) -> None:
    """A partial Fisher–Yates shuffle for each run of one user. `order` starts and ends as 0, 1, 2, …"""
    first = 0
    for n in range(len(users)):
        place = n - first
        partner = place + below(key, n, sizes[users[n]] - place)
        order[place], order[partner] = order[partner], order[place]
        out[n] = order[place]
        if n + 1 == len(users) or users[n + 1] != users[n]:
            for place in range(n + 1 - first):
                order[place], order[out[first + place]] = place, out[first + place]
            first = n + 1


@kernel
def owned_items(
    start: int, stop: int, starts: np.ndarray, items: np.ndarray, users: np.ndarray, ranks: np.ndarray
) -> None:
    for n in range(start, stop):
        ranks[n] = items[starts[users[n]] + ranks[n]]


@kernel
def missing_items(
    start: int, stop: int, starts: np.ndarray, items: np.ndarray, users: np.ndarray, ranks: np.ndarray
) -> None:
    for n in range(start, stop):
        first = starts[users[n]]
        low, high = 0, starts[users[n] + 1] - first
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if items[first + middle] - middle <= ranks[n] else (low, middle)
        ranks[n] += low
