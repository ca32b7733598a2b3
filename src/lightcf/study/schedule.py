"""How long a study's runs are, and where they are read."""

from typing import Any, NamedTuple

from lightcf.errors import LightcfError
from lightcf.study.cells import Cell
from lightcf.study.plan import Plan
from lightcf.training.config import TrainingConfig, given

USUAL_EPOCHS, USUAL_MAX_EPOCHS = 20, 200


class Schedule(NamedTuple):
    """The epoch and the update at which all runs are read, and the limits of their searches."""

    epochs: int
    updates: int
    max_epochs: int

    @classmethod
    def of(cls, plan: Plan, cells: list[Cell]) -> Schedule:
        """Unless asked otherwise, the equal-updates reading is the latest that all models but the baselines reach."""
        lengths = (cell.settings["epochs"] for cell in cells if cell.diagnosis)
        epochs = plan.epochs or min(filter(None, lengths), default=USUAL_EPOCHS)
        longest = plan.max_epochs or plan.epochs or max(epochs, USUAL_MAX_EPOCHS)
        if plan.epochs and longest < epochs:
            raise LightcfError(f"max_epochs={longest} is less than epochs={epochs}. Raise it, or lower epochs.")
        epochs = min(epochs, longest)
        rates = sorted((cell.is_baseline, cell.diagnosis.updates_per_epoch) for cell in cells if cell.diagnosis)
        return cls(epochs, plan.updates or epochs * (rates[0][1] if rates else 0), longest)

    def applied(self, cell: Cell, plan: Plan) -> Cell:
        """Return the cell with its length: exactly `epochs` or its preset's, unless a search is asked for."""
        if not isinstance(cell.config, TrainingConfig):
            return cell
        length = plan.epochs or cell.config.training.epochs
        if length and not (plan.max_epochs or plan.patience or plan.trials):
            return cell.changed({"epochs": length})
        search: dict[str, Any] = {"epochs": None, "max_epochs": self.max_epochs, "validation_every": plan.every}
        return cell.changed(search | given(patience=plan.patience, validation_users=plan.scored_users))

    def span(self, cell: Cell) -> tuple[int, int]:
        """Return the fewest and the most epochs that a run of a trained cell takes, over both of its phases."""
        assert cell.diagnosis is not None and isinstance(cell.config, TrainingConfig)
        settings, fewest = cell.config.training, max(self.epochs, -(-self.updates // cell.diagnosis.updates_per_epoch))
        if settings.epochs:
            return (max(fewest, settings.epochs),) * 2
        return fewest, max(fewest, settings.max_epochs) + round((settings.refit or 1) * settings.max_epochs)
