"""From a model, a preset and keywords to everything that decides a fit's result."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from lightcf.data.options import ReadOptions, hint
from lightcf.errors import LightcfError
from lightcf.evaluation.holdout import NamedMetric
from lightcf.evaluation.metrics import METRICS, named_metric
from lightcf.losses import LOSSES, Loss
from lightcf.models import MODELS, Method, Model
from lightcf.samplers import SAMPLERS, Sampler
from lightcf.training.settings import Training
from lightcf.util.registry import Registry, unknown
from lightcf.util.settings import Part, Settings

# What a checkpoint or a study's run of format version 1 means where it names no value.
UNNAMED_IN_VERSION_1: dict[str, Any] = {
    "adam_beta1": 0.9,
    "adam_beta2": 0.999,
    "sharpening": 0,
    "refit": None,
    "min_gain": 0,
    "validation_every": 1,
    "metric": "ndcg",
}


@dataclass(frozen=True)
class Config:
    """A method, and the metric by which it makes its choices. The settings of all parts share one namespace."""

    model: Method
    metric: NamedMetric

    def settings(self) -> dict[str, Any]:
        """Return the settings that have an effect, ready for JSON and as keywords for `fit`."""
        values = {
            key: part.model_dump(mode="json")[name] for key, part, name in self.fields() if name not in part.unused()
        }
        return values | {role: name for role, (name, _) in self.choices().items()}

    def keywords(self) -> dict[str, Any]:
        """Return `settings`, with the loss, the sampler or the metric itself where its name would not find it."""
        parts = {role: choice for role, (_, choice) in self.choices().items()} | {"metric": self.metric[1]}
        registries: dict[str, Registry[Any]] = {"loss": LOSSES, "sampler": SAMPLERS, "metric": METRICS}
        settings = self.settings()
        return settings | {
            role: part for role, part in parts.items() if not registries[role].finds(settings[role], part)
        }

    def changed(self, changes: Mapping[str, Any]) -> Config:
        """Return this configuration with some settings changed."""
        kept = {key: getattr(part, name) for key, part, name in self.fields() if name in part.model_fields_set}
        kept |= {role: choice for role, (_, choice) in self.choices().items()}
        return configure(type(self.model), None, changes, kept)

    def ignored(self) -> dict[str, str]:
        """Return the settings that are not at their defaults and yet have no effect, each with a message."""
        return {
            key: f"{key} has no effect {part.unused()[name]}. Leave it out."
            for key, part, name in self.fields()
            if name in part.unused() and getattr(part, name) != type(part).model_fields[name].default
        }

    def fields(self) -> Iterator[tuple[str, Settings, str]]:
        """Yield each setting's keyword, the part that has it, and its name there."""
        for name in type(self.model).model_fields:
            yield name, self.model, name

    def choices(self) -> dict[str, tuple[str, Any]]:
        """Return, for the metric and any loss and sampler, its name and what stands for it as a keyword."""
        return {"metric": (self.metric[0], self.metric)}


@dataclass(frozen=True)
class TrainingConfig(Config):
    """The parts of a trained model's fit."""

    model: Model
    loss: Loss
    sampler: Sampler
    training: Training

    def adapted(self, pairs: int) -> Self:
        """Return it with the settings that depend on the number of training pairs filled in."""
        return replace(self, model=self.model.adapted(pairs), loss=self.loss.adapted(pairs))

    def fields(self) -> Iterator[tuple[str, Settings, str]]:
        owners: dict[str, tuple[Settings, str]] = {}
        for part in (self.model, self.loss, self.sampler, self.training):  # a name that two have is the first one's
            keywords = self.model.loss_keywords if part is self.loss else {}
            for name in type(part).model_fields:
                owners.setdefault(keywords.get(name, name), (part, name))
        yield from ((key, *owner) for key, owner in owners.items())

    def choices(self) -> dict[str, tuple[str, Any]]:
        parts = {"loss": self.loss, "sampler": self.sampler}
        return {role: (part.name, type(part)) for role, part in parts.items()} | super().choices()


def configure(
    model: str | Method | type[Method],
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    defaults: Mapping[str, Any] | None = None,
) -> Config:
    """Settle every setting.

    The last wins: the model's defaults, the preset, `defaults`, objects' arguments, and `settings`. The first three
    apply where they fit. One of the others that would have no effect is refused.
    """
    kind, explicit = split_part(model, MODELS, Method)
    if preset is not None and preset not in kind.presets:
        raise unknown(f"{kind.name} preset", preset, list(kind.presets))
    explicit |= settings or {}
    values = kind.defaults() | (kind.presets[preset] if preset else {}) | dict(defaults or {}) | explicit
    metric = named_metric(values.get("metric") or "ndcg")
    config = (
        _training_config(kind, values, explicit, metric)
        if issubclass(kind, Model)
        else Config(_made(kind, values), metric)
    )
    _check_used(config, explicit)
    return config


def given(**keywords: Any) -> dict[str, Any]:
    """Those of the keywords that are not None."""
    return {name: value for name, value in keywords.items() if value is not None}


def split_part[Kind: Part](part: Any, registry: Registry[type[Kind]], base: type) -> tuple[type[Kind], dict[str, Any]]:
    """The class of a part that is given as a name, a class or an object, and the object's own arguments."""
    kind: Any = registry.find(part) if isinstance(part, str) else part if isinstance(part, type) else type(part)
    if not (isinstance(kind, type) and issubclass(kind, base)):
        example = next(iter(registry.built_in.values()))
        raise LightcfError(
            f"A {registry.kind} is a name such as {example.name!r}, or a class or object such as "
            f"{example.__name__}, not {part!r}."
        )
    found: Any = kind
    if missing := sorted(found.__abstractmethods__):
        raise LightcfError(f"The {registry.kind} {found.__name__} is not complete. Write its {' and '.join(missing)}.")
    registry.check_name(found.name, found)
    return found, part.given() if isinstance(part, Part) else {}


def _training_config(
    kind: type[Model], values: dict[str, Any], explicit: dict[str, Any], metric: NamedMetric
) -> Config:
    model = _made(kind, values)
    shared = values | {name: getattr(model, name) for name in kind.model_fields}  # a model may declare a loss's setting
    loss_kind, loss_given = split_part(shared.get("loss") or "softmax", LOSSES, Loss)
    keys = {name: kind.loss_keywords.get(name, name) for name in loss_kind.model_fields}
    loss_values = {name: shared[key] for name, key in keys.items() if key in shared}
    loss = loss_kind(**loss_values | {name: value for name, value in loss_given.items() if keys[name] not in explicit})
    rest = {name: value for name, value in values.items() if name not in (*kind.model_fields, *keys.values())}
    sampler_kind, sampler_given = split_part(shared.get("sampler") or "interaction", SAMPLERS, Sampler)
    sampler = _made(sampler_kind, rest | sampler_given | {name: rest[name] for name in explicit.keys() & rest.keys()})
    training = _made(Training, {name: value for name, value in rest.items() if name not in sampler_kind.model_fields})
    return TrainingConfig(model, metric, loss, sampler, training)


def _made[Kind: Settings](kind: type[Kind], values: dict[str, Any]) -> Kind:
    return kind(**{name: values[name] for name in kind.model_fields if name in values})


def _check_used(config: Config, explicit: dict[str, Any]) -> None:
    known, ignored = {key for key, _, _ in config.fields()} | config.choices().keys(), config.ignored()
    for key in sorted(explicit):
        if key not in known:
            raise _misplaced(key, config, sorted(known))
        if key in ignored:
            raise LightcfError(ignored[key])


def _misplaced(name: str, config: Config, known: list[str]) -> LightcfError:
    if name in ReadOptions.__dataclass_fields__:
        return LightcfError(f"{name!r} is an option for reading: {hint(name)}, where Python passes it to lightcf.read.")
    registries: dict[str, Registry[Any]] = {"loss": LOSSES, "sampler": SAMPLERS}
    for role, registry in registries.items():
        owners = [each for each, kind in registry.built_in.items() if name in kind.model_fields]
        if owners and (part := getattr(config, role, None)):
            return LightcfError(
                f"{name} is a setting of the {role} {' or '.join(owners)}, and not of {part.name}. Leave it out."
            )
        if owners or name in (role, *Training.model_fields):
            remedy = "Limit its time with budget" if "budget" in known else "Leave it out"
            return LightcfError(f"{name} is a setting of trained models, and not of {config.model.name}. {remedy}.")
    return unknown(f"{config.model.name} setting", name, known)
