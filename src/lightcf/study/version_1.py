"""Carrying on a study that lightcf 0.2 began, under the rules that its runs were made by.

Those runs shared one validation set that they never trained on, always searched, and did not choose their scaling.
"""

from dataclasses import replace
from typing import Any

from lightcf.study.cells import Cell
from lightcf.study.plan import SCORED_USERS, Plan
from lightcf.study.schedule import Schedule
from lightcf.training.config import UNNAMED_IN_VERSION_1, TrainingConfig
from lightcf.training.scaling import Scaling
from lightcf.training.settings import SEARCH

PATIENCE, MF_STEPS = 10, 16


def former_plan(plan: Plan) -> Plan:
    """The plan with the defaults of that version."""
    defaults = {"patience": plan.patience or PATIENCE, "scored_users": plan.scored_users or SCORED_USERS}
    return plan.model_copy(update=defaults | {"shared_validation": True})


def former_baseline(cell: Cell) -> Cell:
    """MF had as many steps an epoch as the contrastive models, and counted for the equal-updates reading."""
    if not (cell.is_baseline and isinstance(cell.config, TrainingConfig)):
        return cell
    sampler = cell.config.sampler.model_copy(
        update={} if "steps_per_epoch" in cell.fixed else {"steps_per_epoch": MF_STEPS}
    )
    return replace(cell, config=replace(cell.config, sampler=sampler), is_baseline=False)


def former_run(cell: Cell) -> Cell:
    """The cell with its scaling fixed, and any gain renewing its patience."""
    if not isinstance(config := cell.config, TrainingConfig):
        return cell
    return cell.changed(Scaling.usual(config.loss, config.training)._asdict() | {"min_gain": 0})


def is_same_run(stored: dict[str, Any], ours: dict[str, Any], plan: Plan, schedule: Schedule) -> bool:
    """Whether an identity of format version 1 names the run that `ours` does. It also has settings with no effect."""
    settings = UNNAMED_IN_VERSION_1 | stored["settings"]
    theirs = {name: stored.get(name) for name in ("model", "seed", "data", "trial", "space", "scored_users")}
    return (
        all(ours.get(name) == value for name, value in theirs.items())
        and stored["schedule"] == schedule._asdict() | {"patience": plan.patience, "every": plan.every}
        and all(
            settings.get(name) == value for name, value in ours["settings"].items() if name not in ("epochs", *SEARCH)
        )
    )
