"""Adam with a moving average of the weights. It refuses any step that is not finite."""

import math

import numpy as np
import torch
from torch import Tensor

from lightcf.kernels.adam import adam
from lightcf.kernels.simd import aligned
from lightcf.kernels.threads import parallel_for
from lightcf.ops import distributed
from lightcf.ops.memory import array, compiled
from lightcf.ops.rows import squared_lengths
from lightcf.training.settings import Training

EPSILON = 1e-8


def _copy(values: Tensor) -> Tensor:
    """On the CPU, in NumPy's memory, whose huge pages make random rows cheaper to reach."""
    return torch.from_numpy(aligned(*values.shape)).copy_(values) if compiled(values) else values.clone()


class Optimiser:
    """Holds the weights, Adam's two moments and the moving average."""

    def __init__(self, initial: dict[str, Tensor], settings: Training) -> None:
        self._settings, self._betas = settings, (settings.adam_beta1, settings.adam_beta2)
        self.weights = {name: _copy(values).requires_grad_() for name, values in initial.items()}
        self._first = {name: _copy(values).zero_() for name, values in initial.items()}
        self._second = {name: _copy(values).zero_() for name, values in initial.items()}
        self._average = {name: _copy(values) for name, values in initial.items()} if settings.average else {}
        self._healthy = torch.ones((), dtype=torch.bool, device=initial["table"].device)

    @property
    def delivered(self) -> dict[str, Tensor]:
        """The weights to rank with."""
        return self._average or self.weights

    def tensors(self) -> dict[str, Tensor]:
        """All state, by name; writing to these restores it."""
        parts = {"weights": self.weights, "first": self._first, "second": self._second, "average": self._average}
        return {f"{part}.{name}": values.detach() for part, named in parts.items() for name, values in named.items()}

    def schedule(self, step: int) -> list[float]:
        """The numbers that change from step to step, with the bias corrections folded in."""
        correction, decay = math.sqrt(1 - self._betas[1] ** (step + 1)), self._settings.average
        rate = self._settings.rate(step) * correction / (1 - self._betas[0] ** (step + 1))
        return [rate, EPSILON * correction, (1 - decay) / (1 - decay ** (step + 1))]

    def step(self, loss: Tensor, schedule: Tensor) -> Tensor:
        """Descend on `loss` and return the gradient's norm. From the first non-finite one on, nothing changes."""
        found = torch.autograd.grad(loss, list(self.weights.values()), allow_unused=True)
        gradients = {name: g.to_dense() for name, g in zip(self.weights, found, strict=True) if g is not None}
        squares = [squared_lengths(g.reshape(len(g) if g.dim() else 1, -1)).sum() for g in gradients.values()]
        square, loss = distributed.all_reduce(torch.stack([torch.stack(squares).sum(), loss.detach()]))
        norm = square.sqrt()
        with torch.no_grad():
            self._healthy &= (norm + loss).isfinite()
            for name, gradient in gradients.items():
                (self._compiled_update if compiled(gradient) else self._portable_update)(name, gradient, schedule)
        return norm

    def _compiled_update(self, name: str, gradient: Tensor, schedule: Tensor) -> None:
        if self._healthy:
            average = self._average.get(name, gradient.new_empty(0))
            state = self.weights[name], gradient, self._first[name], self._second[name], average
            numbers = np.array([*schedule.tolist(), *self._betas, self._settings.weight_decay], np.float32)
            parallel_for(
                adam, gradient.numel(), *(array(part).reshape(-1) for part in state), numbers, work=8 * gradient.numel()
            )

    def _portable_update(self, name: str, gradient: Tensor, schedule: Tensor) -> None:
        weights, first, second = self.weights[name], self._first[name], self._second[name]
        rate, epsilon, pull = schedule
        go = self._healthy.to(weights.dtype)
        slope = gradient.where(self._healthy, 0)
        if self._settings.weight_decay:
            slope.add_(weights, alpha=self._settings.weight_decay)
        first.lerp_(slope, go * (1 - self._betas[0]))
        second.lerp_(slope.square_(), go * (1 - self._betas[1]))
        weights.addcmul_(first / second.sqrt().add_(epsilon), go * rate, value=-1)
        if self._average:
            self._average[name].lerp_(weights, go * pull)
