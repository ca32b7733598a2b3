"""Takes a model through its steps on one graph."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lightcf.data import Interactions
from lightcf.errors import Diverged
from lightcf.graph import Graph
from lightcf.models import Batch, Model, Network
from lightcf.ops import Draws
from lightcf.ops.memory import compiled, release
from lightcf.ops.team import ALONE, Team
from lightcf.recommender.vectors import Vectors
from lightcf.training.devices import seed_torch
from lightcf.training.folding import fitted_messages
from lightcf.training.optimiser import Optimiser
from lightcf.training.ranking import OnDevice
from lightcf.training.samplers import Sampler
from lightcf.training.settings import Training

# Each draw is a function of the seed, one of these and a count, so a checkpoint needs no random state.
START, EPOCH, STEP = range(3)
GRADIENT = "gradient_norm"
STEPS_PER_READ = {"cpu": 1, "cuda": 64, "mps": 16}  # reading a loss waits for the device


@dataclass
class Position:
    epochs: int = 0  # finished
    steps: int = 0
    log: list[dict[str, float]] = field(default_factory=list)  # each step of the unfinished epoch


class Trainer:
    def __init__(
        self,
        data: Interactions,
        model: Model,
        settings: Training,
        seed: int,
        device: torch.device,
        start: dict[str, np.ndarray] | None = None,
        team: Team = ALONE,
    ) -> None:
        self.data, self.model, self.position = data, model.adapted(len(data)), Position()
        self._seed, self._device, self._team = seed, device, team
        graph = Graph.build(data.graph, device)
        self.sampler = Sampler(graph.matrix, settings, negatives=model.paired_negatives, device=device)
        self._random(START, 0)
        given = start or model.initial_weights(graph)
        initial = {name: team.own(self._placed(values)) for name, values in given.items()}
        self.optimiser = Optimiser(initial, settings, team)
        self._net = Network(graph, self.optimiser.weights, constants=model.constants(graph))
        self._terms: list[str] = []

    def epoch(self) -> Iterator[float]:
        """Train to the end of the epoch. Yields the share that is done whenever a checkpoint could be taken."""
        position, graph = self.position, self._net.graph
        rng = self._random(EPOCH, position.epochs)
        users, positives, negatives, cuts = self.sampler.draw(rng)
        self._net.constants |= self.model.epoch_constants(graph, Draws(rng, graph.weights))
        positives += graph.users
        negatives += graph.users
        columns = [nodes.to(self._device) for nodes in (users, positives, negatives)]
        count, before = len(cuts) - 1, position.steps - len(position.log)
        schedule = torch.tensor([self.optimiser.schedule(before + n) for n in range(count)], device=self._device)
        while (first := len(position.log)) < count:
            logs = []
            for n in range(first, min(first + STEPS_PER_READ[self._device.type], count)):
                draws = Draws(self._random(STEP, before + n), graph.weights)
                logs.append(self._step(draws, schedule[n], *(column[cuts[n] : cuts[n + 1]] for column in columns)))
            for values in torch.stack(logs).tolist():
                self._record(dict(zip([*self._terms, GRADIENT], values, strict=True)))
            yield len(position.log) / count

    def close_epoch(self) -> dict[str, Any]:
        """Move on to the next epoch, and return the means over this one's steps."""
        log, self.position = self.position.log, Position(self.position.epochs + 1, self.position.steps)
        losses = {name: float(np.mean([step[name] for step in log])) for name in log[0] if name != GRADIENT}
        norms = [step[GRADIENT] for step in log]
        return {
            "epoch": self.position.epochs,
            "steps": self.position.steps,
            "loss": losses | {"total": sum(losses.values())},
            GRADIENT: float(np.mean(norms)),
            "largest_gradient_norm": max(norms),
        }

    @torch.no_grad()
    def vectors(self) -> Vectors:
        """The model as plain arrays, with dropout and noise off. They are enough to rank for known users."""
        net = replace(self._net, weights=self.optimiser.delivered)
        users, items = map(_plain, net.graph.sides(self._team.gathered(self.model.encode(net))))
        if not all(np.isfinite(np.einsum("ij,ij->i", side, side)).all() for side in (users, items)):
            raise Diverged(f"The vectors overflowed after step {self.position.steps:,}. Lower lr.")
        return Vectors(users, items) if compiled(net.table) else OnDevice(users, items, device=str(self._device))

    def with_weights(self, vectors: Vectors) -> Vectors:
        weights = self.optimiser.delivered.items()
        return replace(vectors, weights={name: _plain(self._team.gathered(values)) for name, values in weights})

    def state(self) -> dict[str, np.ndarray]:
        """All that a checkpoint holds of the optimiser. It is the same for any number of workers."""
        return {name: self._team.gathered(values).cpu().numpy() for name, values in self.optimiser.tensors().items()}

    def restore(self, position: Position, state: dict[str, np.ndarray]) -> None:
        self.position = position
        for name, values in self.optimiser.tensors().items():
            values.copy_(self._team.own(torch.from_numpy(state[name])))

    @torch.no_grad()
    def completed(self, vectors: Vectors) -> Vectors:
        """Vectors from any step, which must have their weights, with the tables for fold-in and explanations."""
        net = replace(self._net, weights={name: self._placed(values) for name, values in vectors.weights.items()})
        roots = self.data.item_roots[:, None]
        fitted = _plain(fitted_messages(net.graph, self._placed(vectors.users))) / roots
        sent = self.model.messages(net)
        messages = None if sent is None else _plain(net.graph.sides(sent)[1]) / roots
        return Vectors(vectors.users, vectors.items, fitted, messages, vectors.weights)

    def _placed(self, values: Tensor | np.ndarray) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self._device).detach()

    def _random(self, stream: int, count: int) -> np.random.Generator:
        rng = np.random.default_rng([self._seed, stream, count])
        seed_torch(int(rng.integers(2**63)), self._device)
        return rng

    def _step(self, draws: Draws, schedule: Tensor, users: Tensor, positives: Tensor, negatives: Tensor) -> Tensor:
        net = replace(self._net, draws=draws)
        if not self.model.paired_negatives:
            negatives = self.model.shared_negatives(net.graph, draws, len(users))
        terms = self.model.loss_terms(net, Batch(users, positives, negatives, net.graph.nodes, self._team))
        self._terms, losses = list(terms), torch.stack(list(terms.values()))
        norm = self.optimiser.step(losses.sum(), schedule)
        return torch.cat([self._team.total(losses.detach()), norm[None]])

    def _record(self, step: dict[str, float]) -> None:
        for name, value in step.items():
            if not np.isfinite(value):
                what = "gradient" if name == GRADIENT else f"{name} term of the loss"
                where = f"step {self.position.steps + 1:,} (epoch {self.position.epochs + 1})"
                raise Diverged(f"The {what} became {value} at {where}. Lower lr, or raise the temperature.")
        self.position.log.append(step)
        self.position.steps += 1


def _plain(values: Tensor) -> np.ndarray:
    release()  # no step is running, so its spare buffers would only add to the peak
    return values.detach().cpu().numpy().copy()
