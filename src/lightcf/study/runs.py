"""One run of a study: an ordinary fit, scored as it goes."""

import platform
import time
from contextlib import suppress
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from lightcf.errors import Diverged
from lightcf.evaluation.holdout import Holdout
from lightcf.fitting.build import build
from lightcf.kernels.threads import thread_count
from lightcf.scorers import Scorer
from lightcf.study.cells import Cell
from lightcf.study.schedule import Schedule
from lightcf.study.split import Split
from lightcf.training.callbacks import Callback
from lightcf.training.devices import find_device
from lightcf.training.run import Run
from lightcf.training.runtime import Runtime

READINGS = {"best": "as delivered", "epochs": "at equal epochs", "updates": "at equal updates"}
PILOT_STEPS = 4

type History = list[dict[str, Any]]


class Outcome(NamedTuple):
    """What is stored of a run or a trial."""

    facts: dict[str, Any]
    per_user: dict[str, np.ndarray]  # by reading: each test user's value of the deciding metric


class Abandoned(Exception):
    """Raised by a callback to give up a fit."""


class Recorder(Callback):
    """Takes the learning curve and the readings of a fit's first phase. It changes nothing that the fit delivers."""

    def __init__(self, split: Split, schedule: Schedule, every: int) -> None:
        self._split, self._schedule, self._every = split, schedule, every
        self._phase: str | None = None
        self._samples: dict[str, Holdout] = {}
        self.history: History = []
        self.curve: History = []
        self.readings: dict[str, tuple[dict[str, Any], Scorer]] = {}
        self.best_epoch, self.converged, self.seconds = 0, False, 0.0

    def on_step(self, run: Run) -> None:
        if self._is_first_phase(run) and run.steps >= self._schedule.updates and "updates" not in self.readings:
            self.readings["updates"] = self.point(run, run.epoch + 1)

    def on_epoch(self, run: Run) -> None:
        if not self._is_first_phase(run):
            return
        self.history.append(line := dict(run.history[-1]))
        self.best_epoch, self.converged = run.record.epochs, run.stopping.converged
        is_due = run.epoch % self._every == 0 or run.epoch in (self._schedule.epochs, run.last_epoch)
        if is_due or "validation" in line:
            point, _ = reading = self.point(run, run.epoch, line.pop("validation", None))
            self.curve.append(point)
            if run.epoch == self._schedule.epochs:
                self.readings["epochs"] = reading

    def wants_more(self, run: Run) -> bool:
        return self._is_first_phase(run) and len(self.readings) < 2

    def point(self, run: Run, epoch: int, validation: Any = None) -> tuple[dict[str, Any], Scorer]:
        """Return the run's scores now, and its scorer."""
        started, scorer = time.perf_counter(), run.scorer()
        self._samples = self._samples or self._split.samples(run.trainer.data, run.holdout)
        known = {"valid": validation} if validation else {}
        scores = {part: known.get(part) or sample.score(scorer) for part, sample in self._samples.items()}
        self.seconds += time.perf_counter() - started
        return {"epoch": epoch, "steps": run.steps} | scores, scorer

    def _is_first_phase(self, run: Run) -> bool:
        self._phase = self._phase or run.phase
        return run.phase == self._phase


def run(split: Split, device: str, cell: Cell, schedule: Schedule, every: int, seed: int) -> Outcome:
    """Fit a cell with one seed, and score each of its readings on all test users."""
    started, recorder = time.perf_counter(), Recorder(split, schedule, every)
    runtime = Runtime(seed, find_device(device), [recorder] if cell.diagnosis else [])
    readings, status, chosen = recorder.readings, "diverged", {}
    try:
        model = build(split.train, cell.config, runtime, split.valid)
    except Diverged as error:
        notes = [str(error)]
    else:
        record = model.record
        notes, chosen = (
            [*filter(None, [record.reason]), *record.warnings],
            {name: record.settings[name] for name in cell.open_choices},
        )
        status = "converged" if recorder.converged or not cell.diagnosis else "stopped"
        if cell.diagnosis:
            readings["best"] = (
                next(point for point in recorder.curve if point["epoch"] == recorder.best_epoch),
                model.scorer,
            )
        else:
            scores = {part: sample.score(model.scorer) for part, sample in split.samples(split.train, None).items()}
            readings = dict.fromkeys(READINGS, ({"epoch": 0, "steps": 0} | scores, model.scorer))
    train_seconds = time.perf_counter() - started - recorder.seconds
    examined = {scorer: split.examine(scorer) for scorer in {scorer for _, scorer in readings.values()}}
    facts = {
        "status": status,
        "notes": notes,
        "readings": {name: point | examined[scorer][0] for name, (point, scorer) in readings.items()},
        "chosen": chosen,
        "curve": recorder.curve,
        "history": recorder.history,
        "train_seconds": train_seconds,
        "seconds": time.perf_counter() - started,
        "device": device,
        "threads": thread_count(),
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in ("lightcf", "torch", "numpy", "numba", "scipy")},
    }
    return Outcome(facts, {name: examined[scorer][1] for name, (_, scorer) in readings.items()})


def pilot(split: Split, device: str, cell: Cell, schedule: Schedule) -> tuple[float, float]:
    """Seconds for a step and for a scoring, from a few steps. The quickest counts: the first ones compile."""
    recorder, marks = Recorder(split, schedule, 1), []

    class Timer(Callback):
        def on_step(self, run: Run) -> None:
            marks.append((time.perf_counter(), run.steps))
            if len(marks) > PILOT_STEPS:
                split.test.sample(1, 0).score(run.scorer())
                recorder.point(run, 0)
                raise Abandoned

    with suppress(Abandoned, Diverged):
        config = cell.config.changed({"epochs": PILOT_STEPS + 1})
        build(split.train, config, Runtime(0, find_device(device), [Timer()]), split.valid)
    seconds, steps = np.diff(np.reshape(marks, (-1, 2)), axis=0).T
    return float(min(seconds / steps, default=0)), recorder.seconds
