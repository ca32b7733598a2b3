"""The settings of `auto`."""

from typing import ClassVar

from pydantic import Field

from lightcf.models.base import Method


class Auto(Method):
    """Tries several models on validation data, and blends them where that helps."""

    name: ClassVar[str] = "auto"

    budget: float | None = Field(None, gt=0, description="Seconds to aim for; none to finish every search.")
