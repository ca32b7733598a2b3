"""One vector for each item, such that a user's vector follows from their history alone."""

import torch
from torch import Tensor

from lightcf.graph import Graph

RIDGE = 0.005
ITERATIONS = 12


def fitted_messages(graph: Graph, final: Tensor) -> Tensor:
    """The item vectors whose product with the graph comes closest to the users' `final` ones: conjugate gradients."""
    direction = graph @ final
    direction[: graph.users] = 0
    heading = direction[graph.users :].view(-1)  # the items' rows; the users' stay zero
    residual, solution, size = heading.clone(), torch.zeros_like(heading), heading @ heading
    for _ in range(ITERATIONS):
        image = graph.propagate(direction, (RIDGE, 0, 1))[graph.users :].view(-1)
        step = (size / (heading @ image)).nan_to_num(0, 0, 0)
        solution.addcmul_(heading, step)
        residual.addcmul_(image, step, value=-1)
        earlier, size = size, residual @ residual
        heading.mul_((size / earlier).nan_to_num(0, 0, 0)).add_(residual)
    return solution.view(graph.items, -1)
