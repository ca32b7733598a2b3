"""A finished backtest, and what may be concluded from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from lightcf.backtesting.rivals import SIMPLE
from lightcf.backtesting.windows import Window
from lightcf.data.horizons import DAY, spoken
from lightcf.evaluation.groups import Groups
from lightcf.evaluation.holdout import Holdout, K
from lightcf.evaluation.statistics import Estimate, over_users, spelled

DEFAULT = "default"
RECALL, NDCG, COVERAGE, NOVELTY = (f"{name}@{K}" for name in ("recall", "ndcg", "coverage", "novelty"))
LEAD = f"{NDCG}_lead"
ESTIMATED = RECALL, NDCG, f"{RECALL}_lead", LEAD
LEVEL = 0.05

type Row = dict[str, Any]


class Trial(NamedTuple):
    """How one contender did in one window."""

    scores: np.ndarray  # a row for each user: recall and NDCG
    coverage: float
    novelty: float
    seconds: float
    half_life: float | None

    @classmethod
    def of(cls, holdout: Holdout, lists: np.ndarray, seconds: float, half_life: float | None) -> Self:
        values, listed, degrees = holdout.per_user(lists), lists[lists >= 0], holdout.train.item_degrees
        coverage = np.count_nonzero(degrees[np.unique(listed)]) / np.count_nonzero(degrees)
        novelty = np.log2(len(holdout.train.users) / np.maximum(degrees[listed], 1)).sum() / max(len(listed), 1)
        return cls(np.column_stack([values[RECALL], values[NDCG]]), float(coverage), float(novelty), seconds, half_life)


def estimate(row: Row, name: str) -> Estimate:
    return Estimate(row[name], row[f"{name}_margin"])


@dataclass(repr=False)
class Backtest:
    """A finished backtest. Its tables are lists of dicts, with the columns of the CSV files.

    A column that ends in `_margin` is half a 95% interval, and one with `_lead` is the paired difference from `rival`.

    Attributes:
        windows: The tested windows, oldest first. Each has a `start` and an `end`.
        trials: By contender, its scores in each window.
        seed: That of the fits and the intervals.
        notes: What was skipped, and why.
        source: The name of the log.
    """

    windows: list[Window]
    trials: dict[str, list[Trial]]
    seed: int
    notes: list[str]
    source: str

    def __repr__(self) -> str:
        return f"Backtest({self.verdict})"

    @property
    def horizon(self) -> float:
        """The length of a window in seconds."""
        return self.windows[-1].horizon

    @property
    def title(self) -> str:
        """What was tested, in words."""
        count, repeats = len(self.windows), self.windows[0].holdout.repeats
        return (
            f"{count} window{'s' * (count > 1)} of {spoken(self.horizon)} from {self.windows[0].label}, "
            f"{self.summary[0]['users']:,} returning users, {'with' if repeats else 'without'} repeats"
        )

    @cached_property
    def rival(self) -> str:
        """The simple rival with the highest NDCG."""
        return max((name for name in self.trials if name in SIMPLE), key=lambda name: self._scores[name][:, 1].mean())

    @cached_property
    def summary(self) -> list[Row]:
        """A row for each contender, best first: its means over all users and windows."""
        rows = [row | _described(self.trials[row["model"]]) for row in self._rows(np.ones(len(self._users), bool))]
        return sorted(rows, key=lambda row: -row[NDCG])

    @cached_property
    def by_window(self) -> list[Row]:
        """A row for each window and contender."""
        numbers, rows = np.arange(len(self.windows)).repeat([len(each.holdout) for each in self.windows]), []
        for number, window in enumerate(self.windows):
            when = {"window": number + 1, "start": window.start.isoformat(), "end": window.end.isoformat()}
            for row in self._rows(numbers == number):
                trial = self.trials[row["model"]][number]
                rows.append(
                    when | row | _described([trial]) | {"half_life_days": trial.half_life and trial.half_life / DAY}
                )
        return rows

    @cached_property
    def by_activity(self) -> list[Row]:
        """A row for each contender and group of users, by how many items they had liked before the window."""
        degrees = [np.diff(each.holdout.train.matrix.indptr)[each.holdout.rows] for each in self.windows]
        groups = Groups(np.concatenate(degrees))
        return [{"past_items": name} | row for n, name in enumerate(groups.names) for row in self._rows(groups.of == n)]

    @property
    def verdict(self) -> str:
        """In one line: whether the default, or else the best model, beats the best simple rival."""
        rows = {row["model"]: row for row in self.summary}
        name = DEFAULT if DEFAULT in rows else next((name for name in rows if name not in SIMPLE), None)
        if name is None:
            return f"The best simple rival is {self.rival}: {NDCG} {spelled(estimate(rows[self.rival], NDCG))}."
        lead = estimate(rows[name], LEAD)
        is_shown = lead.margin is not None and abs(lead.mean) > lead.margin
        outcome = "is not shown to differ from" if not is_shown else "beats" if lead.mean > 0 else "loses to"
        ahead = sum(row[LEAD] > 0 for row in self.by_window if row["model"] == name)
        return (
            f"{name} {outcome} the best simple rival, {self.rival}: {NDCG} {rows[name][NDCG]:.4f} against "
            f"{rows[self.rival][NDCG]:.4f} ({'+' * (lead.mean > 0)}{spelled(lead)}), "
            f"ahead in {ahead} of {len(self.windows)} windows."
        )

    @cached_property
    def _scores(self) -> dict[str, np.ndarray]:
        """By contender, a row for each user of each window."""
        return {name: np.concatenate([trial.scores for trial in own]) for name, own in self.trials.items()}

    @cached_property
    def _users(self) -> np.ndarray:
        """For each row of `_scores`, a number that stands for its user in all windows."""
        holdouts = [window.holdout for window in self.windows]
        everyone = holdouts[-1].train.users
        return np.concatenate([everyone.rows(each.train.users)[each.rows] for each in holdouts])

    def _rows(self, chosen: np.ndarray) -> list[Row]:
        """Each contender's means and intervals over the `chosen` rows of `_scores`."""
        users, rival = self._users[chosen], self._scores[self.rival][chosen]
        columns = [part for each in self._scores.values() for part in (each[chosen], each[chosen] - rival)]
        estimates = iter(over_users(users, np.hstack(columns), LEVEL, self.seed))
        rows: list[Row] = [{"model": name, "users": len(np.unique(users))} for name in self.trials]
        for row in rows:
            for name in ESTIMATED:
                row[name], row[f"{name}_margin"] = next(estimates)
        return rows


def _described(trials: list[Trial]) -> Row:
    means = np.mean([(trial.coverage, trial.novelty, trial.seconds) for trial in trials], axis=0)
    return dict(zip((COVERAGE, NOVELTY, "fit_seconds"), means.tolist(), strict=True))
