"""One vector for each item, such that a user's vector follows from their history alone."""

import torch
from torch import Tensor

from lightcf.graph import Graph

RIDGE = 0.005
ITERATIONS = 12


def fitted_messages(graph: Graph, final: Tensor) -> Tensor:
    """The table whose product with the graph comes closest to `final` in the users' rows, by conjugate gradients."""
    residual = graph @ final
    residual[: graph.users] = 0
    solution, direction, size = torch.zeros_like(final), residual.clone(), residual.square().sum()
    for _ in range(ITERATIONS):
        image = graph.propagate(direction, (RIDGE, 0, 1))
        step = (size / (direction * image).sum()).nan_to_num(0, 0, 0)
        solution.addcmul_(direction, step)
        residual.addcmul_(image, step, value=-1)
        earlier, size = size, residual.square().sum()
        direction = residual.addcmul(direction, (size / earlier).nan_to_num(0, 0, 0))
    return solution
