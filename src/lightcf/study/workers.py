"""Where jobs run: here, one after another, or on a Ray cluster."""

import logging
import pickle
import platform
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import distributions, version
from importlib.util import find_spec
from typing import Any, NamedTuple

from lightcf.errors import LightcfError
from lightcf.kernels.threads import checked_threads, limit_threads
from lightcf.study.split import Split
from lightcf.training.devices import find_device

RAY_PYTHON = 3, 14  # the latest that Ray is built for
RETRIES = 3  # of a job whose worker died

type Job = tuple[Any, ...]  # a function of the split and the device, then its other arguments


class Workers(NamedTuple):
    work: Callable[[list[Job]], Iterator[tuple[int, Any]]]  # yields each job's number and result as it finishes
    slots: int


@contextmanager
def workers(split: Split, device: str, threads: int | None, address: str | None, gpus: float) -> Iterator[Workers]:
    threads = checked_threads(threads)
    if address is None:
        find_device(device)
        yield Workers(lambda jobs: enumerate(_perform(split, device, threads, job) for job in jobs), 1)
        return
    if not gpus > 0 or (gpus > 1 and gpus % 1):
        raise LightcfError(f"gpus is each run's share of a GPU, such as 1 or 0.25, not {gpus!r}.")
    on_gpu = device.lower().startswith("cuda")  # Ray shows each worker only its own GPU
    with _connection(address) as ray:
        yield _cluster(ray, split, "cuda" if on_gpu else device, threads or 1, gpus * on_gpu)


def _perform(split: Split, device: str, threads: int | None, job: Job) -> Any:
    with limit_threads(threads):
        return job[0](split, device, *job[1:])


@contextmanager
def _connection(address: str) -> Iterator[Any]:
    if not find_spec("ray"):
        remedy = 'In the lightcf checkout, run: pip install ".[ray]"'
        if sys.version_info[:2] > RAY_PYTHON:
            remedy = (
                f"Ray had no build for Python {platform.python_version()} when this lightcf was released. Install "
                f"lightcf with its ray extra on Python {'.'.join(map(str, RAY_PYTHON))}, or leave out --ray."
            )
        raise LightcfError(f"Running on a cluster needs Ray. {remedy}")
    import ray

    if ray.is_initialized():
        yield ray
        return
    advice = "Start one with `ray start --head`, and give the address that it prints."
    if address in ("", "local"):
        raise LightcfError(f"A study joins a running Ray cluster. {advice}")
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except ConnectionError, ValueError:
        raise LightcfError(f"There is no Ray cluster at {address!r}. {advice}") from None
    except RuntimeError as error:  # such as another version of Ray or Python
        ray.shutdown()
        raise LightcfError(
            f"Cannot join the Ray cluster at {address!r}. {' '.join(str(error).split())} "
            "Use the same versions of Ray and Python here and on every node."
        ) from None
    try:
        yield ray
    finally:
        ray.shutdown()


def _cluster(ray: Any, split: Split, device: str, threads: int, gpus: float) -> Workers:
    needs = {"CPU": threads} | ({"GPU": gpus} if gpus else {})
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    slots = sum(min(int(node.get(name, 0) / need) for name, need in needs.items()) for node in nodes)
    if not slots:
        raise LightcfError(f"No Ray node has {threads} CPUs and {gpus:g} GPUs for a run. Ask for fewer, or add a node.")
    ours = version("lightcf")

    def perform(packed_split: bytes, packed_job: bytes) -> tuple[str, Any]:
        """Sent by value, and unpacks nothing until it knows that the node has the same lightcf."""
        theirs = next((each.version for each in distributions(name="lightcf")), "none")
        if theirs != ours:
            return theirs, None
        function, *arguments = pickle.loads(packed_job)
        return theirs, function(pickle.loads(packed_split), *arguments)

    task = ray.remote(num_cpus=threads, num_gpus=gpus, max_retries=RETRIES, max_calls=0)(perform)
    shared = ray.put(pickle.dumps(split))  # Ray's own arrays are read-only, and kernels would be compiled anew for them

    def work(jobs: list[Job]) -> Iterator[tuple[int, Any]]:
        packed = (ray.cloudpickle.dumps((_perform, device, threads, job)) for job in jobs)
        waiting = {task.remote(shared, job): number for number, job in enumerate(packed)}
        try:
            while waiting:
                (done,), _ = ray.wait(list(waiting))
                number, (theirs, result) = waiting.pop(done), ray.get(done)
                if theirs != ours:
                    raise LightcfError(f"This is lightcf {ours}, and a Ray node has {theirs}. Install {ours} on each.")
                yield number, result
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except ray.exceptions.RayError as error:
            raise LightcfError(f"Ray lost a run: {error} Finished runs are kept; repeat the command.") from None
        finally:
            for unfinished in waiting:
                ray.cancel(unfinished, force=True)

    return Workers(work, slots)
