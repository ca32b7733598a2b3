"""A finished study: its runs, and what may be concluded from each reading of them."""

import json
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

from lightcf.evaluation.holdout import K
from lightcf.evaluation.statistics import Difference, Estimate, differences, over_seeds, winner
from lightcf.study.cells import NO_SAMPLER, Cell
from lightcf.study.plan import Plan
from lightcf.study.runs import READINGS, History, Outcome
from lightcf.study.schedule import Schedule
from lightcf.study.split import Split

OWN_SAMPLERS = "own samplers"


@dataclass(eq=False)
class Series:
    """A cell's runs, by seed."""

    cell: Cell
    runs: list[Outcome]
    trials: History

    def read(self, reading: str) -> History:
        """A run that diverged has only the readings that came before."""
        return [run.facts["readings"][reading] for run in self.runs if reading in run.facts["readings"]]

    def count(self, status: str) -> int:
        return sum(run.facts["status"] == status for run in self.runs)


class Reversal(NamedTuple):
    """`ahead` leads `behind` under `sampler`, and trails it under `other_sampler`."""

    ahead: str
    behind: str
    sampler: str
    other_sampler: str
    supported: bool


@dataclass
class Results:
    """A finished study. `series` has each cell's runs, and `rows` a dict for each run."""

    plan: Plan
    split: Split
    schedule: Schedule
    series: list[Series]

    @property
    def criterion(self) -> str:
        """The metric that decides, such as `ndcg@20`."""
        return self.split.criterion

    @property
    def metrics(self) -> list[str]:
        """The metrics that the tables show: the criterion first."""
        return list(dict.fromkeys([self.criterion, f"ndcg@{K}", f"recall@{K}"]))

    @cached_property
    def columns(self) -> dict[str, dict[str, Series]]:
        """By sampler, the rivals under it by label. A method that needs no training is under every sampler."""
        return {
            name: {
                each.cell.label: each
                for each in self.series
                if name == OWN_SAMPLERS or each.cell.sampler in (name, NO_SAMPLER)
            }
            for name in self.plan.sampler_names or [OWN_SAMPLERS]
        }

    @cached_property
    def tests(self) -> dict[str, dict[tuple[Series, Series], Difference]]:
        """By reading. The models under one sampler are a family of tests, and so are the samplers under one model."""
        return {reading: self._tested(reading) for reading in READINGS}

    def score(self, series: Series, reading: str, metric: str | None = None) -> Estimate | None:
        values = [point["metrics"][metric or self.criterion] for point in series.read(reading)]
        return over_seeds(values, self.plan.level) if values else None

    def ranking(self, sampler: str, reading: str) -> list[Series]:
        scores = {each: score.mean for each in self.columns[sampler].values() if (score := self.score(each, reading))}
        return sorted(scores, key=lambda each: -scores[each])

    def winner(self, sampler: str, reading: str = "best") -> Series | None:
        """A cell with a diverged run never wins: its surviving scores flatter it."""
        found = winner(self.ranking(sampler, reading), self.tests[reading], self.plan.level)
        return None if found is None or found.count("diverged") else found

    def supported(self, found: Difference) -> bool:
        return found.p_holm < self.plan.level

    def reversals(self, reading: str) -> list[Reversal]:
        tests, found = self.tests[reading], []
        for (name, one), (other_name, other) in combinations(self.columns.items(), 2):
            for a, b in combinations(one, 2):
                here, there = tests.get((one[a], one[b])), tests.get((other[a], other[b]))
                if here and there and here.mean * there.mean < 0:
                    order = (a, b) if here.mean > 0 else (b, a)
                    found.append(Reversal(*order, name, other_name, self.supported(here) and self.supported(there)))
        return found

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """A row for each run, as in `runs.csv`."""
        return [self._row(each.cell, seed, run.facts) for each in self.series for seed, run in enumerate(each.runs)]

    def _tested(self, reading: str) -> dict[tuple[Series, Series], Difference]:
        scores = {
            each: {seed: run.per_user[reading] for seed, run in enumerate(each.runs) if reading in run.per_user}
            for each in self.series
            if each.read(reading)
        }
        families = [list(rivals.values()) for rivals in self.columns.values()]
        labels = dict.fromkeys(each.cell.label for each in scores)
        families += [[each for each in scores if each.cell.label == label] for label in labels]
        tests: dict[tuple[Series, Series], Difference] = {}
        for family in families:
            tested = differences({each: scores[each] for each in family if each in scores}, self.plan.level)
            # Two methods without a sampler meet in every sampler's family, and must pass in all of them.
            for pair, found in tested.items():
                tests[pair] = max(found, tests.get(pair, found), key=lambda each: each.p_holm)
        return tests

    def _row(self, cell: Cell, seed: int, facts: dict[str, Any]) -> dict[str, Any]:
        row: dict[str, Any] = {"model": cell.label, "sampler": cell.sampler, "seed": seed, "status": facts["status"]}
        readings, history = facts["readings"], facts["history"]
        if best := readings.get("best"):
            last = (facts["curve"] or [best])[-1]
            row |= best["metrics"] | {"best_epoch": best["epoch"], "best_updates": best["steps"]}
            row |= {
                f"{part}_{self.criterion}": best[part][self.criterion] for part in ("train", "valid") if part in best
            }
            row["fall"] = best["test"][self.criterion] - last["test"][self.criterion]
        for name in ("epochs", "updates"):
            row |= {f"equal_{name}_{key}": readings[name]["metrics"][key] for key in self.metrics if name in readings}
        if history:
            row |= {"epochs": history[-1]["epoch"], "updates": history[-1]["steps"]}
            row["first_gradient_norm"] = history[0]["gradient_norm"]
            row["largest_gradient_norm"] = max(line["largest_gradient_norm"] for line in history)
        row |= {name: facts[name] for name in ("train_seconds", "seconds", "device", "threads")}
        row |= {f"{name}_fingerprint": part["fingerprint"][:16] for name, part in self.split.parts.items()}
        described = {
            "settings": json.dumps(cell.settings | facts.get("chosen", {})),
            "versions": ", ".join(map(" ".join, facts["versions"].items())),
        }
        return row | {"notes": " ".join(facts["notes"])} | described
