"""The time-aware model: a re-ranker that learns, from earlier windows of a log, what its users take next."""

from lightcf.fitting.temporal.fitting import AroundGraph, fit
from lightcf.fitting.temporal.goals import for_goal

__all__ = ["AroundGraph", "fit", "for_goal"]
