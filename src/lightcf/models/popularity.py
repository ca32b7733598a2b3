"""The same list for everyone: the baseline that any model must beat."""

from lightcf.data import Interactions
from lightcf.models.method import ClosedForm
from lightcf.scorers import Scorer
from lightcf.scorers.popularity import Counts


class Popularity(ClosedForm):
    """Scores an item by the number of users who liked it."""

    def solve(self, data: Interactions, seed: int) -> Scorer:
        return Counts(data)
