"""Differentiable operations that give models their speed.

Each has two paths: Numba kernels with a hand-written backward pass for float32 on the CPU, and portable PyTorch
for everything else. Within a step, the portable path keeps shapes fixed and never waits for the device.
"""

from lightcf.ops.cosine_softmax import cosine_softmax
from lightcf.ops.dense import inner, times
from lightcf.ops.distinct import Distinct, distinct
from lightcf.ops.draws import Draws
from lightcf.ops.rows import normalize, pair_dots, perturb, squared_norm, take
from lightcf.ops.softmax import logsumexp

__all__ = [
    "Distinct",
    "Draws",
    "cosine_softmax",
    "distinct",
    "inner",
    "logsumexp",
    "normalize",
    "pair_dots",
    "perturb",
    "squared_norm",
    "take",
    "times",
]
