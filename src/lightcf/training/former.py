"""Recognising checkpoints and study runs from version 0.1, whose names follow from its settings."""

from typing import Any

from lightcf.models import MF, LightGCN, Method, Model
from lightcf.training.settings import USUAL, Training

# The trainer's settings that came later. At its own defaults they change nothing.
ADDED = {name: getattr(USUAL, name) for name in ("adam_beta1", "adam_beta2", "sharpening", "refit", "min_gain")}
LIGHTGCN = {"dim": 128, "layers": 2, "negatives": 256}


def without_added(settings: dict[str, Any], method: Method) -> dict[str, Any]:
    own = type(method).model_fields
    return {name: value for name, value in settings.items() if name in own or (name, value) not in ADDED.items()}


def under_former_defaults(model: Model, training: Training, pairs: int) -> tuple[Model, Training]:
    """What the same command would have meant. Only the defaults that come from LightGCN or MF have changed."""
    if isinstance(model, LightGCN):
        inherited = {name for name in LIGHTGCN if getattr(model, name) == LightGCN.model_fields[name].default}
        model = model.model_copy(update={name: LIGHTGCN[name] for name in inherited - model.model_fields_set})
        if model.training in (LightGCN.training, MF.training):
            training = training.model_copy(update=USUAL.model_dump(exclude=training.model_fields_set))
    return model.adapted(pairs), training
