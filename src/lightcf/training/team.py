"""Workers that train one model, each on a slice of the table's columns.

Propagation treats each column on its own, so only a batch's rows cross the network. The first worker leads: it
scores, decides and saves for all. A team of one does everything itself.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed
from torch.autograd import Function

from lightcf.errors import LightcfError
from lightcf.kernels.threads import thread_count
from lightcf.models import MF, LightGCN, Method
from lightcf.ops.memory import empty

PATIENCE = timedelta(hours=2)  # the others wait while the leader scores and saves
Value = TypeVar("Value")


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1
    threads: int | None = None  # this worker's share of its machine's

    @property
    def leads(self) -> bool:
        return self.rank == 0

    @property
    def share(self) -> slice:
        """This worker's part of a batch."""
        return slice(self.rank, None, self.size)

    def check(self, method: Method, device: torch.device) -> None:
        if self.size == 1:
            return
        if type(method) not in (LightGCN, MF) or device.type != "cpu":
            raise LightcfError(
                f"Workers share only lightgcn or mf on the CPU, not {method.name} on {device}. Run without torchrun."
            )
        assert isinstance(method, LightGCN)
        if method.dim % self.size:
            raise LightcfError(
                f"{self.size} workers cannot divide dim={method.dim}. Set it to a multiple of {self.size}."
            )

    def own(self, table: Tensor) -> Tensor:
        """This worker's columns."""
        return table if self.size == 1 else table.chunk(self.size, 1)[self.rank]

    def joined(self, rows: Tensor) -> Tensor:
        """Every worker's columns of the same rows. The gradient is the sum of all workers'."""
        return rows if self.size == 1 else _Joined.apply(rows, self)

    def gathered(self, table: Tensor) -> Tensor:
        """The whole table for the leader; the others keep their slice."""
        if self.size == 1:
            return table
        parts = [torch.empty_like(table) for _ in range(self.size)] if self.leads else None
        with _in_contact():
            distributed.gather(table.detach().contiguous(), parts, 0)
        return torch.cat(parts, 1) if parts else table

    def total(self, values: Tensor) -> Tensor:
        if self.size > 1:
            with _in_contact():
                distributed.all_reduce(values := values.clone())
        return values

    def any(self, *flags: bool) -> list[bool]:
        """Whether each flag is set on any worker."""
        return list(flags) if self.size == 1 else self.total(torch.tensor(flags).int()).bool().tolist()

    def decided(self, decide: Callable[[], Value]) -> Value:
        """What `decide` returns, or raises, on the leader."""
        if self.size == 1:
            return decide()
        outcome: list[Any] = [None]
        try:
            outcome[0] = decide() if self.leads else None
        except LightcfError as error:
            outcome[0] = error
        with _in_contact():
            distributed.broadcast_object_list(outcome, 0)
        if isinstance(outcome[0], LightcfError):
            raise outcome[0]
        return outcome[0]

    def exchanged(self, parts: list[Tensor]) -> list[Tensor]:
        """Send part n to worker n, and return what each sent here."""
        peers = [peer for peer in range(self.size) if peer != self.rank]
        sent = {
            peer: part if (part := parts[peer]).is_contiguous() else empty(*part.shape).copy_(part) for peer in peers
        }
        received = [empty(*part.shape) if peer in peers else part for peer, part in enumerate(parts)]
        with _in_contact():
            requests = [distributed.irecv(received[peer], peer) for peer in peers]
            for request in requests + [distributed.isend(sent[peer], peer) for peer in peers]:
                assert request is not None
                request.wait()
        return received


ALONE = Team()


class _Joined(Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, team: Team) -> Tensor:
        ctx.team = team
        return torch.cat(team.exchanged([rows] * team.size), 1, out=empty(len(rows), team.size * rows.shape[1]))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        parts = ctx.team.exchanged(gradient.chunk(ctx.team.size, 1))
        total = parts.pop(ctx.team.rank - 1)  # a received one, which is ours to write on
        for part in parts:
            total += part
        return total, None


@contextmanager
def _in_contact() -> Iterator[None]:
    try:
        yield
    except RuntimeError:
        raise LightcfError("A worker has stopped answering. Repeat the command with --resume.") from None


@contextmanager
def launched_team() -> Iterator[Team]:
    """The workers that torchrun started, or this process alone."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "TORCHELASTIC_RUN_ID" not in os.environ:
        yield ALONE
        return
    distributed.init_process_group("gloo", timeout=PATIENCE)
    try:
        threads = max(thread_count() // int(os.environ["LOCAL_WORLD_SIZE"]), 1)
        yield Team(distributed.get_rank(), distributed.get_world_size(), threads)
    finally:
        distributed.destroy_process_group()
