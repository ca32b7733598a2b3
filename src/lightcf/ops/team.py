"""Workers that train one model, each on a slice of the table's columns.

Propagation treats each column on its own, so only what a batch's loss needs crosses the network. The first worker
leads: it scores, decides and saves for all. A team of one does everything itself.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed

from lightcf.errors import LightcfError
from lightcf.ops.memory import empty


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1
    threads: int | None = None  # this worker's share of its machine's

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def own(self, table: Tensor) -> Tensor:
        """This worker's columns."""
        return table if self.size == 1 else table.chunk(self.size, 1)[self.rank]

    def joined(self, rows: Tensor) -> Tensor:
        """Every worker's columns of the same rows. Only this worker's get a gradient."""
        if self.size == 1:
            return rows
        return torch.cat(self.exchanged([rows] * self.size, [len(rows)] * self.size), 1)

    def summed(self, values: Tensor) -> Tensor:
        """The sum over the workers. Only this worker's part gets a gradient."""
        return values if self.size == 1 else self.total(values.detach()) + (values - values.detach())

    def counted_once(self, loss: Tensor) -> Tensor:
        """A loss that every worker has worked out whole: their values add up to it, and the gradient stays."""
        return loss if self.size == 1 else loss - (1 - 1 / self.size) * loss.detach()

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

    def decided[Value](self, decide: Callable[[], Value]) -> Value:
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

    def exchanged(self, parts: Sequence[Tensor], lengths: Sequence[int]) -> list[Tensor]:
        """Send part n to worker n, and return what each sent here, which has `lengths[n]` rows."""
        peers, received = [peer for peer in range(self.size) if peer != self.rank], list(parts)
        sent = {peer: parts[peer].detach().contiguous() for peer in peers}
        for peer in peers:
            received[peer] = empty(lengths[peer], parts[peer].shape[1])
        with _in_contact():
            requests = [distributed.irecv(received[peer], peer) for peer in peers]
            for request in requests + [distributed.isend(sent[peer], peer) for peer in peers]:
                assert request is not None
                request.wait()
        return received


ALONE = Team()


@contextmanager
def _in_contact() -> Iterator[None]:
    try:
        yield
    except RuntimeError:
        raise LightcfError("A worker has stopped answering. Repeat the command with --resume.") from None
