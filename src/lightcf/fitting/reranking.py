"""Training the re-ranker: a softmax over each person's candidates, on a linear term and one hidden layer."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from lightcf.ops import times
from lightcf.scorers.reranker import Reranker
from lightcf.training.devices import torch_for_training

ABSENT = -1e9

# A batch: people × candidates × features, and for each task which candidates take part and what a hit on each weighs.
type Examples = tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]


def softmax_loss(merits: Tensor, present: Tensor, hits: Tensor) -> Tensor:
    return (merits.where(present, ABSENT).log_softmax(1) * -hits).sum(1).mean()


def logistic_loss(merits: Tensor, present: Tensor, hits: Tensor) -> Tensor:
    """Makes each score the log odds of a hit."""
    return ((torch.nn.functional.softplus(merits) - merits * hits) * present).sum(1).mean()


def untrained(direct: np.ndarray, units: int, rng: np.random.Generator) -> Reranker:
    """A re-ranker that scores by these weights of the features, with hidden units that add nothing yet."""
    hidden = rng.normal(0, len(direct) ** -0.5, (len(direct), units))
    return Reranker(*(np.asarray(each, np.float32) for each in (direct, hidden, np.zeros(units), np.zeros(units))))


def train_reranker(
    start: Reranker,
    draw: Callable[[], Examples],
    steps: int,
    rate: float,
    decay: float,
    scale: tuple[np.ndarray, np.ndarray] | None = None,
    objective: Callable[[Tensor, Tensor, Tensor], Tensor] = softmax_loss,
) -> Reranker:
    """Train on so many batches from `draw`. The weight `decay` pulls the linear term towards that of the `start`.

    With `scale`, the features' means and spreads, it learns as if they were standardised.
    """
    mean, spread = scale or (0 * start.direct, 1 + 0 * start.direct)
    start = start.on(mean, spread) if start.output.any() else start._replace(direct=start.direct * spread)
    with torch_for_training(torch.device("cpu")):
        anchor = torch.from_numpy(start.direct)
        direct, hidden, bias, output = weights = [
            torch.tensor(each, requires_grad=True) for each in (0 * start.direct, *start[1:])
        ]
        shift, stretch = torch.from_numpy(mean / spread), torch.from_numpy(1 / spread)
        moments = [[torch.zeros_like(each) for each in weights] for _ in range(2)]
        for step in range(steps):
            features, tasks = draw()
            rows = torch.from_numpy(features).float().flatten(0, 1)
            units = times(rows, hidden * stretch[:, None]).add_(bias - shift @ hidden).relu_()
            merits = (rows @ ((anchor + direct) * stretch) + units @ output).view(features.shape[:2])
            loss = torch.stack([objective(merits, *map(torch.from_numpy, task)) for task in tasks]).sum()
            adam(weights, list(torch.autograd.grad(loss, weights)), moments, step, rate * (1 - step / steps), decay)
        trained = Reranker(*(values.detach().numpy() for values in (anchor + direct, hidden, bias, output)))
    return trained.on(-mean / spread, 1 / spread)


@torch.no_grad()
def adam(
    weights: list[Tensor], slopes: list[Tensor], moments: list[list[Tensor]], step: int, rate: float, decay: float
) -> None:
    """PyTorch's optimiser class would import its compiler, which takes longer than this training."""
    count = [torch.tensor(float(step + 1))] * len(weights)
    torch._fused_adam_(
        weights,
        slopes,
        moments[0],
        moments[1],
        [],
        count,
        lr=rate,
        beta1=0.9,
        beta2=0.999,
        weight_decay=decay,
        eps=1e-8,
        amsgrad=False,
        maximize=False,
    )
