"""The trainer's settings, and how presets and keywords combine with a model's."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field

from lightcf.data.options import ReadOptions, hint
from lightcf.errors import LightcfError
from lightcf.models import Auto, Method, Model, find_model
from lightcf.settings import MOST_COUNT, MOST_EPOCHS, MOST_FACTOR, Settings, unknown

SamplerName = Literal["interaction", "user-uniform", "user-balanced", "user-batch", "user-batch-replace"]


class Training(Settings):
    sampler: SamplerName = Field("interaction", description="How pairs are drawn.")
    batch_size: int | None = Field(
        None, ge=1, le=MOST_COUNT, description="Pairs a step; none to follow `steps_per_epoch`."
    )
    steps_per_epoch: int = Field(16, ge=1, le=MOST_COUNT, description="Makes a batch this share of the pairs.")
    batch_users: int = Field(256, ge=1, le=MOST_COUNT, description="User-batch samplers: users a step.")
    per_user: int = Field(40, ge=1, le=MOST_COUNT, description="User-batch samplers: the most pairs from one user.")
    epoch_users: int | None = Field(
        None, ge=1, le=MOST_COUNT, description="User-batch samplers: the most users an epoch."
    )
    lr: float = Field(0.04, gt=0, le=1e30, description="Adam's learning rate.")
    lr_decay: float = Field(1, gt=0, le=1, description="Multiplies the rate every `lr_decay_steps` updates.")
    lr_decay_steps: int = Field(100, ge=1, le=MOST_COUNT, description="Updates between decays.")
    lr_decays: int | None = Field(None, ge=0, le=MOST_COUNT, description="The most decays; none for no limit.")
    adam_beta1: float = Field(0.9, ge=0, lt=1, description="Adam's β₁.")
    adam_beta2: float = Field(0.999, ge=0, lt=1, description="Adam's β₂.")
    weight_decay: float = Field(
        0, ge=0, le=MOST_FACTOR, description="Adds this multiple of each weight to its gradient."
    )
    average: float = Field(0.97, ge=0, lt=1, description="Decay of the delivered moving average; 0 for none.")
    length_power: float | None = Field(None, ge=-1, le=2, description="Power of an item's length in its scores.")
    popularity_power: float | None = Field(None, ge=-1, le=2, description="Power of an item's degree in its scores.")
    sharpening: float | None = Field(
        0, ge=-1, le=1, description="Share of one more layer taken off the users' vectors."
    )
    epochs: int | None = Field(
        None, ge=1, le=MOST_EPOCHS, description="Train exactly this long; none to stop on validation data."
    )
    max_epochs: int = Field(200, ge=1, le=MOST_COUNT, description="The longest search for the best epoch.")
    patience: int = Field(
        8, ge=1, le=MOST_COUNT, description="Epochs without a better validation score that end the search."
    )
    min_gain: float = Field(
        0, ge=0, le=MOST_FACTOR, description="A validation score better by less than this share earns no patience."
    )
    refit: float | None = Field(
        None, gt=0, le=100, description="Share of the best epoch count to go on for; none to start afresh."
    )
    validation: float = Field(0.1, gt=0, le=0.5, description="Share of the pairs held out for the search.")
    validation_users: int | None = Field(
        8192, ge=1, le=MOST_COUNT, description="The most users scored each epoch; none to go by their cost."
    )

    def rate(self, step: int) -> float:
        decays = step // self.lr_decay_steps
        return self.lr * self.lr_decay ** (decays if self.lr_decays is None else min(decays, self.lr_decays))


USUAL = Training.model_construct()


def all_settings(model: Model, training: Training, omitted: Iterable[str] = ()) -> dict[str, Any]:
    """Keywords from which `resolve` makes these two again. A name that both have is the model's."""
    return model.model_dump(mode="json") | training.model_dump(exclude={*type(model).model_fields, *omitted})


def resolve(model: str | Method | type[Method], preset: str | None, changes: dict[str, Any]) -> tuple[Method, Training]:
    """Defaults give way to the preset, that to a model object's own arguments, and those to `changes`."""
    if not isinstance(model, str | Method) and not (isinstance(model, type) and issubclass(model, Method)):
        raise LightcfError(f"The model must be a name, or a class or object such as lightcf.LightGCN, not {model!r}.")
    given = model.model_dump(exclude_unset=True) if isinstance(model, Method) else {}
    kind = find_model(model) if isinstance(model, str) else type(model) if isinstance(model, Method) else model
    if preset is not None and preset not in kind.presets:
        raise unknown(f"{kind.name} preset", preset, list(kind.presets))
    values = (kind.presets[preset] if preset else {}) | given | changes
    trained = issubclass(kind, Model)
    known = [*kind.model_fields, *(Training.model_fields if trained else ())]
    for name in values.keys() - known:
        if name in ReadOptions.__dataclass_fields__:
            raise LightcfError(
                f"{name!r} is an option for reading: {hint(name)}, where Python passes it to lightcf.read."
            )
        if name in Training.model_fields:
            remedy = "Limit its time with budget" if kind is Auto else "Leave it out"
            raise LightcfError(f"{name} is a setting of trained models, and not of {kind.name}. {remedy}.")
        raise unknown(f"{kind.name} setting", name, sorted(known))
    own = {name: values.pop(name) for name in kind.model_fields if name in values}
    training = Training(**getattr(kind, "training", {}) | values)
    return kind(**own), Training.model_construct(set(values), **training.model_dump())  # marks only `values` as set
