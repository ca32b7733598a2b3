"""The sparse-times-dense product, which is most of a training step."""

import numpy as np

from lightcf.kernels.compiling import kernel
from lightcf.kernels.simd import CACHE_LINE, fence, filled, lanes, load, prefetch, store, stream
from lightcf.kernels.threads import parallel_for

LOOKAHEAD = 32
STREAM_BYTES = 8 << 20  # a larger result would only push the operand out of the cache
EVERY = np.empty(0, np.int32)


@kernel
def _product(
    start: int,
    stop: int,
    starts: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    x: np.ndarray,
    x_slots: np.ndarray,
    scale: float,
    base: np.ndarray,
    base_slots: np.ndarray,
    base_scale: float,
    out_scale: float,
    streaming: bool,
    out: np.ndarray,
    out_slots: np.ndarray,
) -> None:
    last, mostly_present = np.uint64(len(columns) - 1), 4 * len(x) > len(x_slots)
    for row in range(start, stop):
        node = order[row] if len(order) else row
        position = out_slots[node] if len(out_slots) else node
        if position < 0:
            continue
        slot = (base_slots[node] if len(base_slots) else node) if base_scale != 0 else -1
        if slot >= 0:
            prefetch(base, slot)
        total = filled(x, 0)
        if len(x_slots):
            for k in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                if mostly_present:
                    prefetch(x_slots, columns[min(k + np.uint64(2 * LOOKAHEAD), last)])
                    prefetch(x, x_slots[np.uint32(columns[min(k + np.uint64(LOOKAHEAD), last)])])
                # An absent row counts as row 0 with no weight: cheaper than a branch that cannot be predicted.
                source = x_slots[np.uint32(columns[k])]
                total += weights[k] * np.float32(source >= 0) * load(x, max(source, 0))
        else:
            for k in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                ahead = k + np.uint64(LOOKAHEAD)
                prefetch(x, columns[ahead if ahead < last else last])
                total += weights[k] * load(x, columns[k])
        total = scale * total
        if slot >= 0:
            total += base_scale * load(base, slot)
        if out_scale != 0:
            total += out_scale * load(out, position)
        if streaming:
            stream(out, position, total)
        else:
            store(out, position, total)
    fence()


def product(
    starts: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    x: np.ndarray,
    out: np.ndarray,
    *,
    scale: float = 1.0,
    base: np.ndarray | None = None,
    base_scale: float = 0.0,
    out_scale: float = 0.0,
    cached: bool = False,
    order: np.ndarray = EVERY,
    x_slots: np.ndarray = EVERY,
    base_slots: np.ndarray = EVERY,
    out_slots: np.ndarray = EVERY,
) -> None:
    """Set `out` to `scale · A x + base_scale · base + out_scale · out`, for a CSR matrix that has A's rows in `order`.

    Of an operand that is zero in most rows, or a result that is wanted in few, the other rows alone can be passed;
    its `slots` then give each row's position in it, or -1. With `cached`, even a large result goes through the cache.
    """
    matrix, count = (starts, columns, weights, order), len(starts) - 1
    operands = lanes(x), x_slots, float(scale), lanes(x if base is None else base), base_slots, float(base_scale)
    streaming = not cached and out.nbytes > STREAM_BYTES and not (out.ctypes.data | out.strides[0]) % CACHE_LINE
    work = (len(columns) * len(out) // count + len(out)) * x.shape[1]
    parallel_for(_product, count, *matrix, *operands, float(out_scale), streaming, lanes(out), out_slots, work=work)
