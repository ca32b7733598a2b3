"""Compiles kernels, and keeps them on disk where that is possible."""

import hashlib
import os
import pickle
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from llvmlite.binding import ffi
from numba.core import caching, compiler, compiler_lock, serialize
from platformdirs import user_cache_path

from lightcf.errors import LightcfError
from lightcf.kernels import tiles
from lightcf.util.files import replacing

HERE = Path(__file__).parent
SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(HERE.glob("*.py"))))
# Those of Numba's settings that change the machine code. The processor's name and features are in the key as well.
SETTINGS = (
    "OPT",
    "BOUNDSCHECK",
    "LOOP_VECTORIZE",
    "SLP_VECTORIZE",
    "ENABLE_AVX",
    "DEBUGINFO_DEFAULT",
    "DISABLE_INTEL_SVML",
)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` with Numba on its first call with each signature. It releases the GIL."""
    dispatcher: Any = numba.njit(function, nogil=True, error_model="numpy", fastmath={"contract"})
    dispatcher._cache = KernelCache(function)
    return dispatcher


class KernelCache(caching.NullCache):
    """A checksummed file for each compiled signature, named by everything that shapes its code.

    Numba's own cache watches only the kernel's own file and none of its constants. It also fails on a damaged file or
    a folder that it cannot write, and two processes that save at once can give one's code the other's signature.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        key = self._key(sig, target_context.codegen())
        # A miss is compiled next. Numba's symbols number types by process, so cached ones could otherwise clash.
        self._function.__qualname__ = f"{self._function.__name__}_{key}"
        for folder in _folders():
            with suppress(OSError):
                stored = (folder / f"{self._name}-{key}.kernel").read_bytes()
                if stored[4:] and stored[:4] == zlib.crc32(stored[4:]).to_bytes(4):
                    return compiler.CompileResult._rebuild(target_context, *pickle.loads(stored[4:]))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        content = serialize.dumps(cres._reduce())
        for folder in _folders():
            with suppress(OSError, LightcfError):
                folder.mkdir(parents=True, exist_ok=True)
                with replacing(folder / f"{self._name}-{self._key(sig, cres.codegen)}.kernel") as draft:
                    draft.write_bytes(zlib.crc32(content).to_bytes(4) + content)
                return

    def _key(self, sig: Any, codegen: Any) -> str:
        versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        settings = [getattr(numba.config, name) for name in SETTINGS]
        shape = self._name, sig, SOURCES, tiles.TILE, codegen.magic_tuple(), versions, settings
        return hashlib.sha256(repr(shape).encode()).hexdigest()[:24]


@cache
def _folders() -> list[Path]:
    """Return the folders to try for the cache. None is a shared temporary one, where others could plant code."""
    if chosen := numba.config.CACHE_DIR:  # type: ignore[attr-defined]
        return [Path(chosen) / "lightcf"]
    folders = [HERE / "__pycache__"]
    with suppress(RuntimeError):  # a user who has no home folder
        folders.append(user_cache_path("lightcf") / "kernels")
    return [folder for folder in folders if folder.is_absolute()]


if hasattr(os, "register_at_fork"):
    # A fork waits for another thread's compilation, whose locks the child could never take. The last goes first.
    for lock in (ffi.lib._lock._lock, compiler_lock.global_compiler_lock):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
