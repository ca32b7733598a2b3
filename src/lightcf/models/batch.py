"""One step's training pairs."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from lightcf.ops import Distinct, distinct
from lightcf.ops.team import ALONE, Team


@dataclass(frozen=True, eq=False)
class Batch:
    """Node numbers: users come first in the graph, so item i is node `graph.users + i`.

    `negatives` depends on the loss: one for each pair, a list shared by groups of pairs, or none.
    """

    users: Tensor
    positives: Tensor
    negatives: Tensor
    table_rows: int
    team: Team = ALONE  # whose workers each hold some columns of the vectors

    def __len__(self) -> int:
        return len(self.users)

    @cached_property
    def members(self) -> Tensor:
        """Users, positives and negatives in a row, repeats included."""
        return torch.cat([self.users, self.positives, self.negatives])

    @cached_property
    def nodes(self) -> Distinct:
        """The nodes whose vectors the ranking loss needs."""
        return distinct(self.members, self.table_rows)

    @cached_property
    def local(self) -> Batch:
        """The same batch, numbered by place in `nodes`."""
        users, positives, negatives = self.nodes.inverse.split([len(self), len(self), len(self.negatives)])
        return Batch(users, positives, negatives, len(self.nodes.values), self.team)

    @cached_property
    def distinct_users(self) -> Distinct:
        return distinct(self.users, self.table_rows)

    @cached_property
    def distinct_positives(self) -> Distinct:
        return distinct(self.positives, self.table_rows)

    @cached_property
    def distinct_items(self) -> Distinct:
        return distinct(self.members[len(self) :], self.table_rows)
