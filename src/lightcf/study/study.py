"""From a plan to finished runs, skipping those already on disk."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from lightcf.errors import LightcfError
from lightcf.models import Popularity
from lightcf.study import version_1
from lightcf.study.cells import Cell, cells_of
from lightcf.study.plan import Plan
from lightcf.study.runs import History, Outcome, pilot, run
from lightcf.study.schedule import Schedule
from lightcf.study.split import Split
from lightcf.study.store import Store
from lightcf.study.tuning import best_trial, space_of, trial
from lightcf.study.workers import Job, Workers, workers

RESULTS_SINCE = "0.3.0"  # the last release that changed what given settings lead to

log = logging.getLogger("lightcf")
type Folder = str | PathLike[str]


class Task(NamedTuple):
    """A run or a trial. Its `identity` is all that decides its result."""

    title: str
    identity: dict[str, Any]
    job: Job


@contextmanager
def open_study(
    data: Any,
    models: Any,
    out: Folder,
    *,
    study: Folder | None = None,
    test: Any = None,
    tested: bool = True,
    device: str = "cpu",
    threads: int | None = None,
    ray: str | None = None,
    gpus: float = 1,
    **options: Any,
) -> Iterator[Study]:
    """Read the data, make the cells, and hold the workers for as long as the study runs."""
    if isinstance(data, str | PathLike):
        data, options["data"] = None, str(data)
    elif isinstance(data, list | tuple) and all(isinstance(source, str | PathLike) for source in data):
        data, options["data"] = None, [str(source) for source in data]
    plan = Plan.of(study, models=models, **options)
    plan = plan if data is None else plan.model_copy(update={"data": None})
    store = Store(Path(out))
    if store.version_1:
        log.warning(
            "%s holds runs of lightcf 0.2, which never trained on the validation pairs or chose their scaling. New "
            "runs there do the same. To measure what `fit` delivers, use a new folder.",
            out,
        )
        plan = version_1.former_plan(plan)
    split = Split(data, plan, test, tested=tested)
    cells = cells_of(plan, split, version_1.former_baseline if store.version_1 else lambda cell: cell)
    schedule = Schedule.of(plan, cells)
    cells = [schedule.applied(cell, plan) for cell in cells]
    _check_effects(cells, plan)
    with workers(split, str(device), threads, ray, gpus) as pool:
        yield Study(plan, split, cells, schedule, store, pool)


def _check_effects(cells: list[Cell], plan: Plan) -> None:
    """Refuse a setting that every cell with it would ignore."""
    ignored = [_ignored(cell, plan) for cell in cells]
    for name in sorted(set().union(*(cell.fixed for cell in cells))):
        messages = [each.get(name) for cell, each in zip(cells, ignored, strict=True) if name in cell.fixed]
        if all(messages):
            raise LightcfError(messages[0])


def _ignored(cell: Cell, plan: Plan) -> dict[str, str]:
    if plan.trials and cell.diagnosis:  # a trial may switch on what the setting is for
        cell = cell.changed({name: values[-1] for name, values in space_of(cell).items()})
    sizing = ("batch_size", "steps_per_epoch") if cell.is_matched else ()
    return {name: message for name, message in cell.config.ignored().items() if name not in sizing}


@dataclass
class Study:
    """The cells of a plan, and what is left to do for them."""

    plan: Plan
    split: Split
    cells: list[Cell]
    schedule: Schedule
    store: Store
    workers: Workers

    def begin(self) -> None:
        self.store.create()
        left = self.estimate()
        least, most = (timedelta(seconds=round(seconds)) for seconds in left["seconds"])
        span = least if least == most else f"{least} to {most}"
        more = f", plus the time of {', '.join(left['untimed'])}" if left["untimed"] else ""
        log.info("Left to do: %d runs and %d trials, in about %s%s.", left["runs"], left["trials"], span, more)

    def estimate(self) -> dict[str, Any]:
        left = [(cell, *self._left(cell)) for cell in self.cells]
        timed = {cell.label: cell for cell, runs, trials in left if cell.diagnosis and runs + trials}
        pilots = self.workers.work([(pilot, cell, self.schedule) for cell in timed.values()])
        costs = {list(timed)[number]: cost for number, cost in pilots}
        seconds = [0.0, 0.0]
        for cell, runs, trials in left:
            if cell.diagnosis and runs + trials:
                step, scoring = costs[cell.label]
                epoch = step * cell.diagnosis.updates_per_epoch + scoring / self.plan.every
                for end, epochs in enumerate(self.schedule.span(cell)):
                    seconds[end] += (runs + trials) * epochs * epoch / self.workers.slots
        untimed = [
            cell.label
            for cell, runs, _ in left
            if runs and not (cell.diagnosis or isinstance(cell.config.model, Popularity))
        ]
        counts = {"runs": sum(each[1] for each in left), "trials": sum(each[2] for each in left)}
        return counts | {"seconds": seconds, "untimed": untimed}

    def runs(self, cell: Cell) -> list[Task]:
        return [
            Task(
                f"{cell.label}, {cell.sampler}, seed {seed}",
                self._identity(cell, seed),
                (run, self._as_run(cell), self.schedule, self.plan.every, seed),
            )
            for seed in range(self.plan.seeds)
        ]

    def tune(self, seed: int = 0) -> list[History]:
        """Each cell's trials. A cell's trials follow one another, while different cells' run side by side."""
        searches: list[History] = [[] for _ in self.cells]
        open_cells = [(cell, trials) for cell, trials in zip(self.cells, searches, strict=True) if self._budget(cell)]
        for _ in range(self.plan.trials):
            outcomes = self.finish([self._next_trial(cell, trials, seed) for cell, trials in open_cells])
            for (_, trials), outcome in zip(open_cells, outcomes, strict=True):
                trials.append(outcome.facts)
        return searches

    def tuned(self, cell: Cell, trials: History) -> Cell:
        return cell.changed(best_trial(trials)["settings"]) if trials else cell

    def finish(self, tasks: list[Task]) -> list[Outcome]:
        outcomes = {n: found for n, task in enumerate(tasks) if (found := self._stored(task))}
        missing = [n for n in range(len(tasks)) if n not in outcomes]
        for number, outcome in self.workers.work([tasks[n].job for n in missing]):
            task, outcomes[missing[number]] = tasks[missing[number]], outcome
            self.store.save(task.identity, outcome)
            status, seconds = outcome.facts["status"], outcome.facts["seconds"]
            log.info("%d/%d %s: %s after %.1f s.", len(outcomes), len(tasks), task.title, status, seconds)
        return [outcomes[n] for n in range(len(tasks))]

    def _budget(self, cell: Cell) -> int:
        return self.plan.trials if cell.diagnosis and space_of(cell) else 0

    def _left(self, cell: Cell) -> tuple[int, int]:
        """The cell's runs and trials that are not on disk."""
        trials: History = []
        while len(trials) < self._budget(cell):
            if not (found := self._stored(self._next_trial(cell, trials, 0))):
                return self.plan.seeds, self._budget(cell) - len(trials)
            trials.append(found.facts)
        return sum(not self._stored(task) for task in self.runs(self.tuned(cell, trials))), 0

    def _next_trial(self, cell: Cell, earlier: History, seed: int) -> Task:
        identity: dict[str, Any] = self._identity(cell, seed) | {"trial": len(earlier), "space": space_of(cell)}
        identity["data"].pop("test", None)
        title = f"{cell.label}, {cell.sampler}, trial {len(earlier) + 1} of {self.plan.trials}"
        return Task(title, identity, (trial, self._as_run(cell), seed, earlier.copy()))

    def _identity(self, cell: Cell, seed: int) -> dict[str, Any]:
        model = cell.config.model
        return {
            "lightcf": RESULTS_SINCE,
            "model": [model.name, type(model).__qualname__],
            "settings": cell.settings,
            "seed": seed,
            "data": {name: part["fingerprint"] for name, part in self.split.parts.items()},
            "schedule": self.schedule._asdict() | {"every": self.plan.every},
            "scored_users": [self.plan.scored_users, self.plan.split_seed],
        }

    def _stored(self, task: Task) -> Outcome | None:
        ours = json.loads(json.dumps(task.identity))
        former = (each for each in self.store.version_1 if version_1.is_same_run(each, ours, self.plan, self.schedule))
        return self.store.load(next(former, task.identity))

    def _as_run(self, cell: Cell) -> Cell:
        return version_1.former_run(cell) if self.store.version_1 else cell
