"""Fitting a model that needs no training."""

from typing import Any

import numpy as np

from lightcf.data import Interactions
from lightcf.errors import LightcfError
from lightcf.evaluation.holdout import Holdout, NamedMetric, hold_out
from lightcf.evaluation.search import coordinate_search
from lightcf.models import MODELS, ClosedForm
from lightcf.recommender import FitRecord
from lightcf.scorers import Query, Scorer
from lightcf.training.config import Config
from lightcf.training.runtime import Runtime

VALIDATION_SHARE, VALIDATION_USERS = 0.1, 4096


def solve(
    data: Interactions, model: ClosedForm, metric: NamedMetric, runtime: Runtime, valid: Interactions | None
) -> tuple[Scorer, FitRecord]:
    """Choose the model's open settings on validation data, and then solve it on all of `data`."""
    scores, seed = None, runtime.seed
    if model.open_choices():
        train, valid = hold_out(data, VALIDATION_SHARE, seed) if valid is None else (data, valid)
        if len(holdout := Holdout.for_validation(valid, train, metric).sample(VALIDATION_USERS, seed)):
            model, scores = _best_variant(model, holdout, runtime)
    scorer = model.solve(data, seed)
    if model.name not in MODELS.built_in:
        _check_scorer(scorer, model, data)
    return scorer, FitRecord(model.name, seed, Config(model, metric).settings(), validation=scores)


def _best_variant(model: ClosedForm, holdout: Holdout, runtime: Runtime) -> tuple[ClosedForm, dict[str, float] | None]:
    solver, grids = model.solver(holdout.train, runtime.seed), model.open_choices()
    found: dict[tuple[Any, ...], dict[str, float]] = {}

    def variant(values: dict[str, Any]) -> ClosedForm:
        return type(model)(**model.model_dump() | values)

    def score(values: dict[str, Any]) -> float:
        found[*values.values()] = scores = holdout.score(solver(variant(values)))
        return scores[holdout.criterion]

    # A rank that is a little too high can be worse than one that is far too high.
    start = {name: getattr(model, name) for name in grids}
    best = coordinate_search(start, grids, score, deadline=runtime.deadline, exhaustive="rank")
    return variant(best), found.get(tuple(best.values()))


def _check_scorer(scorer: Scorer, model: ClosedForm, data: Interactions) -> None:
    """The kernels trust a scorer's shapes, and a model file must bring it back."""
    if not isinstance(scorer, Scorer):
        raise LightcfError(f"The solve method of {model.name} must return a lightcf.Scorer, not {type(scorer)}.")
    scorer.restore(scorer.arrays(), data).table(Query(data, np.diff(data.matrix.indptr).argmax(keepdims=True)))
