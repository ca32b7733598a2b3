"""Trying each candidate on validation data, and keeping the best one or their blend."""

import logging
import math
import time
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lightcf.auto.candidates import CANDIDATES, candidate, obstacle
from lightcf.auto.reranking import cross_fitted
from lightcf.data import Interactions
from lightcf.errors import LightcfError
from lightcf.learning import Learned, Learner, Origin
from lightcf.machine import release_memory
from lightcf.models import Auto, LightGCN
from lightcf.recommender.blend import Blend, Reranker
from lightcf.recommender.item_matrices import Neighbours
from lightcf.training.scaling import NOISE
from lightcf.training.validation import CRITERION, Probe, carve

HELD_OUT, MOST_USERS = 0.1, 32_768
FEWEST_BLENDING_USERS = 100
BLEND_BY = 0.7  # of the budget; the rest is for refitting
# Pairs held out at random are gaps in a history, which near neighbours fill well. Users' next items lie further off.
CAUTION = 0.5
OUT_OF_TIME = "no time was left"

log = logging.getLogger("lightcf")


@dataclass
class Contest:
    """`held_out` settles each candidate's settings, and `probe` judges them."""

    learner: Learner
    held_out: Interactions
    probe: Probe
    budget: float
    started: float = field(default_factory=time.monotonic)
    entries: dict[str, Learned] = field(default_factory=dict)
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    def deadline(self, share: float) -> float:
        return self.started + share * self.budget

    def enter(self, label: str, share: float) -> None:
        train, deadline = self.probe.train, self.deadline(share)
        method, training = candidate(label, train)
        # Members that start alike err alike, and so add less to a blend.
        learner = replace(self.learner, deadline=deadline, seed=self.learner.seed + list(CANDIDATES).index(label))
        late = len(self.entries) > 1 and time.monotonic() > deadline  # one personal model is always tried
        try:
            if why := obstacle(label, train) or (OUT_OF_TIME if late else None):
                raise LightcfError(why)
            scorer, about = learner.learn(train, method, training, self.held_out)
        except LightcfError as error:
            self.skipped[label] = str(error)
            log.info("Skipping %s: %s", label, error)
        else:
            self.scores[label] = self.probe.score(scorer)
            # Restored, it is rid of the tables that scoring made, which would lie idle while the others train.
            self.entries[label] = Learned(scorer.restore(scorer.arrays(), train), about | {"label": label})
            log.info("%s has %s %.4f on validation data.", label, CRITERION, self.scores[label][CRITERION])

    def verdict(self, caution: float) -> tuple[list[str], Reranker | None, str]:
        """The members, what blends them if there are several, and why. `caution` weighs the smooth members' mean."""
        ranked = sorted(self.entries, key=lambda label: -self.scores[label][CRITERION])
        best, personal = self.scores[ranked[0]][CRITERION], [label for label in ranked if label != "popularity"]
        reason = f"Chose {ranked[0]}, whose {CRITERION} of {best:.4f} was the best of {len(ranked)} on validation data."
        if len(personal) < 2 or len(self.probe) < FEWEST_BLENDING_USERS:
            return ranked[:1], None, reason
        if time.monotonic() > self.deadline(BLEND_BY):
            self.skipped["blend"] = OUT_OF_TIME
            return ranked[:1], None, reason
        draft = Blend(self.probe.train, [self.entries[label].scorer for label in personal], None)
        smooth = np.array([not isinstance(member, Neighbours) for member in draft.members])
        fixed = caution * smooth / max(smooth.sum(), 1)
        reranker, lists = cross_fitted(*draft.examples(self.probe.rows), fixed, self.probe, self.learner.seed)
        self.scores["blend"] = self.probe.means(lists)
        # The best alone was tuned and picked on these same pairs, which flatters it.
        if (blended := self.scores["blend"][CRITERION]) <= best * (1 - NOISE):
            return ranked[:1], None, f"{reason} A blend had {blended:.4f}."
        reason = (
            f"Chose a blend of {', '.join(personal)}. On validation users that it was not fitted to, its "
            f"{CRITERION} is {blended:.4f}, against {best:.4f} for {ranked[0]}, the best alone."
        )
        return personal, reranker, reason

    def origins(self, labels: list[str]) -> dict[str, Origin]:
        """Of these entries. All else is let go."""
        origins, self.entries = {label: self.entries[label].origin for label in labels}, {}
        return origins


def choose(learner: Learner, data: Interactions, settings: Auto, valid: Interactions | None) -> Learned:
    learner = replace(learner, within=Auto.name)
    about = learner.facts(settings)
    train, held_out, judged = _carved(data, learner.seed) if valid is None else (data, valid, valid)
    probe = Probe.for_choosing(judged, train).sample(MOST_USERS, learner.seed)
    if not len(probe):
        about["reason"] = "Chose gfcf, because no pairs were fit for validation."
        return _assembled(about, data, [learner.learn(data, *candidate("gfcf", data), valid)], None)
    contest = Contest(replace(learner, draft=valid is None), held_out, probe, settings.budget or math.inf)
    for label, share in CANDIDATES.items():
        contest.enter(label, share)
        release_memory()
    labels, reranker, reason = contest.verdict(CAUTION if valid is None and data.events.times is None else 0)
    log.info("%s", reason)
    about |= {"tried": contest.scores, "skipped": contest.skipped, "reason": reason}
    members = contest.entries if valid is not None else _refitted(learner, contest.origins(labels), train, data)
    learned = _assembled(about, data, [members[label] for label in labels], reranker)
    if late := [label for label, why in contest.skipped.items() if why == OUT_OF_TIME]:
        learned.about["warnings"].append(f"The budget left no time for: {', '.join(late)}.")
    return learned


def renew(learner: Learner, learned: Learned, old: Interactions, new: Interactions, epochs: int) -> Learned:
    """The same choice on other data."""
    (scorer, about), learner = learned, replace(learner, within=Auto.name)
    scorers, reranker = (scorer.members, scorer.reranker) if isinstance(scorer, Blend) else ([scorer], None)
    origins = (Learned(*each).origin for each in zip(scorers, about["members"], strict=True))
    return _assembled(about, new, [_renewed(learner, origin, old, new, epochs) for origin in origins], reranker)


def _renewed(learner: Learner, origin: Origin, old: Interactions, new: Interactions, epochs: int) -> Learned:
    scorer, about = learner.renew(origin, old, new, epochs)
    release_memory()
    return Learned(scorer, about | {"label": _label(origin.about)})


def _label(about: dict[str, Any]) -> str:
    return about.get("label", about["model"])


def _carved(data: Interactions, seed: int) -> tuple[Interactions, Interactions, Interactions]:
    """The pairs to train on, those that settle each candidate's settings, and those that judge and blend them.

    Users' latest pairs alone would teach a blend the drift of those weeks, at a great cost on any other question.
    """
    train, held_out = carve(data, HELD_OUT, seed)
    if data.events.times is None:
        return train, held_out, held_out
    train, earlier = train.split(HELD_OUT, seed=seed)
    return train, held_out, held_out.extended(earlier.events, data.feedback)


def _refitted(
    learner: Learner, origins: dict[str, Origin], train: Interactions, data: Interactions
) -> dict[str, Learned]:
    """The members on all pairs. The hungriest go first, while few finished ones take up memory."""
    members = {}
    release_memory()
    for label in sorted(origins, key=lambda label: -candidate(label, train)[0].floats(train)):
        before = origins[label].about
        epochs = math.ceil(LightGCN.training["refit"] * before["epochs"])
        scorer, about = _renewed(replace(learner, seed=before["seed"]), origins.pop(label), train, data, epochs)
        totals = {name: before[name] + about[name] for name in ("epochs", "steps", "history")}
        members[label] = Learned(scorer, about | totals)
    return members


def _assembled(about: dict[str, Any], data: Interactions, members: list[Learned], reranker: Reranker | None) -> Learned:
    scorers, facts = (list(part) for part in zip(*members, strict=True))
    longest = max(facts, key=lambda each: each["steps"])
    about = about | {name: longest[name] for name in ("epochs", "steps", "history")}
    about |= {"members": facts, "warnings": [f"{_label(each)}: {text}" for each in facts for text in each["warnings"]]}
    return Learned(scorers[0] if reranker is None else Blend(data, scorers, reranker), about)
