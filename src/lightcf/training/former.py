"""Recognising checkpoints and study runs from version 0.1, whose names follow from its settings."""

from typing import Any

from lightcf.models import LightGCN, Model
from lightcf.models.lightgcn import PLAIN, PLAIN_SEARCH
from lightcf.training.settings import Training

# Settings that came later, at the values under which they change nothing.
ADDED = {"momentum": 0.9, "second_momentum": 0.999, "sharpening": 0, "refit": None, "tolerance": 0}
LIGHTGCN = PLAIN | PLAIN_SEARCH | {"dim": 128, "lr": 0.04, "average": 0.97}


def without_added(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if (name, value) not in ADDED.items()}


def under_former_defaults(model: Model, training: Training, pairs: int) -> tuple[Model, Training]:
    """What the same command would have meant."""
    if not isinstance(model, LightGCN):
        return model.adapted(pairs), training
    former = LIGHTGCN | {"layers": 2 if model.layers else 0}

    def reverted(settings: Any) -> Any:
        left_open = type(settings).model_fields.keys() - settings.model_fields_set
        return settings.model_copy(update={name: former[name] for name in left_open & former.keys()})

    return reverted(model).adapted(pairs), reverted(training)
