"""Tuning trials. Each is a function of the cell's earlier trials, so it runs anywhere and a search resumes exactly."""

import time
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.trial import TrialState, create_trial

from lightcf.errors import Diverged
from lightcf.fitting.build import build
from lightcf.models import HCCF, MF, Contrastive, HCCFOriginal, LightGCL, LightGCLOriginal
from lightcf.study.cells import Cell
from lightcf.study.runs import Abandoned, History, Outcome
from lightcf.study.split import Split
from lightcf.training.callbacks import as_callbacks
from lightcf.training.config import TrainingConfig
from lightcf.training.devices import find_device
from lightcf.training.run import Run
from lightcf.training.runtime import Runtime

# A tuple is a range on a log scale, and a list is a choice.
type Space = dict[str, tuple[float, float] | list[Any]]

RANDOM_TRIALS, UNPRUNED_TRIALS = 5, 3
BY_MODEL: dict[type, Space] = {
    MF: {"layers": [0]},
    LightGCL: {"edge_dropout": [0.0, 0.1, 0.25]},
    LightGCLOriginal: {"edge_dropout": [0.0, 0.1, 0.25]},
    HCCF: {"edge_dropout": [0.0, 0.25, 0.5]},
    HCCFOriginal: {"edge_dropout": [0.0, 0.25, 0.5]},
}


def space_of(cell: Cell) -> Space:
    """The model's own `search_space`, or ranges that suit its loss. Settings that were asked for stay as they are."""
    assert isinstance(cell.config, TrainingConfig)
    model, loss, sampler = cell.config.model, cell.config.loss, cell.config.sampler
    space: Space = {"lr": (3e-4, 0.2), "l2": _around(model.l2, 100) if model.l2 else [0.0, 1e-8, 1e-6, 1e-4]}
    if "layers" in type(model).model_fields:
        space["layers"] = [1, 2, 3]
    space |= {model.loss_keywords.get(name, name): values for name, values in loss.search_space.items()}
    space |= sampler.search_space
    if isinstance(model, Contrastive) and model.contrast:
        space |= {"contrast": _around(model.contrast, 30), "temperature": (0.1, 1.0)}
    space = model.search_space or space | next((BY_MODEL[kind] for kind in type(model).__mro__ if kind in BY_MODEL), {})
    return {name: values for name, values in space.items() if name not in cell.fixed and len(values) > 1}


def trial(split: Split, device: str, cell: Cell, seed: int, earlier: History) -> Outcome:
    """The first trial keeps the cell's own settings, so tuning never loses on validation data."""
    started, space = time.perf_counter(), {name: _distribution(values) for name, values in space_of(cell).items()}
    asked = _search(earlier, space, seed).ask(space if earlier else {})
    scores: list[list[Any]] = []

    def report(run: Run) -> None:
        if "validation" in run.history[-1]:
            scores.append([run.epoch, run.history[-1]["validation"][split.criterion]])
            asked.report(scores[-1][1], run.epoch)
            if run.epoch >= run.stopping.patience and asked.should_prune():
                raise Abandoned

    train, valid = split.for_tuning()
    runtime = Runtime(seed, find_device(device), as_callbacks([report]), draft=True)
    try:
        build(train, cell.config.changed(asked.params), runtime, valid)
        status = "complete"
    except Abandoned:
        status = "pruned"
    except Diverged:
        status = "diverged"
    epoch, value = max(scores, key=lambda score: score[1], default=(0, 0.0))
    facts = {"settings": asked.params, "status": status, "value": value, "epoch": epoch, "scores": scores}
    return Outcome(facts | {"seconds": time.perf_counter() - started}, {})


def best_trial(trials: History) -> dict[str, Any]:
    """The trial with the best validation score, among those that did not diverge."""
    return max(trials, key=lambda each: (each["status"] != "diverged", each["value"]))


def _search(earlier: History, space: dict[str, BaseDistribution], seed: int) -> optuna.Study:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    search = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=hash((seed, len(earlier))) % 2**32),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=UNPRUNED_TRIALS),
    )
    optuna.logging.set_verbosity(verbosity)
    search.add_trials(
        create_trial(
            state=TrialState.PRUNED if each["status"] == "pruned" else TrialState.COMPLETE,
            value=0.0 if each["status"] == "diverged" else each["value"],
            params=each["settings"],
            distributions={name: space[name] for name in each["settings"]},
            intermediate_values=dict(each["scores"]),
        )
        for each in earlier
    )
    return search


def _distribution(values: tuple[float, float] | list[Any]) -> BaseDistribution:
    return CategoricalDistribution(values) if isinstance(values, list) else FloatDistribution(*values, log=True)


def _around(value: float, factor: float) -> tuple[float, float]:
    return value / factor, value * factor
