"""`compare`, `tune` and `estimate`: from a plan to finished runs, skipping those already on disk."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from lightcf.errors import LightcfError, whole_number
from lightcf.models import Popularity
from lightcf.study.cells import Cell, Schedule, cells_of
from lightcf.study.plan import Plan
from lightcf.study.report import check_report_folder, write_report
from lightcf.study.results import Results, Series
from lightcf.study.running import History, Outcome, pilot, run
from lightcf.study.split import Split
from lightcf.study.store import Store
from lightcf.study.tuning import best_trial, space_of, trial
from lightcf.study.workers import Job, Workers, workers
from lightcf.training.former import without_added

RESULTS_SINCE = "0.1.0"  # the last release that changed what given settings lead to

log = logging.getLogger("lightcf")
type Folder = str | PathLike[str]


class Task(NamedTuple):
    title: str
    identity: dict[str, Any]
    job: Job


def compare(data: Any = None, models: Any = None, *, out: Folder, overwrite: bool = False, **options: Any) -> Results:
    """Run models × samplers × seeds on one split of `data`, and write the report and tables to the folder `out`.

    `options` are the fields of `Plan`, such as `samplers`, `seeds`, `preset`, `settings` and `epochs`; `study`, a
    TOML file of those; `test`, test data; and `device`, `threads`, `ray` (an address) and `gpus`, all for each run.
    Runs that `out` already holds are not repeated. Files there that are not from a study are replaced only with
    `overwrite`.
    """
    check_report_folder(Path(out), overwrite)
    with _study(data, models, out, **options) as study:
        study.begin()
        searches = study.tuned()
        cells = [study.chosen(cell, trials) for cell, trials in zip(study.cells, searches, strict=True)]
        outcomes = iter(study.finished([task for cell in cells for task in study.runs(cell)]))
    series = [
        Series(cell, [next(outcomes) for _ in range(study.plan.seeds)], trials)
        for cell, trials in zip(cells, searches, strict=True)
    ]
    results = Results(study.plan, study.split, study.schedule, series)
    write_report(results, Path(out))
    return results


def estimate(data: Any = None, models: Any = None, *, out: Folder, **options: Any) -> dict[str, Any]:
    """How many runs and trials `compare` has left with these arguments, and the least and most seconds for them.

    The seconds leave out the models in `untimed`, which have no steps to time.
    """
    with _study(data, models, out, **options) as study:
        return study.estimate()


def tune(
    data: Any, model: Any = "lightgcn", *, trials: int = 20, out: Folder, seed: int = 0, **options: Any
) -> dict[str, Any]:
    """Search a model's settings on validation data. `options` are as for `compare`; trials in `out` are reused.

    The result's `settings` are keywords for `fit`, and `trials` lists every trial.
    """
    options |= {"trials": whole_number("trials", trials, 1), "baselines": False, "ablations": False}
    with _study(data, [model], out, tested=False, **options) as study:
        cell = study.cells[0]
        if not cell.diagnosis:
            raise LightcfError(
                f"Tuning is for trained models. {cell.method.name} needs none: `lightcf fit DATA --model "
                f"{cell.method.name}` makes its open choices, if it has any, on validation data."
            )
        if len(study.cells) > 1 or not space_of(cell):
            raise LightcfError("Tuning takes one trained model under one sampler, with some settings left open.")
        study.store.create()
        (found,) = study.tuned(whole_number("seed", seed, 0))
    best = best_trial(found)
    if best["status"] == "diverged":
        raise LightcfError("Every trial diverged. Fix a lower lr, or a higher temperature.")
    settings = study.chosen(cell, found).settings | {"epochs": best["epoch"]}
    choice = {"model": cell.label, "validation": best["value"], "tuned": best["settings"]}
    return choice | {"settings": settings, "trials": found}


@contextmanager
def _study(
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
    if isinstance(data, str | PathLike):
        data, options["data"] = None, str(data)
    elif isinstance(data, list | tuple) and all(isinstance(source, str | PathLike) for source in data):
        data, options["data"] = None, [str(source) for source in data]
    plan = Plan.of(study, models=models, **options)
    plan = plan if data is None else plan.model_copy(update={"data": None})
    split = Split(data, plan, test, tested=tested)
    cells = cells_of(plan, split)
    with workers(split, str(device), threads, ray, gpus) as pool:
        yield Study(plan, split, cells, Schedule.of(plan, cells), Store(Path(out)), pool)


@dataclass
class Study:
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
                epoch = step * cell.diagnosis.updates_per_epoch + scoring / self.schedule.every
                for end, epochs in enumerate(self.schedule.span(cell)):
                    seconds[end] += (runs + trials) * epochs * epoch / self.workers.slots
        untimed = [
            cell.label for cell, runs, _ in left if runs and not (cell.diagnosis or isinstance(cell.method, Popularity))
        ]
        counts = {"runs": sum(each[1] for each in left), "trials": sum(each[2] for each in left)}
        return counts | {"seconds": seconds, "untimed": untimed}

    def runs(self, cell: Cell) -> list[Task]:
        return [
            Task(
                f"{cell.label}, {cell.sampler}, seed {seed}",
                self._identity(cell, seed),
                (run, cell, self.schedule, seed),
            )
            for seed in range(self.plan.seeds)
        ]

    def tuned(self, seed: int = 0) -> list[History]:
        """Each cell's trials. A cell's trials follow one another, while different cells' run side by side."""
        searches: list[History] = [[] for _ in self.cells]
        open_cells = [(cell, trials) for cell, trials in zip(self.cells, searches, strict=True) if self._budget(cell)]
        for _ in range(self.plan.trials):
            outcomes = self.finished([self._next_trial(cell, trials, seed) for cell, trials in open_cells])
            for (_, trials), outcome in zip(open_cells, outcomes, strict=True):
                trials.append(outcome.facts)
        return searches

    def chosen(self, cell: Cell, trials: History) -> Cell:
        return cell.changed(best_trial(trials)["settings"]) if trials else cell

    def finished(self, tasks: list[Task]) -> list[Outcome]:
        outcomes = {n: found for n, task in enumerate(tasks) if (found := self.store.load(task.identity))}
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
            if not (found := self.store.load(self._next_trial(cell, trials, 0).identity)):
                return self.plan.seeds, self._budget(cell) - len(trials)
            trials.append(found.facts)
        return sum(not self.store.path(task.identity).exists() for task in self.runs(self.chosen(cell, trials))), 0

    def _next_trial(self, cell: Cell, earlier: History, seed: int) -> Task:
        identity: dict[str, Any] = self._identity(cell, seed) | {"trial": len(earlier), "space": space_of(cell)}
        identity["data"].pop("test", None)
        title = f"{cell.label}, {cell.sampler}, trial {len(earlier) + 1} of {self.plan.trials}"
        return Task(title, identity, (trial, cell, self.schedule, seed, earlier.copy()))

    def _identity(self, cell: Cell, seed: int) -> dict[str, Any]:
        return {
            "lightcf": RESULTS_SINCE,
            "model": [cell.method.name, type(cell.method).__qualname__],
            "settings": without_added(cell.settings, cell.method),
            "seed": seed,
            "data": {name: part["fingerprint"] for name, part in self.split.parts.items()},
            "schedule": self.schedule._asdict(),
            "scored_users": [self.plan.scored_users, self.plan.split_seed],
        }
