"""Row-by-row work on tables. Each kernel is run through `parallel_for`, on tables viewed by `lanes`."""

import numpy as np

from lightcf.kernels.compiling import kernel
from lightcf.kernels.simd import filled, lanes, load, prefetch, signed, store, total
from lightcf.kernels.threads import parallel_for

LOOKAHEAD = 16
SHORTEST = 1e-12  # a shorter row is divided by this instead, so a zero row stays zero


@kernel
def gather(start: int, stop: int, table: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    for n in range(start, stop):
        prefetch(table, rows[min(n + LOOKAHEAD, stop - 1)])
        store(out, n, load(table, rows[n]))


@kernel
def scatter(
    start: int,
    stop: int,
    table: np.ndarray,
    rows: np.ndarray,
    factors: np.ndarray,
    to: np.ndarray,
    add: bool,
    out: np.ndarray,
) -> None:
    """Add `factors[n] · table[rows[n]]` to row `to[n]` of `out[start:stop]`, which unless `add` starts at zero."""
    for row in range(start, start if add else stop):
        store(out, row, filled(out, 0))
    mine = np.empty(len(to) + 1, np.int32)
    count = 0
    for n in range(len(to)):
        mine[count] = n
        count += (start <= to[n]) & (to[n] < stop)
    for position in range(count):
        n, ahead = mine[position], mine[min(position + LOOKAHEAD, count - 1)]
        prefetch(table, rows[ahead])
        prefetch(out, to[ahead])
        store(out, to[n], load(out, to[n]) + factors[n] * load(table, rows[n]))


def add_rows(table: np.ndarray, to: np.ndarray, rows: np.ndarray) -> None:
    """`np.add.at(table, to, rows)`, for plain arrays."""
    every, ones = np.arange(len(to), dtype=np.int32), np.ones(len(to), np.float32)
    parallel_for(scatter, len(table), lanes(rows), every, ones, to, True, lanes(table), work=4 * rows.size, parts=1)


@kernel
def pair_dots(start: int, stop: int, table: np.ndarray, left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    for n in range(start, stop):
        prefetch(table, left[min(n + LOOKAHEAD, stop - 1)])
        prefetch(table, right[min(n + LOOKAHEAD, stop - 1)])
        out[n] = total(load(table, left[n]) * load(table, right[n]))


@kernel
def scale(start: int, stop: int, table: np.ndarray, factors: np.ndarray, out: np.ndarray) -> None:
    for n in range(start, stop):
        store(out, n, factors[n] * load(table, n))


@kernel
def dots(start: int, stop: int, left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    for n in range(start, stop):
        out[n] = total(load(left, n) * load(right, n))


@kernel
def normalize(start: int, stop: int, table: np.ndarray, sums: np.ndarray, lengths: np.ndarray, out: np.ndarray) -> None:
    """Here and in the gradient, any `sums` stand in for the rows' dot products, of which these columns are a part."""
    for n in range(start, stop):
        row = load(table, n)
        lengths[n] = max(np.sqrt(sums[n] if len(sums) else total(row * row)), SHORTEST)
        store(out, n, row * (np.float32(1) / lengths[n]))


@kernel
def normalize_gradient(
    start: int,
    stop: int,
    units: np.ndarray,
    lengths: np.ndarray,
    gradient: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    for n in range(start, stop):
        unit, pull = load(units, n), load(gradient, n)
        along = sums[n] if len(sums) else total(pull * unit)
        store(out, n, (pull - along * unit) * (np.float32(1) / lengths[n]))


@kernel
def perturb(start: int, stop: int, table: np.ndarray, noise: np.ndarray, length: float, out: np.ndarray) -> None:
    """Add each row of `noise`, scaled to `length`, in the row's own orthant."""
    for n in range(start, stop):
        row, push = load(table, n), load(noise, n)
        store(out, n, row + signed(push * (length / max(np.sqrt(total(push * push)), SHORTEST)), row))
