"""A weighted sum of log-sum-exps over sampled rows of a table, together with its gradient.

The weights are known beforehand, so one pass over the logits serves the loss and both gradients.
"""

import numpy as np

from lightcf.kernels import rows
from lightcf.kernels.compiling import kernel
from lightcf.kernels.dense import WIDTHS, multiply_rows
from lightcf.kernels.simd import aligned, filled, lanes, load, maximum, store, windows
from lightcf.kernels.softmax import exp
from lightcf.kernels.threads import parallel_for, thread_count
from lightcf.kernels.tiles import TILE

GROUPS_PER_THREAD = 8  # whose candidates' gradients are held at a time


@kernel
def _exponentiate(logits: np.ndarray, summary: np.ndarray) -> None:
    """Turn each lane into exp(logit − peak). `summary` gets the peaks, then the sums."""
    peak, mass = load(logits, 0), filled(logits, 0)
    for key in range(len(logits)):
        peak = maximum(peak, load(logits, key))
    for key in range(len(logits)):
        share = exp(load(logits, key) - peak)
        mass += share
        store(logits, key, share)
    store(summary, 0, peak)
    store(summary, 1, mass)


@kernel
def _group(
    table: np.ndarray,
    anchors: np.ndarray,
    weights: np.ndarray,
    scale: float,
    gradient: np.ndarray,
    keys: np.ndarray,
    key_slopes: np.ndarray,
    panels: np.ndarray,
    arrays: tuple[np.ndarray, ...],
    views: tuple[np.ndarray, ...],
    queries: np.ndarray,
    query_windows: np.ndarray,
) -> float:
    """Anchors go a tile at a time, one to a lane. `views` are `arrays` as windows, and then two of them as lanes."""
    columns, shares, summary = arrays
    column_windows, share_windows, share_lanes, summary_lanes = views
    dim, whole, total = table.shape[1], np.zeros(1, np.int64), 0.0
    for first in range(0, len(anchors), TILE):
        used = min(TILE, len(anchors) - first)
        columns[:] = 0
        for lane in range(used):
            for k in range(dim):
                columns[k, lane] = np.float32(scale) * table[anchors[first + lane], k]
        multiply_rows(0, len(keys), keys, column_windows, share_windows, TILE, whole, False)
        _exponentiate(share_lanes, summary_lanes)
        multiply_rows(0, dim, keys.T, share_windows, column_windows, TILE, whole, False)
        for lane in range(used):
            anchor, weight = anchors[first + lane], weights[first + lane]
            total += weight * (summary[0, lane] + np.log(summary[1, lane]))
            factor = np.float32(scale) * weight / summary[1, lane]
            for k in range(dim):
                queries[lane, k] = factor * table[anchor, k]
            for k in range(dim if weight else 0):
                gradient[anchor, k] += factor * columns[k, lane]
        multiply_rows(0, len(keys), shares[:, :used], query_windows, key_slopes, queries.shape[1], panels, first > 0)
    return total


def add_logsumexps(
    table: np.ndarray,
    anchors: np.ndarray,
    weights: np.ndarray,
    candidates: np.ndarray,
    scale: float,
    gradient: np.ndarray,
) -> float:
    """Σ weights[g, n] · log Σₘ exp(scale · table[anchors[g, n]] · table[candidates[g, m]]), adding to `gradient`.

    No row may be an anchor twice, except with a weight of 0.
    """
    (groups, size), dim = candidates.shape, table.shape[1]
    width = WIDTHS[dim <= WIDTHS[1]]
    panels, wave = np.arange(0, dim, width), min(max(groups, 1), GROUPS_PER_THREAD * thread_count())
    slopes, totals = aligned(wave, size, width * len(panels)), np.empty(groups)

    def run(start: int, stop: int, first: int) -> None:
        keys, queries = aligned(size, dim), aligned(TILE, slopes.shape[2])
        columns, shares, summary = arrays = aligned(dim, TILE), aligned(size, TILE), aligned(2, TILE)
        views, queries[:] = (windows(columns, TILE), windows(shares, TILE), lanes(shares), lanes(summary)), 0
        for group in range(first + start, first + stop):
            rows.gather(0, size, lanes(table), candidates[group], lanes(keys))
            scratch = windows(slopes[group - first], width), panels, arrays, views, queries, windows(queries, width)
            totals[group] = _group(table, anchors[group], weights[group], float(scale), gradient, keys, *scratch)

    for first in range(0, groups, wave):
        to = candidates[first : first + wave].reshape(-1)
        parallel_for(run, len(to) // size, first, work=len(to) * anchors.shape[1] * dim // 4, parts=1)
        rows.add_rows(gradient, to, np.ascontiguousarray(slopes[: len(to) // size, :, :dim]))
    return totals.sum()
