"""One run: the ordinary training loop, watched and scored as it goes."""

import platform
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from lightcf.errors import Diverged
from lightcf.fitting import learn
from lightcf.kernels.threads import thread_count
from lightcf.learning import Learner
from lightcf.models import Model
from lightcf.recommender.scorer import Scorer
from lightcf.recommender.vectors import Vectors
from lightcf.study.cells import Cell, Schedule
from lightcf.study.split import Split
from lightcf.training.devices import find_device
from lightcf.training.health import diagnose
from lightcf.training.loop import Run
from lightcf.training.scaling import Scaling
from lightcf.training.trainer import Trainer
from lightcf.training.validation import CRITERION

READINGS = {"best": "at convergence", "epochs": "at equal epochs", "updates": "at equal updates"}
PILOT_STEPS = 4

type History = list[dict[str, Any]]


class Outcome(NamedTuple):
    facts: dict[str, Any]
    per_user: dict[str, np.ndarray]  # by reading: each test user's value of the criterion


class Enough(Exception):
    """Raised by an observer to end a run."""


class Watcher:
    """Scores a run on some parts of the split, and keeps the model of each reading. Only validation scores steer."""

    def __init__(self, split: Split, cell: Cell, schedule: Schedule, parts: Iterable[str]) -> None:
        self._split, self._cell, self._schedule, self._parts = split, cell, schedule, list(parts)
        self.history: History = []
        self.curve: History = []
        self.readings: dict[str, tuple[dict[str, Any], Scorer]] = {}
        self.converged, self.scoring_seconds = False, 0.0

    def __call__(self, trainer: Trainer, history: History) -> None:
        schedule, position, self.history = self._schedule, trainer.position, history
        epoch_ended = not position.log
        if position.steps >= schedule.updates and "updates" not in self.readings:
            self.readings["updates"] = self.scored(self.scorer(trainer), position.epochs + (not epoch_ended), trainer)
        last = position.epochs in (schedule.epochs, schedule.span(self._cell)[1])
        if not epoch_ended or (position.epochs % schedule.every and not last):
            return
        point, _ = now = self.scored(self.scorer(trainer), position.epochs, trainer)
        self.curve.append(point)
        if position.epochs == schedule.epochs:
            self.readings["epochs"] = now
        if point["valid"][CRITERION] > self.readings.setdefault("best", now)[0]["valid"][CRITERION]:
            self.readings["best"] = now
        self.converged = position.epochs - self.readings["best"][0]["epoch"] >= schedule.patience
        if self.converged and self.readings.keys() == READINGS.keys():
            raise Enough

    def scorer(self, trainer: Trainer) -> Vectors:
        scaling = Scaling.usual(trainer.model, self._cell.training)
        return scaling.applied(trainer.vectors(), self._split.train)

    def scored(self, scorer: Scorer, epoch: int = 0, trainer: Trainer | None = None) -> tuple[dict[str, Any], Scorer]:
        started = time.perf_counter()
        scores = {part: self._split.samples[part].score(scorer) for part in self._parts}
        self.scoring_seconds += time.perf_counter() - started
        return {"epoch": epoch, "steps": trainer.position.steps if trainer else 0} | scores, scorer


def train(
    split: Split, device: str, cell: Cell, epochs: int, seed: int, observe: Callable[[Trainer, History], None]
) -> str | None:
    """Train until the observer has had enough. Returns what went wrong if the run diverged."""
    assert isinstance(cell.method, Model)
    training, where = cell.training.model_copy(update={"epochs": epochs}), find_device(device)
    Learner(seed, where).check(split.train, cell.method)
    try:
        with suppress(Enough):
            Run(split.train, None, cell.method, training, seed, where, None, False, observe=observe).train()
    except Diverged as error:
        return str(error).strip()
    return None


def run(split: Split, device: str, cell: Cell, schedule: Schedule, seed: int) -> Outcome:
    started, watcher = time.perf_counter(), Watcher(split, cell, schedule, split.samples)
    if not isinstance(cell.method, Model):
        learned = learn(Learner(seed, find_device(device)), split.train, cell.method, cell.training, split.valid)
        watcher.readings = dict.fromkeys(READINGS, watcher.scored(learned.scorer))
        chosen = {name: learned.about["settings"][name] for name in cell.open_choices}
        failure, watcher.converged = None, True
        notes = [learned.about["reason"]] if "reason" in learned.about else []
    else:
        failure, chosen = train(split, device, cell, schedule.span(cell)[1], seed, watcher), {}
        notes = [failure] if failure else []
    train_seconds = time.perf_counter() - started - watcher.scoring_seconds
    scorers = {point["steps"]: scorer for point, scorer in watcher.readings.values()}
    examined = {steps: split.examine(scorer) for steps, scorer in scorers.items()}
    best = watcher.readings.get("best", ({}, None))[1]
    warnings = diagnose(watcher.history, best, None, None) if isinstance(best, Vectors) and watcher.history else []
    facts = {
        "status": "diverged" if failure else "converged" if watcher.converged else "stopped",
        "notes": notes + warnings,
        "readings": {name: point | examined[point["steps"]][0] for name, (point, _) in watcher.readings.items()},
        "chosen": chosen,
        "curve": watcher.curve,
        "history": watcher.history,
        "train_seconds": train_seconds,
        "seconds": time.perf_counter() - started,
        "device": device,
        "threads": thread_count(),
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in ("lightcf", "torch", "numpy", "numba", "scipy")},
    }
    return Outcome(facts, {name: examined[point["steps"]][1] for name, (point, _) in watcher.readings.items()})


def pilot(split: Split, device: str, cell: Cell, schedule: Schedule) -> tuple[float, float]:
    """Seconds for a step and for a scoring, from a few steps. The quickest counts: the first ones compile."""
    watcher, marks = Watcher(split, cell, schedule, split.samples), []

    def observe(trainer: Trainer, _: History) -> None:
        if trainer.position.log:
            marks.append((time.perf_counter(), trainer.position.steps))
        if len(marks) > PILOT_STEPS:
            scorer = watcher.scorer(trainer)
            split.samples["valid"].sample(1, 0).score(scorer)
            watcher.scored(scorer)
            raise Enough

    train(split, device, cell, PILOT_STEPS + 1, 0, observe)
    seconds, steps = np.diff(np.reshape(marks, (-1, 2)), axis=0).T
    return float(min(seconds / steps, default=0)), watcher.scoring_seconds
