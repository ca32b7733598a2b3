"""When the search for the best epoch ends."""

from dataclasses import dataclass, field


@dataclass
class EarlyStopping:
    """Ends the search `patience` epochs after the first score that came within the share `min_gain` of the best."""

    patience: int
    min_gain: float
    max_epochs: int
    scores: dict[int, float] = field(default_factory=dict)  # by epoch

    def update(self, epoch: int, score: float) -> bool:
        """Take an epoch's validation score, and return whether it is the best so far. One after the end never is."""
        if epoch <= self.last_epoch:
            self.scores[epoch] = score
        return self.best_epoch == epoch

    @property
    def best_epoch(self) -> int:
        """The first epoch with the best score, or 0 before any."""
        return max(self.scores, key=self.scores.__getitem__, default=0)

    @property
    def last_epoch(self) -> int:
        """The epoch after which the search ends, unless a better score comes first."""
        return min(self.max_epochs, self._last_gain() + self.patience)

    @property
    def converged(self) -> bool:
        """Whether the patience ran out, as opposed to the epochs."""
        return max(self.scores, default=0) >= self._last_gain() + self.patience

    def _last_gain(self) -> int:
        best = max(self.scores.values(), default=0)
        enough = best - abs(best) * self.min_gain / (1 + self.min_gain)
        return next((epoch for epoch, score in self.scores.items() if score >= enough), 0)
