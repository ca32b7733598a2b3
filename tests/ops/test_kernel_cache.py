"""The disk cache of compiled kernels. Each step is a fresh process, as only a fresh one reads the cache."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

# Prints whether the kernel came from the cache, after checking its result.
PROGRAM = """
import numpy as np
{setup}
from lightcf.kernels import random

out = np.zeros(3, np.float32)
random.fill_uniform(0, 3, 1, out)
np.testing.assert_allclose(out, [0.3381666, 0.5665615, 0.7457817], atol=1e-6)
print(bool(random.fill_uniform.stats.cache_hits))
"""


def is_cached(setup="", **environment):
    command = [sys.executable, "-c", PROGRAM.format(setup=setup)]
    done = subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": "cache"} | environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.strip() == b"True"


def test_a_kernel_is_reused_only_where_it_would_compile_alike():
    assert [is_cached(), is_cached()] == [False, True]
    assert not is_cached("from lightcf.kernels import tiles; tiles.TILE = {24: 64, 64: 24}[tiles.TILE]")
    assert not is_cached(NUMBA_CPU_NAME="generic")
    assert not is_cached(NUMBA_BOUNDSCHECK="1")


def test_a_portable_kernel_is_reused_on_another_processor():
    other = """
import llvmlite.binding as llvm
features = llvm.get_host_cpu_features()
features["avx512f"] = not features.get("avx512f")
llvm.get_host_cpu_name, llvm.get_host_cpu_features = lambda: "another", lambda: features
"""
    assert [is_cached(LIGHTCF_PORTABLE="1"), is_cached(other, LIGHTCF_PORTABLE="1")] == [False, True]


def test_a_damaged_file_is_compiled_again_and_replaced():
    is_cached()
    for damage in (lambda content: content[: len(content) // 2], lambda content: b""):
        for file in Path("cache").rglob("*.kernel"):
            file.write_bytes(damage(file.read_bytes()))
        assert not is_cached()
    assert is_cached()


def test_no_writable_folder_is_needed():
    Path("file").touch()
    assert not is_cached(NUMBA_CACHE_DIR="file/cache")


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_full_disk_is_no_obstacle():
    assert not is_cached("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))")
    assert [path for path in Path("cache").rglob("*") if path.is_file()] == []
