"""From one method and some data to a scorer, and the facts about it."""

import math
import zlib
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch

from lightcf.data import Interactions
from lightcf.errors import LightcfError
from lightcf.machine import require_memory
from lightcf.models import ClosedForm, Method, Model
from lightcf.ops.team import ALONE, Team
from lightcf.recommender.scorer import Scorer
from lightcf.recommender.vectors import Vectors
from lightcf.training.checkpoint import Checkpoint, Checkpoints, digest
from lightcf.training.former import ADDED, under_former_defaults, without_added
from lightcf.training.growing import grown
from lightcf.training.loop import Run
from lightcf.training.settings import Training, all_settings, resolve
from lightcf.training.validation import CRITERION, Probe, carve, climb

CHOOSING_USERS = 4096
BYTES_PER_PAIR = 40  # for the graph and an epoch's draws


class Origin(NamedTuple):
    """All that it takes to make a model again on other data."""

    about: dict[str, Any]
    weights: dict[str, np.ndarray] | None  # if it was trained


class Learned(NamedTuple):
    scorer: Scorer
    about: dict[str, Any]

    @property
    def origin(self) -> Origin:
        return Origin(self.about, self.scorer.weights if isinstance(self.scorer, Vectors) else None)


@dataclass
class Learner:
    """Without `checkpoints`, none are kept. A search ends early once the monotonic clock passes `deadline`."""

    seed: int
    device: torch.device
    progress: bool = False
    checkpoints: Checkpoints | None = None
    resume: bool = False
    team: Team = ALONE
    within: str | None = None  # the model that these runs are parts of
    deadline: float = math.inf
    draft: bool = False  # the models will be renewed, and until then only rank for known users
    resumed_seconds: list[float] = field(default_factory=list)

    def learn(self, data: Interactions, method: Method, training: Training, valid: Interactions | None) -> Learned:
        if isinstance(method, Model):
            return self._train(data, method, training, valid, None)
        assert isinstance(method, ClosedForm)
        self.check(data, method)
        scores = None
        if method.open_choices():
            train, valid = carve(data, training.validation, self.seed) if valid is None else (data, valid)
            method, scores = self._settle(method, Probe.for_choosing(valid, train).sample(CHOOSING_USERS, self.seed))
        return Learned(method.solve(data, self.seed), self.facts(method) | {"validation": scores})

    def renew(
        self, origin: Origin, old: Interactions, new: Interactions, epochs: int, kind: type[Method] | None = None
    ) -> Learned:
        """The same model on other data. A trained one goes on from its weights for `epochs`."""
        about, weights = origin
        if weights is None:
            return self.learn(new, *resolve(kind or about["model"], None, about["settings"]), None)
        model, training = resolve(kind or about["model"], None, about["settings"] | {"epochs": epochs})
        unrecorded = {name: value for name, value in ADDED.items() if name not in about["settings"]}
        training = training.model_copy(update=unrecorded | about["scaling"])
        assert isinstance(model, Model)
        return self._train(new, model, training, None, weights | {"table": grown(weights["table"], old, new)})

    def facts(self, method: Method) -> dict[str, Any]:
        """What is known of a method before any training."""
        settings = method.model_dump(mode="json")
        about = {"model": method.name, "seed": self.seed, "settings": settings}
        return about | {"epochs": 0, "steps": 0, "history": [], "warnings": []}

    def check(self, data: Interactions, method: Method) -> None:
        """Refuse a job that is past the method's limits, or that cannot fit in memory."""
        method.check(data)
        if floats := method.floats(data):
            on_device = isinstance(method, Model) and self.device.type != "cpu"
            tables = 0 if on_device else 4 * floats // (1 if self.team.leads else self.team.size)
            require_memory(f"On this data, {method.name}", tables + BYTES_PER_PAIR * len(data), method.leaner)

    def _settle(self, method: ClosedForm, probe: Probe) -> tuple[ClosedForm, dict[str, float] | None]:
        """The method with the open choices that do best on `probe`, and its scores there."""
        if not len(probe):
            return method, None
        solve, ladders = method.solver(probe.train, self.seed), method.open_choices()
        found: dict[tuple[Any, ...], dict[str, float]] = {}

        def variant(values: dict[str, Any]) -> ClosedForm:
            return type(method)(**method.model_dump() | values)

        def score(values: dict[str, Any]) -> float:
            found[*values.values()] = scores = probe.score(solve(variant(values)))
            return scores[CRITERION]

        # A rank that is a little too high can be worse than one that is far too high.
        start, uneven = {name: getattr(method, name) for name in ladders}, next(iter(ladders)) == "rank"
        best = climb(start, {**ladders}, score, 0, self.deadline, uneven)
        return variant(best), found.get(tuple(best.values()))

    def _train(
        self,
        data: Interactions,
        model: Model,
        training: Training,
        valid: Interactions | None,
        start: dict[str, np.ndarray] | None,
    ) -> Learned:
        sources = [
            data.fingerprint,
            None if valid is None else valid.fingerprint,
            start and zlib.crc32(start["table"].data),
        ]
        identity = {"model": model.name, "seed": self.seed, "data": sources + [self.within] * bool(self.within)}
        versions = (model.adapted(len(data)), training), under_former_defaults(model, training, len(data))
        runs, files = [identity | without_added(all_settings(*each), model) for each in versions], self.checkpoints
        if self.team.any(digest(runs[0]) != self.team.decided(lambda: digest(runs[0])))[0]:
            raise LightcfError("The workers have different data or settings. Give each the same command and files.")
        found = self.team.decided(lambda: [bool(self.resume and files and files.earlier(each)) for each in runs])
        version = found.index(True) if any(found) else 0
        (model, training), checkpoint = versions[version], Checkpoint(files, runs[version]) if files else None
        self.check(data, model)
        options: dict[str, Any] = {"start": start, "deadline": self.deadline, "team": self.team, "draft": self.draft}
        run = Run(data, valid, model, training, self.seed, self.device, checkpoint, self.progress, **options)
        if self.resume and (any(found) or not self.within):  # a part that left no checkpoint starts afresh
            run.resume()
            self.resumed_seconds.append(run.seconds)
        scorer, about = run.train(), self.facts(model) | {"settings": all_settings(model, training)}
        record = {name: value for name, value in asdict(run.record).items() if name not in ("phase", "best")}
        return Learned(scorer, about | record)
