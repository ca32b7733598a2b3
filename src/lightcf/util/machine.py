"""The cores and the memory that this process may use, within any container's limits."""

import ctypes
import gc
import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from lightcf.errors import LightcfError

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def _groups(controller: str) -> Iterator[Path]:
    """This process's control groups and those above them, in either version of the layout."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (CGROUPS / controllers / each for each in (own, *own.parents))


def _numbers(controller: str, *layouts: list[str]) -> Iterator[list[int]]:
    """The numbers in each group's files, for the groups that set a limit."""
    for group in _groups(controller):
        for names in layouts:
            with suppress(OSError, ValueError):  # no such file, or "max"
                numbers = [int(word) for name in names for word in (group / name).read_text().split()]
                if numbers[0] > 0:
                    yield numbers


@cache
def core_limit() -> int:
    quotas = _numbers("cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
    return min((math.ceil(quota / period) for quota, period in quotas), default=sys.maxsize)


def free_memory() -> int:
    """Bytes that this process can still take."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available]
    with suppress(OSError, RuntimeError):  # Windows, with its performance counters switched off
        room[0] += psutil.swap_memory().free
    room += [limit - used.rss for (limit,) in _numbers("memory", ["memory.max"], ["memory.limit_in_bytes"])]
    if psutil.LINUX:
        caps = (process.rlimit(psutil.RLIMIT_AS)[0], used.vms), (process.rlimit(psutil.RLIMIT_DATA)[0], used.data)
        room += [limit - taken for limit, taken in caps if limit > 0]
    return max(min(room), 0)


def require_memory(job: str, needed: int, remedy: str) -> None:
    if needed > free_memory():
        release_memory()  # an earlier run's may still count as used
    if needed > (free := free_memory()):
        raise LightcfError(
            f"{job} needs about {needed / 1e9:,.2f} GB more memory, and {free / 1e9:,.2f} GB is free. {remedy}"
        )


def release_memory() -> None:
    """Collect garbage and return freed memory to the system. glibc would keep several models' worth."""
    gc.collect()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
