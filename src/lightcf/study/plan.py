"""What a study is asked to do, from keywords or a TOML file."""

import glob
import tomllib
from os import PathLike
from pathlib import Path
from typing import Any, Self, get_type_hints

from pydantic import Field, TypeAdapter, ValidationError, field_validator

from lightcf.data.options import ReadOptions
from lightcf.errors import LightcfError
from lightcf.models import Method
from lightcf.samplers import SAMPLERS, Sampler
from lightcf.training.config import split_part
from lightcf.util.registry import unknown
from lightcf.util.settings import MOST_COUNT, MOST_EPOCHS, Settings

SCORED_USERS = 8192


class Plan(Settings):
    """The options of a study, which are also the keys of a study file."""

    models: dict[str, dict[str, Any]] = Field(min_length=1, description="By label: `model`, `preset` and settings.")
    samplers: list[Any] = Field([], description="Each model runs under each; none for its own.")
    seeds: int = Field(3, ge=1, le=10_000, description="Runs of each cell, with seeds from 0.")
    preset: str | None = Field(None, description="The preset of every model, apart from popularity and auto.")
    settings: dict[str, Any] = Field({}, description="For every model that has them; `label.name` for one model.")
    epochs: int | None = Field(
        None, ge=1, le=MOST_EPOCHS, description="How long to train, and when equal epochs are read."
    )
    updates: int | None = Field(None, ge=1, le=MOST_COUNT, description="The update of the equal-updates reading.")
    max_epochs: int | None = Field(None, ge=1, le=MOST_EPOCHS, description="Search for the best epoch, up to this one.")
    patience: int | None = Field(None, ge=1, le=MOST_EPOCHS, description="Of each search; none for the model's own.")
    every: int = Field(1, ge=1, le=MOST_EPOCHS, description="Epochs between scorings.")
    scored_users: int | None = Field(None, ge=1, le=MOST_COUNT, description="The most users behind a curve's point.")
    metric: Any = Field("ndcg", description="What epochs, settings and winners are chosen by, at 20.")
    shared_validation: bool = Field(False, description="Keep one validation set out of every run's training.")
    trials: int = Field(0, ge=0, le=100_000, description="Tuning trials for each cell.")
    baselines: bool = Field(True, description="Add popularity and MF.")
    ablations: bool = Field(True, description="Add each contrastive model with its contrast off.")
    match_pairs: bool = Field(True, description="Size user batches to the other samplers' pairs per step.")
    level: float = Field(
        0.05, gt=0, lt=1, description="The tolerated chance of any false finding in a family of tests."
    )
    split_seed: int = Field(0, ge=0, description="Seeds the splits and the samples of scored users.")
    data: str | list[str] | None = Field(None, description="A study file's data, relative to the file.")
    read: dict[str, Any] = Field({}, description="Options for reading the data.")

    @property
    def data_name(self) -> str | None:
        """The data's file names, without their folders."""
        sources = [self.data] if isinstance(self.data, str) else self.data or []
        return ", ".join(Path(source).name for source in sources) or None

    @field_validator("models", mode="before")
    @classmethod
    def _labelled(cls, models: Any) -> Any:
        """Take one model, a list of them or a mapping from labels. A model is a name, a class or an object."""
        if not isinstance(models, dict):
            listed = models if isinstance(models, list | tuple) else [models]
            if any(isinstance(model, dict) for model in listed):
                raise ValueError("models with settings need labels, as in a [models] table")
            models = {getattr(model, "name", str(model)): model for model in listed}
            if len(models) < len(listed):
                raise ValueError("two models have one name; label them in a mapping or a study file")
        entries = {label: spec if isinstance(spec, dict) else {"model": spec} for label, spec in models.items()}
        for model in (entry.get("model", "") for entry in entries.values()):
            if not isinstance(model, str | Method) and not (isinstance(model, type) and issubclass(model, Method)):
                raise ValueError(f"{model!r} is not a model or a model's name")
        if not all(isinstance(entry.get("preset") or "", str) for entry in entries.values()):
            raise ValueError("a preset is a name, such as 'paper'")
        return entries

    @field_validator("samplers")
    @classmethod
    def _distinct(cls, samplers: list[Any]) -> list[Any]:
        named = {split_part(sampler, SAMPLERS, Sampler)[0].name: sampler for sampler in samplers}
        if any(not isinstance(each, str) and each not in named.values() for each in samplers):
            raise ValueError("two samplers have one name")
        return list(named.values())

    @property
    def sampler_names(self) -> list[str]:
        return [split_part(sampler, SAMPLERS, Sampler)[0].name for sampler in self.samplers]

    @classmethod
    def of(cls, file: str | PathLike[str] | None, **given: Any) -> Self:
        """The study file's plan, overridden by the keywords that are not None."""
        filed = {} if file is None else _read_file(Path(file))
        values = filed | {name: value for name, value in given.items() if value is not None}
        if not values.get("models"):
            raise LightcfError("Name the models to compare, such as --models lightgcn,lightgcl, or give a study file.")
        plan = cls(**values)
        if not filed:
            return plan
        original = cls(**values | filed)
        return plan.model_copy(
            update={
                "models": {label: original.models.get(label, {}) | spec for label, spec in _bare(plan.models).items()},
                "settings": original.settings | plan.settings,
                "read": original.read | plan.read,
            }
        )


def _bare(models: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """A name alone picks the study file's model of that label, with its settings."""
    return {label: {} if spec == {"model": label} else spec for label, spec in models.items()}


def _reading_option(name: str, value: Any) -> Any:
    known = get_type_hints(ReadOptions)
    if name not in known:
        raise unknown("reading option", name, list(known))
    try:
        return TypeAdapter(known[name]).validate_python(value)
    except ValidationError as error:
        raise LightcfError(f"Reading option {name}={value!r}: {error.errors()[0]['msg']}.") from None


def _read_file(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise LightcfError(f"Cannot read the study file {path}: {error}. Check its path and its TOML.") from None
    if isinstance(values.get("read"), dict):
        values["read"] = {name: _reading_option(name, value) for name, value in values["read"].items()}
    if isinstance(data := values.get("data"), list):
        values["data"] = [_beside(path, source) for source in data]
    elif data is not None:
        values["data"] = _beside(path, data)
    return values


def _beside(file: Path, source: Any) -> Any:
    """A path or a glob as seen from the study file, if anything is there."""
    if not isinstance(source, str):
        return source
    path = file.parent / source
    return str(path) if path.exists() or glob.glob(str(path), recursive=True) else source  # noqa: PTH207
