"""The process group that torchrun starts. Each worker trains a shard of the table: some of its columns.

Propagation treats each column on its own, so only what a batch's loss needs crosses the network. The main process
scores, decides and saves for all. Outside `process_group`, every function here acts for a group of one.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor, distributed

from lightcf.errors import LightcfError
from lightcf.kernels.threads import limit_threads, thread_count
from lightcf.ops.memory import empty

TIMEOUT = timedelta(hours=2)  # the others wait while the main process scores and saves

rank, size = 0, 1


@contextmanager
def process_group() -> Iterator[None]:
    """Join the workers that torchrun started, if it did. Those on one machine divide its threads."""
    global rank, size
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "TORCHELASTIC_RUN_ID" not in os.environ:
        yield
        return
    distributed.init_process_group("gloo", timeout=TIMEOUT)
    rank, size = distributed.get_rank(), distributed.get_world_size()
    try:
        with limit_threads(max(thread_count() // int(os.environ["LOCAL_WORLD_SIZE"]), 1)):
            yield
    finally:
        rank, size = 0, 1
        distributed.destroy_process_group()


def is_main() -> bool:
    """Whether this is the process that scores and saves."""
    return rank == 0


def on_main[Value](function: Callable[[], Value]) -> Value:
    """Call `function` in the main process, and return its result, or raise its `LightcfError`, in all."""
    if size == 1:
        return function()
    outcome: list[Any] = [None]
    try:
        outcome[0] = function() if is_main() else None
    except LightcfError as error:
        outcome[0] = error
    with _communicating():
        distributed.broadcast_object_list(outcome, 0)
    if isinstance(outcome[0], LightcfError):
        raise outcome[0]
    return outcome[0]


def shard(table: Tensor) -> Tensor:
    """This worker's columns."""
    return table if size == 1 else table.chunk(size, 1)[rank]


def gather(table: Tensor) -> Tensor:
    """The whole table in the main process. The others keep their shard."""
    if size == 1:
        return table
    parts = [torch.empty_like(table) for _ in range(size)] if is_main() else None
    with _communicating():
        distributed.gather(table.detach().contiguous(), parts, 0)
    return torch.cat(parts, 1) if parts else table


def all_gather(rows: Tensor) -> Tensor:
    """Every worker's columns of the same rows. Only this worker's get a gradient."""
    return rows if size == 1 else torch.cat(all_to_all([rows] * size, [len(rows)] * size), 1)


def all_reduce(values: Tensor) -> Tensor:
    """The sum over the workers. Only this worker's term gets a gradient."""
    if size == 1:
        return values
    with _communicating():
        distributed.all_reduce(total := values.detach().clone())
    return total + (values - values.detach()) if values.requires_grad else total


def any_worker(*flags: bool) -> list[bool]:
    """Whether each flag is set on any worker."""
    return list(flags) if size == 1 else all_reduce(torch.tensor(flags).int()).bool().tolist()


def count_once(loss: Tensor) -> Tensor:
    """Scale a loss that every worker has computed whole, so that their values add up to it. The gradient stays."""
    return loss if size == 1 else loss - (1 - 1 / size) * loss.detach()


def all_to_all(parts: Sequence[Tensor], lengths: Sequence[int]) -> list[Tensor]:
    """Send part n to worker n, and return what each sent here, which has `lengths[n]` rows."""
    peers, received = [peer for peer in range(size) if peer != rank], list(parts)
    sent = {peer: parts[peer].detach().contiguous() for peer in peers}
    for peer in peers:
        received[peer] = empty(lengths[peer], parts[peer].shape[1])
    with _communicating():
        requests = [distributed.irecv(received[peer], peer) for peer in peers]
        for request in requests + [distributed.isend(sent[peer], peer) for peer in peers]:
            assert request is not None
            request.wait()
    return received


@contextmanager
def _communicating() -> Iterator[None]:
    try:
        yield
    except RuntimeError:
        raise LightcfError("A worker has stopped answering. Repeat the command with --resume.") from None
