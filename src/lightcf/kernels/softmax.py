"""Softmax-weighted sums that never hold more than one tile of logits."""

from typing import Any

import numpy as np

from lightcf.kernels.compiling import kernel
from lightcf.kernels.simd import aligned, filled, lanes, ldexp, load, masked, maximum, store
from lightcf.kernels.threads import parallel_for
from lightcf.kernels.tiles import TILE, four_rows

KEYS = 96  # per block, so that its logits stay in the first-level cache
LOG2_E = np.log2(np.e)
ROUNDER = 1.5 * 2**23  # adding this to a float32 drops its fraction


@kernel
def exp(x: Any) -> Any:
    """exp of a vector at or below 0, to float32 precision. The floor keeps slow subnormal numbers away."""
    x = maximum(-50, x)
    twos = (x * LOG2_E + ROUNDER) - ROUNDER
    r = x - twos * np.log(2)
    return ldexp(1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720)))))), twos)


@kernel
def _attend(
    start: int,
    stop: int,
    queries: np.ndarray,
    keys: np.ndarray,
    scale: float,
    bias: np.ndarray,
    key_weights: np.ndarray,
    query_ids: np.ndarray,
    key_ids: np.ndarray,
    log_total: np.ndarray,
    mean: np.ndarray,
    scratch: np.ndarray,
    tile: np.ndarray,
) -> None:
    """`tile` is `scratch` as vectors, a query a lane. It holds the queries, then logits, then running sums."""
    count, dim = queries.shape[1:]
    logits, sums = dim, dim + KEYS
    peaks, ids = sums + dim + 4, sums + dim + 6
    tiles = (count + TILE - 1) // TILE
    for task in range(start, stop):
        group, first = task // tiles, task % tiles * TILE
        used = min(TILE, count - first)
        scratch[:] = 0
        for lane in range(used):
            for k in range(dim):
                scratch[k, lane] = scale * queries[group, first + lane, k]
        for lane in range(used if key_ids.size else 0):
            scratch[ids, lane] = query_ids[group, first + lane]
        peak, mass = filled(tile, -1e38), filled(tile, 0)
        for offset in range(0, keys.shape[1], KEYS):
            block = keys[group, offset : offset + KEYS]
            last = len(block) - 1
            for j in range(0, len(block), 4):
                a, b, c, d = four_rows(block, j, min(j + 1, last), min(j + 2, last), min(j + 3, last), tile, 0, 1)
                store(tile, logits + j, a)
                store(tile, logits + j + 1, b)
                store(tile, logits + j + 2, c)
                store(tile, logits + j + 3, d)
            for j in range(len(block) if key_ids.size else 0):
                store(tile, logits + j, masked(load(tile, logits + j), load(tile, ids) - key_ids[group, offset + j]))
            earlier = peak
            for j in range(len(block)):
                peak = maximum(peak, load(tile, logits + j) + bias[group, offset + j])
            shrink = exp(earlier - peak)
            mass = mass * shrink
            for j in range(len(block)):
                share = exp(load(tile, logits + j) + bias[group, offset + j] - peak)
                mass += share
                store(tile, logits + j, share * key_weights[group, offset + j])
            for k in range(0, dim if mean.size else 0, 4):
                end = dim - 1
                a, b, c, d = four_rows(block.T, k, min(k + 1, end), min(k + 2, end), min(k + 3, end), tile, logits, 1)
                store(tile, sums + k, load(tile, sums + k) * shrink + a)
                store(tile, sums + k + 1, load(tile, sums + k + 1) * shrink + b)
                store(tile, sums + k + 2, load(tile, sums + k + 2) * shrink + c)
                store(tile, sums + k + 3, load(tile, sums + k + 3) * shrink + d)
        store(tile, peaks, peak)
        store(tile, peaks + 1, mass)
        for lane in range(used):
            log_total[group, first + lane] = scratch[peaks, lane] + np.log(scratch[peaks + 1, lane])
            inverse = np.float32(1) / scratch[peaks + 1, lane]
            for k in range(dim if mean.size else 0):
                mean[group, first + lane, k] = scratch[sums + k, lane] * inverse


def attend(
    queries: np.ndarray,
    keys: np.ndarray,
    scale: float,
    bias: np.ndarray,
    key_weights: np.ndarray,
    query_ids: np.ndarray,
    key_ids: np.ndarray,
    log_total: np.ndarray,
    mean: np.ndarray,
) -> None:
    """Within each group (the first axis), take logits `scale · query · key + bias[key]`.

    Set `log_total` to each query's log-sum-exp and, unless it is empty, `mean` to its softmax-weighted sum
    of `key_weights · keys`. Unless the ids are empty, a query leaves out keys with its own id.
    """
    groups, count, dim = queries.shape
    arguments = queries, keys, float(scale), bias, key_weights, query_ids, key_ids, log_total, mean

    def run(start: int, stop: int) -> None:
        scratch = aligned(2 * dim + KEYS + 7, TILE)
        _attend(start, stop, *arguments, scratch, lanes(scratch))

    parallel_for(run, groups * -(-count // TILE), work=queries.size * keys.shape[1] // 4)
