"""Where jobs run: here, one after another, or on a Ray cluster."""

import logging
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, NamedTuple

from lightcf.errors import LightcfError
from lightcf.kernels.threads import checked_threads, limit_threads
from lightcf.study.split import Split
from lightcf.training.devices import find_device

RETRIES = 3  # of a job whose worker died

Job = tuple[Any, ...]  # a function of the split and the device, then its other arguments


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


def _perform_packed(split: bytes, device: str, threads: int, job: Job) -> Any:
    return _perform(pickle.loads(split), device, threads, job)


@contextmanager
def _connection(address: str) -> Iterator[Any]:
    if not find_spec("ray"):
        raise LightcfError('Running on a cluster needs Ray. In the lightcf checkout, run: pip install ".[ray]"')
    import ray

    if ray.is_initialized():
        yield ray
        return
    advice = "Start one with `ray start --head`, and give the address that it prints."
    if address in ("", "local"):
        raise LightcfError(f"A study joins a running Ray cluster. {advice}")
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError):
        raise LightcfError(f"There is no Ray cluster at {address!r}. {advice}") from None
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
    task = ray.remote(num_cpus=threads, num_gpus=gpus, max_retries=RETRIES, max_calls=0)(_perform_packed)
    shared = ray.put(pickle.dumps(split))  # Ray's own arrays are read-only, and kernels would be compiled anew for them

    def work(jobs: list[Job]) -> Iterator[tuple[int, Any]]:
        waiting = {task.remote(shared, device, threads, job): number for number, job in enumerate(jobs)}
        try:
            while waiting:
                (done,), _ = ray.wait(list(waiting))
                yield waiting.pop(done), ray.get(done)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except ray.exceptions.RayError as error:
            raise LightcfError(f"Ray lost a run: {error} Finished runs are kept; repeat the command.") from None
        finally:
            for unfinished in waiting:
                ray.cancel(unfinished, force=True)

    return Workers(work, slots)
