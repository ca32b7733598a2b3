"""Watching and steering a training run."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from lightcf.errors import LightcfError

if TYPE_CHECKING:
    from lightcf.training.run import Run


class Callback:
    """Is told of a run's progress. Override any method. A plain function of the run serves as an `on_epoch`."""

    def on_step(self, run: Run) -> None:
        """Called after each step on the CPU, and after every few on a GPU."""

    def on_epoch(self, run: Run) -> None:
        """Called after each epoch, whose losses and validation scores are `run.history[-1]`."""

    def wants_more(self, run: Run) -> bool:
        """Return True to train one more epoch where the phase would end. That does not change the delivered model."""
        return False


type Callbacks = Sequence[Callback | Callable[[Run], object]]


class _OnEpoch(Callback):
    def __init__(self, function: Callable[[Run], object]) -> None:
        self._function = function

    def on_epoch(self, run: Run) -> None:
        self._function(run)


def as_callbacks(given: Callbacks) -> list[Callback]:
    """Wrap the plain functions among some callbacks."""
    if not isinstance(given, Sequence) or not all(
        isinstance(each, Callback) or (callable(each) and not isinstance(each, type)) for each in given
    ):
        raise LightcfError(f"callbacks must be a list of functions or lightcf.Callback objects, not {given!r}.")
    return [each if isinstance(each, Callback) else _OnEpoch(each) for each in given]
