"""How a fit is run, and what it starts from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch

from lightcf.data import Interactions
from lightcf.recommender.record import FitRecord
from lightcf.scorers import Scorer
from lightcf.training.callbacks import Callback
from lightcf.training.checkpoint import Checkpoints


@dataclass(frozen=True)
class Runtime:
    """Everything about a fit that is not a setting.

    Attributes:
        seed: Decides every random draw.
        device: Where training happens.
        callbacks: Are told of each run's progress.
        progress: Whether to show a progress bar.
        checkpoints: Where unfinished work goes, if anywhere.
        resume: Whether to carry on from there.
        deadline: A search ends early once the monotonic clock passes this.
        part_of: The name of the model that this one will be a member of.
        draft: Leave out the tables for fold-in and explanations, since the model will be fitted again.
    """

    seed: int = 0
    device: torch.device = torch.device("cpu")  # noqa: RUF009
    callbacks: Sequence[Callback] = ()
    progress: bool = False
    checkpoints: Checkpoints | None = None
    resume: bool = False
    deadline: float = math.inf
    part_of: str | None = None
    draft: bool = False


class WarmStart(NamedTuple):
    """An earlier fit of the same model, on other `data`, to go on from for so many `epochs`."""

    data: Interactions
    record: FitRecord
    epochs: int
    scorer: Scorer
