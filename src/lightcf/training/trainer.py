"""Takes a model through its steps on one graph."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from lightcf.data import Interactions
from lightcf.errors import Diverged
from lightcf.graph import Graph
from lightcf.losses import Batch
from lightcf.models import Model, Network
from lightcf.ops import Draws, distributed
from lightcf.ops.memory import compiled, release
from lightcf.samplers import Epoch, Pool
from lightcf.scorers import Vectors
from lightcf.training.config import TrainingConfig
from lightcf.training.devices import seed_torch
from lightcf.training.fold_in import fit_item_table
from lightcf.training.optimiser import Optimiser
from lightcf.training.ranking import OnDevice
from lightcf.util.archive import nested

# Each draw is a function of the seed, one of these and a count, so a checkpoint needs no random state.
START, EPOCH, STEP = range(3)
GRADIENT, BEST = "gradient_norm", "best.weights"
STEPS_PER_READ = {"cpu": 1, "cuda": 64, "mps": 16}  # reading a loss waits for the device


@dataclass
class Position:
    """How far training has come."""

    epochs: int = 0  # finished
    steps: int = 0
    log: list[dict[str, float]] = field(default_factory=list)  # each step of the unfinished epoch


class Trainer:
    """Holds the graph, the weights and the optimiser. An epoch is `begin_epoch`, each `step`, and `end_epoch`."""

    _epoch: Epoch

    def __init__(
        self,
        data: Interactions,
        config: TrainingConfig,
        seed: int,
        device: torch.device,
        weights: dict[str, np.ndarray] | None = None,
    ) -> None:
        self.data, self.position = data, Position()
        self._model, self._loss, self._sampler = config.model, config.loss, config.sampler
        self._seed, self._device = seed, device
        graph = Graph.build(data.graph, device)
        self._pool = Pool.of(graph.matrix, self._loss.paired_negatives, device)
        _seeded(seed, START, 0, device)
        initial = weights or self._model.initial_weights(graph)
        self.optimiser = Optimiser(
            {name: distributed.shard(self._placed(each)) for name, each in initial.items()}, config.training
        )
        self._net = Network(graph, self.optimiser.weights, constants=self._model.constants(graph))
        self._unread: list[Tensor] = []  # each step's losses and gradient norm, still on the device
        self.best: dict[str, Tensor] = {}  # the weights to deliver

    def begin_epoch(self) -> int:
        """Draw the epoch's pairs, and return how many of its steps are left."""
        position, graph = self.position, self._net.graph
        rng = _seeded(self._seed, EPOCH, position.epochs, self._device)
        users, positives, negatives, cuts = self._sampler.draw(self._pool, rng)
        self._epoch = Epoch(users.to(self._device), positives.to(self._device), negatives.to(self._device), cuts)
        self._net.constants |= self._model.epoch_constants(graph, Draws(rng, graph.weights))
        first = position.steps - len(position.log)
        rates = [self.optimiser.schedule(first + n) for n in range(len(cuts) - 1)]
        self._schedule = torch.tensor(rates, device=self._device)
        return len(rates) - len(position.log)

    def step(self) -> bool:
        """Update the weights on the next batch. Returns whether `position` is up to date, as on the CPU it is."""
        graph, unread = self._net.graph, len(self._unread)
        number = len(self.position.log) + unread
        draws = Draws(_seeded(self._seed, STEP, self.position.steps + unread, self._device), graph.weights)
        terms = self._model.loss_terms(replace(self._net, draws=draws), self._batch(number, draws))
        losses = torch.stack(list(terms.values()))
        norm = self.optimiser.step(losses.sum(), self._schedule[number])
        self._unread.append(torch.cat([distributed.all_reduce(losses.detach()), norm[None]]))
        if unread + 1 < STEPS_PER_READ[self._device.type] and number + 1 < len(self._schedule):
            return False
        self._read([*terms, GRADIENT])
        return True

    def end_epoch(self) -> dict[str, Any]:
        """Move on to the next epoch, and return the means over this one's steps."""
        del self._epoch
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

    @property
    def share_done(self) -> float:
        """Of the current epoch."""
        return len(self.position.log) / len(self._schedule)

    def vectors(self) -> Vectors:
        """Return the model as plain arrays, with dropout and noise off. They are enough to rank for known users."""
        return self._encoded(replace(self._net, weights=self.optimiser.delivered))

    def keep_best(self) -> None:
        """Remember the current weights as those to deliver."""
        self.best = {}  # first, so that two sets are never held
        release()
        self.best = {name: values.detach().clone() for name, values in self.optimiser.delivered.items()}

    @torch.no_grad()
    def finish(self, fold_in: bool) -> Vectors:
        """End training, and return the best weights and their vectors, perhaps with the tables for fold-in."""
        del self.optimiser
        self._net = replace(self._net, weights=self.best)
        vectors = self._encoded(self._net)
        weights = {name: distributed.gather(values).cpu().numpy() for name, values in self.best.items()}
        if not (fold_in and distributed.is_main()):
            return replace(vectors, weights=weights)
        net = replace(self._net, weights={name: self._placed(values) for name, values in weights.items()})
        roots = self.data.item_roots[:, None]
        fitted = _plain(fit_item_table(net.graph, self._placed(vectors.users))) / roots
        sent = self._model.messages(net)
        messages = None if sent is None else _plain(net.graph.sides(sent)[1]) / roots
        return Vectors(vectors.users, vectors.items, fitted, messages, weights)

    def state(self) -> dict[str, np.ndarray]:
        """Return the arrays of a checkpoint. They are the same for any number of workers."""
        tensors = self.optimiser.tensors() | {f"{BEST}.{name}": values for name, values in self.best.items()}
        return {name: distributed.gather(values).cpu().numpy() for name, values in tensors.items()}

    def restore(self, position: Position, state: dict[str, np.ndarray]) -> None:
        """Go back to a checkpoint's position and `state`."""
        self.position = position
        self.best = {
            name: distributed.shard(self._placed(each)).contiguous() for name, each in nested(BEST, state).items()
        }
        for name, values in self.optimiser.tensors().items():
            values.copy_(distributed.shard(torch.from_numpy(state[name])))

    @torch.no_grad()
    def _encoded(self, net: Network) -> Vectors:
        users, items = map(_plain, net.graph.sides(distributed.gather(self._model.encode(net))))
        if not all(np.isfinite(np.einsum("ij,ij->i", side, side)).all() for side in (users, items)):
            raise Diverged(f"The vectors overflowed after step {self.position.steps:,}. Lower lr.")
        return Vectors(users, items) if compiled(net.table) else OnDevice(users, items, device=str(self._device))

    def _batch(self, number: int, draws: Draws) -> Batch:
        graph, (users, positives, negatives, cuts) = self._net.graph, self._epoch
        rows = slice(cuts[number], cuts[number + 1])
        if self._loss.paired_negatives:
            negatives = negatives[rows] + graph.users
        else:
            negatives = self._loss.draw_negatives(graph, draws, rows.stop - rows.start).to(self._device)
        return Batch(
            users[rows], positives[rows] + graph.users, negatives, graph.nodes, self._loss, *graph.matrix.shape
        )

    def _read(self, names: list[str]) -> None:
        steps, self._unread = torch.stack(self._unread).tolist(), []
        for step in (dict(zip(names, values, strict=True)) for values in steps):
            for name, value in step.items():
                if not np.isfinite(value):
                    what = "gradient" if name == GRADIENT else f"{name} term of the loss"
                    where = f"step {self.position.steps + 1:,} (epoch {self.position.epochs + 1})"
                    raise Diverged(f"The {what} became {value} at {where}. Lower lr, or raise the temperature.")
            self.position.log.append(step)
            self.position.steps += 1

    def _placed(self, values: Tensor | np.ndarray) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self._device).detach()


def initial_weights(model: Model, pairs: csr_array, seed: int) -> dict[str, np.ndarray]:
    """The weights that training on these `pairs` would start from."""
    _seeded(seed, START, 0, torch.device("cpu"))
    return {name: values.detach().numpy() for name, values in model.initial_weights(Graph.build(pairs)).items()}


def _seeded(seed: int, stream: int, count: int, device: torch.device) -> np.random.Generator:
    rng = np.random.default_rng([seed, stream, count])
    seed_torch(int(rng.integers(2**63)), device)
    return rng


def _plain(values: Tensor) -> np.ndarray:
    release()  # no step is running, so its spare buffers would only add to the peak
    return values.detach().cpu().numpy().copy()
