"""CUDA graphs. Launching a step's hundreds of small kernels takes longer than running them."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

WARM_UP = 2  # steps of one shape that run normally first, so that libraries are set up and the shape is a common one


class Replay:
    """Records the step for the usual batch shape and replays it. Other shapes run normally."""

    def __init__(self) -> None:
        self._shapes: list[torch.Size] = []
        self._repeats = 0
        self._recording: tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor] | None = None

    def __call__(self, step: Callable[..., Tensor], inputs: Sequence[Tensor]) -> Tensor:
        shapes = [tensor.shape for tensor in inputs]
        if self._recording is None:
            self._shapes, self._repeats = shapes, self._repeats + 1 if shapes == self._shapes else 0
            if self._repeats == WARM_UP:
                graph, held = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in inputs]
                with torch.cuda.graph(graph):
                    self._recording = graph, held, step(*held)
        if self._recording is None or shapes != self._shapes:
            return step(*inputs)
        graph, held, result = self._recording
        for target, source in zip(held, inputs, strict=True):
            target.copy_(source)
        graph.replay()
        return result.clone()
