"""The same list for everyone: the baseline that any model must beat."""

from typing import ClassVar

from lightcf.data import Interactions
from lightcf.models.base import ClosedForm
from lightcf.recommender.popularity import Counts
from lightcf.recommender.scorer import Scorer


class Popularity(ClosedForm):
    """Scores an item by the number of users who liked it."""

    name: ClassVar[str] = "popularity"

    def solve(self, data: Interactions, seed: int) -> Scorer:
        return Counts(data)
