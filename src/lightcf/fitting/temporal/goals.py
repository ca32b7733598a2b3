"""Which model a call of `fit` asks for."""

import logging
from datetime import timedelta

from lightcf.data import Interactions
from lightcf.data.horizons import DAY, default_horizon, horizon_seconds
from lightcf.data.splits import GOALS, Goal
from lightcf.errors import LightcfError
from lightcf.fitting.temporal.fitting import AroundGraph
from lightcf.models import TimeAware
from lightcf.training.config import Config, TrainingConfig, given
from lightcf.util.registry import unknown

log = logging.getLogger("lightcf")


def for_goal(
    data: Interactions, config: Config, is_chosen: bool, goal: Goal | None, horizon: str | timedelta | float | None
) -> Config:
    """`config`, or the time-aware model around it. A chosen `config` stands alone unless there is a goal or horizon."""
    if goal not in (None, *GOALS.values()):
        raise unknown("goal", str(goal), list(GOALS.values()))
    asked = given(goal=goal, horizon=None if horizon is None else horizon_seconds(horizon) / DAY)
    if isinstance(config.model, TimeAware):
        return config.changed(asked)
    if goal == "missing":
        if horizon is not None:
            raise LightcfError("The goal 'missing' has no horizon. Leave it out.")
        return config
    if not asked:
        if is_chosen or data.goal == "missing" or data.events.times is None:
            return config
        if not default_horizon(data.events.times):
            log.info("The times say nothing about order, so the lists are for what the log is missing.")
            return config
        asked = given(goal=data.goal)
    if not isinstance(config, TrainingConfig):
        raise LightcfError(f"A goal needs a trained graph model, such as lightgcn, and not {config.model.name}.")
    return AroundGraph(TimeAware(**asked), config.metric, config if is_chosen else None)
