"""The settings of `auto`."""

from pydantic import Field

from lightcf.models.method import Method
from lightcf.util.settings import MOST_COUNT


class Auto(Method):
    """Tries several models on validation data, and blends them where that helps."""

    budget: float | None = Field(
        None, gt=0, le=MOST_COUNT, description="Seconds to aim for; none to finish every search."
    )
