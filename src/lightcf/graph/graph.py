"""The normalised user-item graph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.autograd import Function

from lightcf.data.normalising import normalised
from lightcf.graph.polynomial import Layout, compiled_polynomial, portable_polynomial
from lightcf.kernels import masks
from lightcf.kernels.communities import by_community
from lightcf.kernels.threads import parallel_for
from lightcf.ops import Distinct, take
from lightcf.ops.memory import array, compiled, empty


@dataclass(frozen=True, eq=False)
class Graph:
    """The normalised user-item graph, as a differentiable operator. `graph @ table` is one layer of propagation.

    Its matrix is A = [[0, R̃], [R̃ᵀ, 0]], where R̃ is R with each entry divided by the roots of its two degrees. Nodes
    are the users and then the items, so item i is node `users + i`.

    Attributes:
        matrix: R, the users × items matrix before normalising, as a SciPy array.
        weights: The entries of A, in an internal order. They have the device and the precision of training.
    """

    matrix: sp.csr_array  # R, before normalising
    orders: tuple[np.ndarray, np.ndarray]  # of the users' rows and the items', on the host
    layout: Layout
    weights: Tensor
    transposed_weights: Tensor  # the same tensor, unless dropout broke the symmetry

    @classmethod
    def build(
        cls, matrix: sp.csr_array, device: torch.device | str = "cpu", dtype: torch.dtype = torch.float32
    ) -> Graph:
        """Return the graph of a users × items `matrix` of edge weights, on this device and in this precision."""
        by_user = normalised(matrix)
        by_user.data = torch.from_numpy(by_user.data).to(dtype).numpy()
        by_item, (users, items) = by_user.T.tocsr(), matrix.shape
        if compiled(torch.empty(0, dtype=dtype, device=device)):
            user_order, item_order = by_community(by_user, by_item)
        else:
            user_order, item_order = np.arange(users), np.arange(items)
        by_user, by_item = by_user[user_order], by_item[item_order]

        def joined(*parts: np.ndarray, kind: Any = np.int32) -> Tensor:
            return torch.from_numpy(np.concatenate(parts, dtype=kind)).to(device)

        layout = Layout(
            joined(by_user.indptr, by_item.indptr[1:] + matrix.nnz),
            joined(by_user.indices + users, by_item.indices),
            joined(user_order, item_order + users),
        )
        weights = joined(by_user.data, by_item.data, kind=None)
        return cls(matrix, (user_order, item_order), layout, weights, weights)

    @cached_property
    def pair_items(self) -> Tensor:
        """The item of each pair, counted from 0."""
        return torch.as_tensor(self.matrix.indices, dtype=torch.int32, device=self.weights.device)

    @cached_property
    def _entry_pairs(self) -> Tensor:
        """The pair that each entry stands for."""
        numbers, (user_order, item_order) = np.arange(self.pairs, dtype=np.int32), self.orders
        numbered = sp.csr_array((numbers, self.matrix.indices, self.matrix.indptr), self.matrix.shape)
        halves = numbered[user_order].data, numbered.T.tocsr()[item_order].data
        return torch.from_numpy(np.concatenate(halves)).to(self.weights.device)

    @property
    def users(self) -> int:
        """The number of users."""
        return self.matrix.shape[0]

    @property
    def items(self) -> int:
        """The number of items."""
        return self.matrix.shape[1]

    @property
    def nodes(self) -> int:
        """The number of users and items together."""
        return self.users + self.items

    @property
    def pairs(self) -> int:
        """The number of user-item pairs. Each is two entries of A."""
        return self.matrix.nnz

    def sides(self, table: Tensor) -> tuple[Tensor, ...]:
        """Split a table with a row for each node into the users' rows and the items'."""
        return table.split([self.users, self.items])

    def __matmul__(self, table: Tensor) -> Tensor:
        """Return A · `table`: for each node, the weighted sum of its neighbours' rows."""
        return self.propagate(table, (0, 1))

    def propagate(self, table: Tensor, coefficients: Sequence[float], rows: Distinct | None = None) -> Tensor:
        """Return a weighted sum of layers: Σ `coefficients[l]` · Aˡ · `table`.

        Args:
            table: A row for each node.
            coefficients: The weight of each layer, from layer 0, which is the table itself.
            rows: The only nodes whose result is needed, such as `batch.nodes`. That saves most of one product in the
                forward pass, and in the backward pass.

        Returns:
            A row for each node, or for each of `rows.values`.
        """
        if len(table) != self.nodes:
            raise ValueError(f"the graph has {self.nodes} nodes, but the table has {len(table)} rows")
        if rows is not None and len(rows.slots) != self.nodes:  # the kernel trusts them
            raise ValueError(f"rows must be distinct(index, {self.nodes}), but were found among {len(rows.slots)}")
        if len(coefficients) == 1 or (rows is not None and not len(rows.values)):
            layer = table if rows is None else take(table, rows.values)
            return layer if coefficients[0] == 1 else coefficients[0] * layer
        return _Propagate.apply(table, self, coefficients, rows)

    def masked(self, mask: Tensor, scale: float) -> Graph:
        """Return the graph with some entries zeroed and the others scaled. Degrees are not recomputed.

        Args:
            mask: Booleans with a row for each pair, true to keep it. One column serves both directions. Of two, the
                first keeps the message to the user, and the second the message to the item.
            scale: Multiplies the entries that are kept.
        """
        symmetric = mask.shape[1] == 1
        if compiled(self.weights):
            forward = empty(2 * self.pairs)
            backward = forward if symmetric else empty(2 * self.pairs)
            arguments = array(self.weights), array(self._entry_pairs), array(mask), float(scale)
            parallel_for(
                masks.mask_weights, self.pairs, *arguments, forward.numpy(), backward.numpy(), work=32 * self.pairs
            )
        else:
            (by_user, by_item), weights = mask.index_select(0, self._entry_pairs).chunk(2), scale * self.weights
            forward = weights * torch.cat([by_user[:, 0], by_item[:, -1]])
            backward = forward if symmetric else weights * torch.cat([by_user[:, -1], by_item[:, 0]])
        return replace(self, weights=forward, transposed_weights=backward)

    def subgraph(self, mask: Tensor) -> Graph:
        """Return a new graph, normalised by its own degrees, of the pairs for which the vector `mask` is true."""
        kept = self.matrix.copy()
        kept.data *= mask.cpu().numpy()
        kept.eliminate_zeros()
        return Graph.build(kept, self.weights.device, self.weights.dtype)


class _Propagate(Function):
    """The map is linear, so its backward pass is the same map on the transpose and needs no stored layers."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, graph: Graph, coefficients: Sequence[float], rows: Distinct | None) -> Tensor:
        ctx.arguments = graph, coefficients, rows
        polynomial = compiled_polynomial if compiled(table) else portable_polynomial
        return polynomial(graph.layout, graph.weights, coefficients, table, to_rows=rows)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        graph, coefficients, rows = ctx.arguments
        polynomial = compiled_polynomial if compiled(gradient) else portable_polynomial
        result = polynomial(graph.layout, graph.transposed_weights, coefficients, gradient, from_rows=rows)
        return result, None, None, None
