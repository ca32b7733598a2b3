"""Metrics, and scoring a model on held-out data."""

from lightcf.evaluation.metrics import METRICS, Metric, Ranking
from lightcf.evaluation.testing import Evaluation

__all__ = ["METRICS", "Evaluation", "Metric", "Ranking"]
