"""The processor that kernels are compiled for: this very one or, with LIGHTCF_PORTABLE=1, any of its family."""

import os

import llvmlite.binding
import numba

LEVEL_3 = "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"  # what x86-64-v3 adds

IS_PORTABLE = os.environ.get("LIGHTCF_PORTABLE") == "1"
_FEATURES = llvmlite.binding.get_host_cpu_features()
HAS_AVX_512 = not IS_PORTABLE and bool(_FEATURES.get("avx512f"))

if IS_PORTABLE:
    # The name is part of the cache's key, so a processor below the level compiles its own code instead of crashing.
    name = "x86-64-v3" if all(map(_FEATURES.get, LEVEL_3)) else "generic"
    os.environ.update(NUMBA_CPU_NAME=name, NUMBA_CPU_FEATURES="")
    numba.config.reload_config()
