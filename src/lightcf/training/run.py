"""The state of one model's training, and the decisions between its epochs and phases."""

import logging
import math
import time
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from lightcf.data import Interactions
from lightcf.evaluation.holdout import Holdout, hold_out
from lightcf.models.base import LARGE
from lightcf.ops import distributed
from lightcf.recommender.record import EpochRecord, FitRecord
from lightcf.scorers import Counts, Vectors
from lightcf.training.callbacks import Callback
from lightcf.training.config import TrainingConfig
from lightcf.training.early_stopping import EarlyStopping
from lightcf.training.health import diagnose
from lightcf.training.runtime import Runtime, WarmStart
from lightcf.training.scaling import Scaling
from lightcf.training.trainer import Position, Trainer
from lightcf.training.warm_start import carry_over
from lightcf.util.machine import release_memory

UNGUIDED_EPOCHS = 20  # when no pair can be held out
PAIRS_PER_USER, SCORES_PER_PAIR = 15, 140  # that cost as much as one user, and one pair, of an epoch

log = logging.getLogger("lightcf")


class Run:
    """A training run, as callbacks see it.

    Attributes:
        phase: "search" while the best epoch is sought on held-out pairs, and "final" while all pairs are trained on.
        record: The `FitRecord` so far.
        holdout: The pairs that the search is scored on, or None in the final phase.
    """

    trainer: Trainer

    def __init__(
        self,
        data: Interactions,
        config: TrainingConfig,
        runtime: Runtime,
        valid: Interactions | None,
        start: WarmStart | None,
    ) -> None:
        self.data, self.config, self.runtime, self.valid = data, config, runtime, valid
        settings = config.training
        self.record = FitRecord(config.model.name, runtime.seed, config.settings())
        self.record.scaling = Scaling.usual(config.loss, settings)._asdict()
        self.phase: Literal["search", "final"] = "search"
        self.holdout: Holdout | None = None
        self.stopping = EarlyStopping(settings.patience, settings.min_gain, settings.max_epochs)
        self.best: Vectors | None = None  # before scaling
        self.start_weights = None
        if start is not None:
            self.start_weights = carry_over(start, data, config.model, runtime.seed)
        self._resumed: tuple[Position, dict[str, np.ndarray]] | None = None
        self._stopped = self._finished = False

    @property
    def epoch(self) -> int:
        """How many epochs of this phase are done. With `refit`, the final phase counts on from the best one."""
        return self.trainer.position.epochs

    @property
    def steps(self) -> int:
        """How many updates this phase has made."""
        return self.trainer.position.steps

    @property
    def history(self) -> list[EpochRecord]:
        """Each finished epoch's losses, gradient norms and validation scores."""
        return self.record.history

    @property
    def last_epoch(self) -> int:
        """The epoch after which this phase is now expected to end."""
        is_over = self._stopped or (self.record.epochs and time.monotonic() > self.runtime.deadline)
        return self.record.epochs if self.holdout is None or is_over else self.stopping.last_epoch

    def scorer(self) -> Vectors:
        """Return the users' and the items' vectors as they are now."""
        return self._scaling().applied(self.trainer.vectors(), self.trainer.data)

    def stop(self) -> None:
        """End this phase with the current epoch. After a search, the final phase still follows."""
        if self.holdout is None:
            self.record.epochs = min(self.record.epochs, self.epoch + bool(self.trainer.position.log))
        self._stopped = True

    def begin_phase(self) -> bool:
        """Set up the next phase's trainer, and return whether there is one."""
        if self._finished:
            return False
        self._stopped = False
        if self.phase == "final" or self.best is not None or not self._begin_search():
            self._begin_final()
        return True

    def needs_epoch(self, callbacks: Iterable[Callback]) -> bool:
        """Return whether the phase goes on. A `stop` overrules a callback that wants more."""
        return self.epoch < self.last_epoch or (not self._stopped and any(each.wants_more(self) for each in callbacks))

    def end_epoch(self) -> None:
        """Record the epoch and, in a search, score it."""
        record, holdout, trainer = self.record, self.holdout, self.trainer
        line: Any = {"phase": self.phase} | trainer.end_epoch()
        record.history.append(line)
        is_due = self.epoch % self.config.training.validation_every == 0 or self.epoch == self.last_epoch
        if holdout is not None and (is_due or not record.epochs):
            line["validation"] = self._score(holdout)
            if self.stopping.update(self.epoch, line["validation"][holdout.criterion]):
                record.epochs, record.steps = self.epoch, self.steps
                trainer.keep_best()
        elif holdout is None and self.epoch == record.epochs:
            self._keep_final()
        if len(trainer.data) > LARGE:
            release_memory()

    def end_phase(self) -> None:
        """After a search, choose the scaling. After the last phase, add the tables for fold-in."""
        if not self.trainer.best:  # it was stopped
            self._keep_final()
        holdout, self._finished = self.holdout, self.holdout is None or self.valid is not None
        self.best = best = self.trainer.finish(fold_in=self._finished and not self.runtime.draft)
        del self.trainer
        if holdout is not None:
            scaling = distributed.on_main(lambda: self._scaling().improved(best, holdout, self.config.training))
            self.record.scaling = scaling._asdict()
            self.record.validation = distributed.on_main(lambda: holdout.score(scaling.applied(best, holdout.train)))

    def result(self) -> tuple[Vectors, FitRecord]:
        """Return the delivered vectors and the record."""
        assert self.best is not None
        self.record.warnings += diagnose(self.record, self.best)
        on_host = Vectors.restore(self.best.arrays(), self.data)  # a draft from a GPU would go on ranking with PyTorch
        return self._scaling().applied(on_host, self.data), self.record

    def resume(self, phase: Literal["search", "final"], position: Position, arrays: dict[str, np.ndarray]) -> None:
        """Carry on from a checkpoint, once its `record` is in place."""
        self.phase, self._resumed = phase, (position, arrays)

    def _begin_search(self) -> bool:
        settings, record, seed = self.config.training, self.record, self.runtime.seed
        if settings.epochs:
            record.epochs = settings.epochs
            return False
        train, valid = hold_out(self.data, settings.validation, seed) if self.valid is None else (self.data, self.valid)
        holdout = Holdout.for_validation(valid, train if train is self.data else train.pairs_only(), self.config.metric)
        del train, valid  # a large log's events would add a tenth to the peak
        if not len(holdout):
            record.epochs = min(UNGUIDED_EPOCHS, settings.max_epochs)
            record.warnings.append(f"No pairs were fit for validation, so training ran for {record.epochs} epochs.")
            return False
        self.holdout = holdout = holdout.sample(settings.validation_users or _affordable_users(holdout.train), seed)
        record.popularity = holdout.score(Counts(holdout.train))
        for line in (line for line in record.history if "validation" in line):  # from before a checkpoint
            self.stopping.update(line["epoch"], line["validation"][holdout.criterion])
        if holdout.train is not self.data and len(holdout.train) > LARGE:
            self.data.drop_matrices()
        self._set_trainer(holdout.train, self.start_weights)
        return True

    def _begin_final(self) -> None:
        """Start afresh or, with `refit`, go on from the search's best weights."""
        refit = self.config.training.refit
        weights = distributed.on_main(lambda: self.best.weights if self.best and refit else None)
        self.phase, self.holdout, self.best = "final", None, None
        self._set_trainer(self.data, weights or self.start_weights)
        if weights and refit:
            self.trainer.position.epochs = self.record.epochs
            self.record.epochs += math.ceil(refit * self.record.epochs)

    def _set_trainer(self, data: Interactions, weights: dict[str, np.ndarray] | None) -> None:
        if len(data) > LARGE:
            release_memory()
        self.trainer = Trainer(data, self.config, self.runtime.seed, self.runtime.device, weights)
        if self._resumed is not None:
            self.trainer.restore(*self._resumed)
            self._resumed = None
        if data is self.data and (full := np.count_nonzero(np.diff(data.matrix.indptr) == len(data.items))):
            log.warning("Users who have every item, and so no negative: %d. They stay in the graph.", full)

    def _keep_final(self) -> None:
        self.record.steps = self.steps + (self.record.steps if self.config.training.refit else 0)
        self.trainer.vectors()  # if they overflow, that must come out while a checkpoint can still be taken
        self.trainer.keep_best()

    def _score(self, holdout: Holdout) -> dict[str, float]:
        vectors = self.trainer.vectors()
        return distributed.on_main(lambda: holdout.score(self._scaling().applied(vectors, holdout.train)))

    def _scaling(self) -> Scaling:
        assert self.record.scaling is not None
        return Scaling(**self.record.scaling)


def _affordable_users(data: Interactions) -> int:
    """As many as can be scored in about an eighth of the time of LightGCN's epoch."""
    epoch = len(data) + PAIRS_PER_USER * len(data.users)
    return int(np.clip(SCORES_PER_PAIR * epoch // len(data.items), 2048, 8192))
