"""The one training loop: search for the best epoch, train the delivered model, keep the work safe."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from threading import Event
from typing import Any

import numpy as np
import torch

from lightcf.archive import nested, prefixed
from lightcf.data import Interactions
from lightcf.errors import Diverged
from lightcf.models import Model
from lightcf.ops.team import ALONE, Team
from lightcf.recommender.popularity import Counts
from lightcf.recommender.vectors import Vectors
from lightcf.training.checkpoint import Checkpoint, deferred_stop
from lightcf.training.devices import borrowed_torch
from lightcf.training.health import diagnose
from lightcf.training.progress import progress_bar
from lightcf.training.scaling import Scaling
from lightcf.training.settings import Training
from lightcf.training.trainer import Position, Trainer
from lightcf.training.validation import CRITERION, Probe, affordable_users, carve

UNGUIDED_EPOCHS = 20  # when no pair can be held out

log = logging.getLogger("lightcf")


@dataclass
class Record:
    """What a run has found so far."""

    phase: str = "search"  # then "final"
    epochs: int = 0  # of the delivered model; during the search, the best so far
    steps: int = 0
    best: float = -1.0
    history: list[dict[str, Any]] = field(default_factory=list)
    scaling: dict[str, float] = field(default_factory=dict)
    validation: dict[str, float] | None = None  # of the best epoch, with the chosen scaling
    popularity: dict[str, float] | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass
class Run:
    data: Interactions
    valid: Interactions | None
    model: Model
    settings: Training
    seed: int
    device: torch.device
    checkpoint: Checkpoint | None
    show_progress: bool
    start: dict[str, np.ndarray] | None = None
    deadline: float = math.inf  # for the search, on the monotonic clock
    team: Team = ALONE
    draft: bool = False  # leave out the tables for fold-in and explanations
    # Called with the history between steps and after each epoch. It ends the run by raising.
    observe: Callable[[Trainer, list[dict[str, Any]]], None] = lambda trainer, history: None
    record: Record = field(default_factory=Record)
    seconds: float = 0.0  # before resuming
    _resumed: tuple[Position, dict[str, np.ndarray]] | None = None
    _best: Vectors | None = None  # before scaling
    _stop: Event = field(default_factory=Event)

    def resume(self) -> None:
        assert self.checkpoint is not None
        state, arrays = self.team.decided(self.checkpoint.load)
        self.record, self.seconds = Record(**state["record"]), state["seconds"]
        self._resumed = Position(**state["position"]), arrays
        best = nested("best", arrays)
        self._best = Vectors.restore(best, self.data) if best else None

    def train(self) -> Vectors:
        record = self.record
        self._clock = time.perf_counter() - self.seconds
        with borrowed_torch(self.device), deferred_stop() as self._stop:
            if record.phase == "search":
                record.scaling = Scaling.usual(self.model, self.settings)._asdict()
                record.epochs = self.settings.epochs or self._search()
            if self.valid is None or self._best is None:
                self._run(self._final_trainer(), None)
        assert self._best is not None
        record.warnings += diagnose(record.history, self._best, record.validation, record.popularity)
        return Scaling(**record.scaling).applied(self._best, self.data)

    def _search(self) -> int:
        """The number of epochs that does best on validation data. The scaling is chosen on the way."""
        settings, record = self.settings, self.record
        train, held_out = (
            carve(self.data, settings.validation, self.seed) if self.valid is None else (self.data, self.valid)
        )
        probe = Probe.for_choosing(held_out, train).sample(
            settings.validation_users or affordable_users(train), self.seed
        )
        if not len(probe):
            epochs = min(UNGUIDED_EPOCHS, settings.max_epochs)
            record.warnings.append(f"No pairs were fit for validation, so training ran for {epochs} epochs.")
            return epochs
        record.popularity = probe.score(Counts(train))
        self._run(self._trainer(train, self.start), probe)

        def scaled() -> tuple[dict[str, float], dict[str, float]]:
            assert self._best is not None
            scaling = Scaling(**record.scaling).improved(self._best, probe, settings)
            return scaling._asdict(), probe.score(scaling.applied(self._best, train))

        record.scaling, record.validation = self.team.decided(scaled)
        return record.epochs

    def _final_trainer(self) -> Trainer:
        """For all pairs: it starts afresh or, with `refit`, goes on from the search's best weights."""
        record, weights = self.record, self.team.decided(lambda: self._best and self._best.weights)
        record.phase, self._best = "final", None
        if not (weights and self.settings.refit):
            return self._trainer(self.data, self.start)
        trainer = self._trainer(self.data, weights)
        trainer.position.epochs = record.epochs
        record.epochs += math.ceil(self.settings.refit * record.epochs)
        return trainer

    def _trainer(self, data: Interactions, start: dict[str, np.ndarray] | None) -> Trainer:
        trainer = Trainer(data, self.model, self.settings, self.seed, self.device, start, self.team)
        if self._resumed is not None:
            trainer.restore(*self._resumed)
            self._resumed = None
        if data is self.data and (full := int(trainer.sampler.full_users.sum())):
            log.warning("Users who have every item, and so no negative: %d. They stay in the graph.", full)
        return trainer

    def _run(self, trainer: Trainer, validation: Probe | None) -> None:
        record, settings = self.record, self.settings

        def last_epoch() -> int:
            if validation is None or (record.epochs and time.monotonic() > self.deadline):
                return record.epochs
            return min(settings.max_epochs, self._last_gain() + settings.patience)

        title = "Training" if validation is None else "Finding the best epoch"
        try:
            with progress_bar(title, trainer.position.epochs, self.show_progress) as report:
                while trainer.position.epochs < last_epoch():
                    for share in trainer.epoch():
                        latest = record.history[-1] if trainer.position.epochs else None
                        report(trainer.position.epochs + share, last_epoch(), latest)
                        stop, due = self.team.any(self._stop.is_set(), self._checkpoint_due)
                        if stop:
                            raise KeyboardInterrupt(f"Stopped. {self._save(trainer)}")
                        if due:
                            self._save(trainer)
                        self.observe(trainer, record.history)
                    self._close_epoch(trainer, validation)
                    self.observe(trainer, record.history)
            if validation is None:
                record.steps = trainer.position.steps + (record.steps if settings.refit else 0)
                self._best = trainer.with_weights(trainer.vectors())
            if self._best is not None and trainer.data is self.data and self.team.leads and not self.draft:
                self._best = trainer.completed(self._best)
        except Diverged as error:
            raise Diverged(f"{error} {self._save(trainer)}") from None

    @property
    def _checkpoint_due(self) -> bool:
        return self.team.leads and self.checkpoint is not None and self.checkpoint.due

    def _last_gain(self) -> int:
        """The first epoch that came within the tolerance of the best."""
        enough, history = self.record.best / (1 + self.settings.min_gain), self.record.history
        return next((line["epoch"] for line in history if line["validation"][CRITERION] >= enough), 0)

    def _close_epoch(self, trainer: Trainer, validation: Probe | None) -> None:
        record = self.record
        if validation is None:
            record.history.append({"phase": record.phase} | trainer.close_epoch())
            return
        vectors = trainer.vectors()
        scores = self.team.decided(lambda: validation.score(Scaling(**record.scaling).applied(vectors, trainer.data)))
        record.history.append({"phase": record.phase} | trainer.close_epoch() | {"validation": scores})
        if scores[CRITERION] > record.best:
            record.best, record.epochs, record.steps = (
                scores[CRITERION],
                trainer.position.epochs,
                trainer.position.steps,
            )
            self._best = None  # first, so that two are never held
            self._best = trainer.with_weights(vectors)

    def _save(self, trainer: Trainer) -> str:
        if self.checkpoint is None:
            return ""
        arrays = trainer.state()
        if self._best is not None:
            arrays |= prefixed("best", self._best.arrays())
        seconds = time.perf_counter() - self._clock
        state = {"record": asdict(self.record), "position": asdict(trainer.position), "seconds": seconds}
        saved = self.team.decided(partial(self.checkpoint.save, state, arrays))
        return f"The work so far is in {saved}." if saved else "The work so far could not be saved."
