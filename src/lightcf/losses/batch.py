"""One step's training pairs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from lightcf.errors import LightcfError
from lightcf.ops import Distinct, distinct, distributed, normalize, pair_dots, take


@dataclass(frozen=True, eq=False)
class Batch:
    """The pairs of one step, as node numbers. Users come first in the graph, so item i is node `graph.users + i`.

    Attributes:
        users: The user of each pair.
        positives: The item of each pair.
        negatives: One item for each pair, or those that the loss drew itself.
        table_rows: How many nodes there are.
        loss: The ranking loss that this batch is for.
        most_users: How many users the graph has, if that is known.
        most_items: How many items, likewise.
    """

    users: Tensor
    positives: Tensor
    negatives: Tensor
    table_rows: int
    loss: Callable[[Tensor, Batch], Tensor]
    most_users: int | None = None
    most_items: int | None = None

    def __len__(self) -> int:
        return len(self.users)

    @cached_property
    def members(self) -> Tensor:
        """Users, positives and negatives in a row, repeats included."""
        return torch.cat([self.users, self.positives, self.negatives])

    @cached_property
    def nodes(self) -> Distinct:
        """The distinct nodes whose vectors the ranking loss needs."""
        return distinct(self.members, self.table_rows)

    @cached_property
    def local(self) -> Batch:
        """The same batch, with each node numbered by its place in `nodes`."""
        users, positives, negatives = self.nodes.inverse.split([len(self), len(self), len(self.negatives)])
        return replace(self, users=users, positives=positives, negatives=negatives, table_rows=len(self.nodes.values))

    @cached_property
    def distinct_users(self) -> Distinct:
        """The distinct users, and how often each comes."""
        return distinct(self.users, self.table_rows, self.most_users)

    @cached_property
    def distinct_positives(self) -> Distinct:
        """The distinct positives, and how often each comes."""
        return distinct(self.positives, self.table_rows, self.most_items)

    @cached_property
    def distinct_items(self) -> Distinct:
        """The distinct positives and negatives, and how often each comes."""
        return distinct(self.members[len(self) :], self.table_rows, self.most_items)

    def margins(self, vectors: Tensor) -> Tensor:
        """Return each pair's score less that of its negative."""
        scores = pair_dots(vectors, self.users.repeat(2), self.members[len(self) :])
        return distributed.all_reduce(scores[: len(self)] - scores[len(self) :])

    def unit_pairs(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Return the vector of each pair's user and of its positive, at unit length."""
        units = normalize(distributed.all_gather(vectors))
        return take(units, self.users), take(units, self.positives)

    def ranking_loss(self, vectors: Tensor) -> Tensor:
        """Return the ranking loss, given the final vectors of `nodes`."""
        loss = self.loss(vectors, self.local)
        if not isinstance(loss, Tensor) or loss.ndim:
            raise LightcfError(f"The loss {type(self.loss).__name__} must return one number, such as a tensor's mean.")
        return distributed.count_once(loss)
