"""The settings of the time-aware model."""

from typing import Literal

from pydantic import Field

from lightcf.models.method import Method


class TimeAware(Method):
    """A graph model, trends, transitions and repeats, ordered by a re-ranker that learns from earlier windows."""

    name = "temporal"

    goal: Literal["upcoming", "next"] = Field(
        "upcoming", description="What a user takes within the horizon after the log ends, or their very next item."
    )
    horizon: float | None = Field(
        None, gt=0, le=36_525, description="In days; none for the span of the last tenth of the events."
    )
