"""Trying each candidate on validation data, and keeping the best one or their blend."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lightcf.data import Interactions
from lightcf.errors import LightcfError
from lightcf.evaluation.holdout import NOISE, Holdout, NamedMetric, hold_out
from lightcf.fitting.auto.candidates import CANDIDATES, candidate, obstacle
from lightcf.fitting.auto.cross_fitting import cross_fitted
from lightcf.recommender import FitRecord, Recommender
from lightcf.scorers import Blend, Neighbours, Scorer
from lightcf.scorers.reranker import Reranker
from lightcf.training.config import Config, configure
from lightcf.training.runtime import Runtime, WarmStart
from lightcf.util.machine import release_memory

HELD_OUT, MOST_USERS = 0.1, 32_768
FEWEST_BLENDING_USERS = 100
BLEND_BY = 0.7  # of the budget; the rest is for refitting
REFIT = 0.4  # of a member's best epochs
# Pairs held out at random are gaps in a history, which near neighbours fill well. Users' next items lie further off.
CAUTION = 0.5
OUT_OF_TIME = "no time was left"

log = logging.getLogger("lightcf")

type Build = Callable[..., Recommender]
type Fitted = tuple[Scorer, FitRecord]


def fit(
    build: Build,
    data: Interactions,
    config: Config,
    runtime: Runtime,
    valid: Interactions | None,
    start: WarmStart | None,
) -> Fitted:
    """Choose the members and their blend or, with `start`, carry on those of an earlier fit."""
    runtime = replace(runtime, part_of=config.model.name)
    if start is not None:
        return _carried_on(build, data, config, runtime, start)
    record, seed = FitRecord(config.model.name, runtime.seed, config.settings()), runtime.seed
    train, tuning, judging = _split(data, seed) if valid is None else (data, valid, valid)
    holdout = Holdout.for_validation(judging, train, config.metric).sample(MOST_USERS, seed)
    if not len(holdout):
        record.reason = "Chose gfcf, because no pairs were fit for validation."
        only = build(data, candidate("gfcf", data, config.metric), runtime, valid)
        return _assembled(record, data, [(only.scorer, only.record)], None)
    selection = Selection(
        build, replace(runtime, draft=valid is None), tuning, holdout, record.settings["budget"] or math.inf
    )
    for label, share in CANDIDATES.items():
        selection.try_candidate(label, share)
        release_memory()
    labels, reranker, record.reason = selection.choose(CAUTION if valid is None and data.events.times is None else 0)
    log.info("%s", record.reason)
    record.tried, record.skipped = selection.scores, selection.skipped
    members = selection.fitted if valid is not None else selection.refit(labels, data, runtime)
    scorer, record = _assembled(record, data, [members[label] for label in labels], reranker)
    if late := [label for label, why in selection.skipped.items() if why == OUT_OF_TIME]:
        record.warnings.append(f"The budget left no time for: {', '.join(late)}.")
    return scorer, record


@dataclass
class Selection:
    """The candidates so far. Each chooses its own settings on `tuning`, and all are judged on `holdout`."""

    build: Build
    runtime: Runtime
    tuning: Interactions
    holdout: Holdout
    budget: float
    started: float = field(default_factory=time.monotonic)
    fitted: dict[str, Fitted] = field(default_factory=dict)
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    def try_candidate(self, label: str, share: float) -> None:
        """Fit and score a candidate, whose search must end by this share of the budget."""
        train, deadline, criterion = self.holdout.train, self._deadline(share), self.holdout.criterion
        # Members that start alike err alike, and so add less to a blend.
        runtime = replace(self.runtime, deadline=deadline, seed=self.runtime.seed + list(CANDIDATES).index(label))
        is_late = len(self.fitted) > 1 and time.monotonic() > deadline  # one personal model is always tried
        try:
            if why := obstacle(label, train) or (OUT_OF_TIME if is_late else None):
                raise LightcfError(why)
            model = self.build(train, candidate(label, train, self.holdout.metric), runtime, self.tuning)
        except LightcfError as error:
            self.skipped[label] = str(error)
            log.info("Skipping %s: %s", label, error)
        else:
            self.scores[label] = self.holdout.score(model.scorer)
            # Restored, it is rid of the tables that scoring made, which would lie idle while the others train.
            self.fitted[label] = model.scorer.restore(model.scorer.arrays(), train), replace(model.record, label=label)
            log.info("%s has %s %.4f on validation data.", label, criterion, self.scores[label][criterion])

    def choose(self, caution: float) -> tuple[list[str], Reranker | None, str]:
        """Return the members, what blends them if there are several, and why. `caution` weighs the members' mean."""
        holdout, criterion = self.holdout, self.holdout.criterion
        ranked = sorted(self.fitted, key=lambda label: -self.scores[label][criterion])
        best, personal = self.scores[ranked[0]][criterion], [label for label in ranked if label != "popularity"]
        reason = f"Chose {ranked[0]}, whose {criterion} of {best:.4f} was the best of {len(ranked)} on validation data."
        if len(personal) < 2 or len(holdout) < FEWEST_BLENDING_USERS:
            return ranked[:1], None, reason
        if time.monotonic() > self._deadline(BLEND_BY):
            self.skipped["blend"] = OUT_OF_TIME
            return ranked[:1], None, reason
        draft = Blend(holdout.train, [self.fitted[label][0] for label in personal], None)
        smooth = np.array([member.kind != Neighbours.kind for member in draft.members])
        fixed = caution * smooth / max(smooth.sum(), 1)
        reranker, lists = cross_fitted(*draft.examples(holdout.rows), fixed, holdout, self.runtime.seed)
        self.scores["blend"] = holdout.means(lists)
        # The best alone was tuned and picked on these same pairs, which flatters it.
        if (blended := self.scores["blend"][criterion]) <= best - NOISE * abs(best):
            return ranked[:1], None, f"{reason} A blend had {blended:.4f}."
        reason = (
            f"Chose a blend of {', '.join(personal)}. On validation users that it was not fitted to, its "
            f"{criterion} is {blended:.4f}, against {best:.4f} for {ranked[0]}, the best alone."
        )
        return personal, reranker, reason

    def refit(self, labels: list[str], data: Interactions, runtime: Runtime) -> dict[str, Fitted]:
        """Return these candidates on all pairs. The hungriest go first, while few finished ones take up memory."""
        train, metric, members = self.holdout.train, self.holdout.metric, {}
        starts = {label: (self.fitted[label][0].trimmed(), self.fitted[label][1]) for label in labels}
        self.fitted = {}
        release_memory()
        for label in sorted(labels, key=lambda label: -candidate(label, train, metric).model.floats(train)):
            before = starts[label][1]
            start = WarmStart(train, before, math.ceil(REFIT * before.epochs), starts.pop(label)[0])
            scorer, after = _member(self.build, data, metric, replace(runtime, seed=before.seed), start)
            totals: dict[str, Any] = {
                name: vars(before)[name] + vars(after)[name] for name in ("epochs", "steps", "history")
            }
            members[label] = scorer, replace(after, **totals)
        return members

    def _deadline(self, share: float) -> float:
        return self.started + share * self.budget


def _split(data: Interactions, seed: int) -> tuple[Interactions, Interactions, Interactions]:
    """The pairs to train on, those that settle each candidate's settings, and those that judge and blend them.

    Users' latest pairs alone would teach a blend the drift of those weeks, at a great cost on any other question.
    """
    train, latest = hold_out(data, HELD_OUT, seed)
    if data.events.times is None:
        return train, latest, latest
    train, earlier = train.split(HELD_OUT, seed=seed)
    return train, latest, latest.extended(earlier.events, data.feedback)


def _carried_on(build: Build, data: Interactions, config: Config, runtime: Runtime, start: WarmStart) -> Fitted:
    earlier = start.scorer
    scorers, reranker = (earlier.members, earlier.reranker) if isinstance(earlier, Blend) else ([earlier], None)
    members = [
        _member(build, data, config.metric, runtime, start._replace(record=record, scorer=scorer))
        for scorer, record in zip(scorers, start.record.members or (), strict=True)
    ]
    return _assembled(start.record, data, members, reranker)


def _member(build: Build, data: Interactions, metric: NamedMetric, runtime: Runtime, start: WarmStart) -> Fitted:
    """A member with its earlier settings on other data. A trained one goes on from its weights."""
    record = start.record
    settings = record.settled() | {"epochs": start.epochs, "metric": metric}
    model = build(data, configure(record.model, defaults=settings), runtime, start=start)
    release_memory()
    return model.scorer, replace(model.record, label=record.label or record.model)


def _assembled(record: FitRecord, data: Interactions, members: list[Fitted], reranker: Reranker | None) -> Fitted:
    scorers, records = [scorer for scorer, _ in members], [each for _, each in members]
    longest = max(records, key=lambda each: each.steps)
    warnings = [f"{each.label or each.model}: {text}" for each in records for text in each.warnings]
    record = replace(record, epochs=longest.epochs, steps=longest.steps, history=longest.history)
    scorer = scorers[0] if reranker is None else Blend(data, scorers, reranker)
    return scorer, replace(record, members=records, warnings=warnings)
