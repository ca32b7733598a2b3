"""One vector for each item, such that a user's vector follows from their history alone."""

import torch
from torch import Tensor

from lightcf.graph import Graph

RIDGE = 0.005
ITERATIONS = 12


def fit_item_table(graph: Graph, users: Tensor) -> Tensor:
    """The item vectors whose product with the graph comes closest to the `users`' vectors, by conjugate gradients."""
    direction = graph @ torch.nn.functional.pad(users, (0, 0, 0, graph.items))
    heading = direction[graph.users :].view(-1)  # the items' rows; the users' stay zero
    residual, solution, size = heading.clone(), torch.zeros_like(heading), heading @ heading
    for _ in range(ITERATIONS):
        image = graph.propagate(direction, (RIDGE, 0, 1))[graph.users :].view(-1)
        step = (size / (heading @ image)).nan_to_num(0, 0, 0)
        solution.addcmul_(heading, step)
        residual.addcmul_(image, step, value=-1)
        del image
        earlier, size = size, residual @ residual
        heading.mul_((size / earlier).nan_to_num(0, 0, 0)).add_(residual)
    return solution.view(graph.items, -1)
