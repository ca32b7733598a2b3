"""Random numbers as a function of a key and a position (SplitMix64), so that any thread can draw any of them."""

import numpy as np

from lightcf.kernels.compiling import kernel


@kernel
def bits(key: int, position: int) -> np.uint64:
    z = np.uint64(key) + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel
def below(key: int, position: int, bound: int) -> np.int64:
    """A uniform integer in `range(bound)`."""
    return np.int64(np.int64(bits(key, position) >> np.uint64(11)) * 2.0**-53 * bound)


@kernel
def fraction(key: int, position: int) -> np.float32:
    return np.float32(np.int32(bits(key, position) >> np.uint64(40))) * np.float32(2.0**-24)


@kernel
def fill_uniform(start: int, stop: int, key: int, out: np.ndarray) -> None:
    part = out[start:stop]
    for n in range(len(part)):
        part[n] = fraction(key, start + n)
