"""The tile's width follows the processor, so the width that this one does not use is checked in a fresh process."""

import os
import subprocess
import sys

PROGRAM = """
import sys
import numpy as np
from lightcf.kernels import tiles

if sys.argv[1] == 'other':
    tiles.TILE = {24: 64, 64: 24}[tiles.TILE]

from lightcf.kernels import softmax, topk

assert softmax.TILE == topk.TILE == tiles.TILE
queries, keys = np.random.default_rng(0).integers(-3, 4, (2, 1, 131, 7)).astype(np.float32)
scores = (queries[0] @ keys[0].T).astype(float)

log_total, mean, ones = np.empty((1, 131), np.float32), np.empty_like(queries), np.ones((1, 131), np.float32)
ids = ones.cumsum(1)
softmax.attend(queries, keys, 0.25, 0 * ones, ones, ids, ids, log_total, mean)
shares = np.exp(scores / 4) * (1 - np.eye(131))
np.testing.assert_allclose(log_total[0], np.log(shares.sum(1)), atol=1e-4)
np.testing.assert_allclose(mean[0], shares @ keys[0] / shares.sum(1, keepdims=True), atol=1e-4)

nothing_seen = np.zeros((131, 2), np.int64), np.empty(0, np.int32)
items, _ = topk.VectorIndex(keys[0]).top_k(queries[0], 9, *nothing_seen, np.ones(131, bool))
np.testing.assert_array_equal(items, np.argsort(-scores, kind="stable")[:, :9])
alone, _ = topk.VectorIndex(keys[0]).top_k(queries[0, :1], 9, *nothing_seen, np.ones(131, bool))
np.testing.assert_array_equal(alone, items[:1])
"""


def test_both_widths_are_right_when_they_share_a_cache(tmp_path):
    shared = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for width in ("own", "other"):
        result = subprocess.run([sys.executable, "-c", PROGRAM, width], env=shared, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
