"""What the benchmarks share: fresh processes, their peak memory, timing and tables.

A child inherits its parent's peak memory, so a script that measures it imports nothing large at the top.
"""

import multiprocessing
import os
import platform
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple


class Measured(NamedTuple):
    seconds: float
    megabytes: float | None = None
    result: Any = None


def timed(function: Callable[..., Any], *arguments: Any) -> Measured:
    start = time.perf_counter()
    result = function(*arguments)
    return Measured(time.perf_counter() - start, result=result)


def isolated(measure: Callable[..., Measured], *arguments: Any) -> Measured:
    """Measure in a fresh process, so that the peak memory is its own and thread pools do not meet."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_with_peak, measure, *arguments).result()


def _with_peak(measure: Callable[..., Measured], *arguments: Any) -> Measured:
    measured = measure(*arguments)
    return measured._replace(megabytes=measured.megabytes or peak(resource.getrusage(resource.RUSAGE_SELF)))


def peak(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def run_command(*command: str | Path, **environment: str) -> Measured:
    """Wall time, peak memory and output of a command. It runs in an empty folder, so paths must be absolute."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as notes:
        start = time.perf_counter()
        with subprocess.Popen(
            command, cwd=folder, env=os.environ | environment, stdout=subprocess.PIPE, stderr=notes, text=True
        ) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            notes.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{notes.read()}")
    return Measured(seconds, peak(usage), output)


def interleaved[Key](contenders: Mapping[Key, Callable[[], Measured]], rounds: int) -> dict[Key, Measured]:
    """Each contender's median time, highest peak and last result. They take turns, because a machine's speed drifts."""
    turns = [[measure() for measure in contenders.values()] for _ in range(rounds)]
    return {name: summary(runs) for name, runs in zip(contenders, zip(*turns, strict=True), strict=True)}


def summary(runs: Sequence[Measured]) -> Measured:
    highest = max((run.megabytes for run in runs if run.megabytes), default=None)
    return Measured(statistics.median(run.seconds for run in runs), highest, runs[-1].result)


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:,.{2 if seconds < 10 * size else 1}f} {unit}"
    return f"{seconds * 1e6:.0f} µs"


def cells(measured: Measured, reference: Measured) -> list[str]:
    """Time, its ratio to the reference's and, where it was measured, peak memory."""
    memory = [f"{measured.megabytes:,.0f} MB"] if measured.megabytes else []
    return [duration(measured.seconds), f"{measured.seconds / reference.seconds:.2f}×", *memory]


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    print(f"\n{title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


def print_machine(*packages: str, gpu: bool = False) -> None:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    hardware = [_processor(), f"{cores} cores", f"{memory:.0f} GB"]
    if gpu:
        names = subprocess.check_output(["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"], text=True)
        hardware += dict.fromkeys(names.splitlines())
    software = [f"{name} {version(name)}" for name in ("lightcf", "numpy", "numba", *packages)]
    print(f"{', '.join(hardware)}; {platform.system()}, Python {platform.python_version()}, {', '.join(software)}")


def _processor() -> str:
    description = Path("/proc/cpuinfo")
    lines = description.read_text().splitlines() if description.exists() else []
    return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())
