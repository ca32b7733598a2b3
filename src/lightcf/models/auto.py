"""The settings of `auto`."""

from typing import ClassVar

from pydantic import Field

from lightcf.models.base import Method
from lightcf.settings import MOST_COUNT


class Auto(Method):
    """Tries several models on validation data, and blends them where that helps."""

    name: ClassVar[str] = "auto"

    budget: float | None = Field(
        None, gt=0, le=MOST_COUNT, description="Seconds to aim for; none to finish every search."
    )
