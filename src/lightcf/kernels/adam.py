"""Adam, weight decay and the moving average of the weights in one pass over memory."""

import numpy as np

from lightcf.kernels.compiling import kernel

# Idle rows' moments decay for ever, and subnormal numbers are slow.
NEGLIGIBLE = np.float32(1e-30)


@kernel
def adam(
    start: int,
    stop: int,
    weights: np.ndarray,
    gradient: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    average: np.ndarray,
    numbers: np.ndarray,
) -> None:
    """`rate` and `epsilon` already hold the bias corrections. An empty `average` is not kept."""
    rate, epsilon, pull, beta1, beta2, decay = numbers[0], numbers[1], numbers[2], numbers[3], numbers[4], numbers[5]
    one, zero = np.float32(1), np.float32(0)
    for n in range(np.uint64(start), np.uint64(stop)):
        slope = gradient[n] + decay * weights[n]
        mean = beta1 * first[n] + (one - beta1) * slope
        square = beta2 * second[n] + (one - beta2) * slope * slope
        first[n] = mean if abs(mean) > NEGLIGIBLE else zero
        second[n] = square if square > NEGLIGIBLE else zero
        weights[n] -= rate * mean / (np.sqrt(square) + epsilon)
        if len(average):
            average[n] += pull * (weights[n] - average[n])
