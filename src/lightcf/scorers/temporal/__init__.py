"""Scoring by what is known of time: trends, recency, transitions and repeats, around a graph model."""

from lightcf.scorers.temporal.scorer import Temporal

__all__ = ["Temporal"]
