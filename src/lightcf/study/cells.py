"""From a plan to its cells, each a model under a sampler."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

from lightcf.errors import LightcfError
from lightcf.models import MODELS, Contrastive, Method
from lightcf.study.plan import Plan
from lightcf.study.sampling import Diagnosis, Samplers
from lightcf.study.split import Split
from lightcf.training.config import Config, TrainingConfig, configure, split_part
from lightcf.util.registry import unknown
from lightcf.util.settings import Part

NO_SAMPLER = "none"
SCHEDULED = {"epochs", "max_epochs", "patience", "validation_every"}  # the study's own options set these


@dataclass(frozen=True)
class Cell:
    """One model under one sampler. `fixed` names the settings that were asked for, and so are not tuned."""

    label: str
    config: Config
    fixed: frozenset[str]
    diagnosis: Diagnosis | None = None  # None for a model that needs no training
    ablates: str | None = None
    is_baseline: bool = False
    is_matched: bool = False  # whether its users a step follow from its batch size

    @property
    def sampler(self) -> str:
        return self.settings.get("sampler", NO_SAMPLER) if self.diagnosis else NO_SAMPLER

    @property
    def settings(self) -> dict[str, Any]:
        """With None for those that each run chooses."""
        return self.config.settings() | dict.fromkeys(self.open_choices)

    @property
    def open_choices(self) -> list[str]:
        """The settings that each run chooses for itself, on validation data."""
        return list(self.config.model.open_choices())

    def changed(self, changes: dict[str, Any]) -> Self:
        return replace(self, config=self.config.changed(changes))


def cells_of(plan: Plan, split: Split, adjust: Callable[[Cell], Cell]) -> list[Cell]:
    """The models that were asked for, their ablations, and the baselines that are not among them.

    Each passes through `adjust` before its sampler is measured.
    """
    asked = {label: list(_asked(label, spec, plan)) for label, spec in plan.models.items()}
    present = {*asked, *(cells[0].config.model.name for cells in asked.values())}
    cells: list[Cell] = []
    for label, own in asked.items():
        model, ablated = own[0].config.model, f"{label} (no contrast)"
        cells += own
        if plan.ablations and isinstance(model, Contrastive) and model.contrast and ablated not in asked:
            cells += (
                Cell(ablated, cell.config.changed({"contrast": 0.0}), cell.fixed | {"contrast"}, ablates=label)
                for cell in own
            )
    for name in ("mf", "popularity"):
        cells += _baseline(name, plan) if plan.baselines and name not in present else ()
    _check_used({name for name in plan.settings if not _scope(name, plan)}, cells)
    samplers = Samplers(split)
    return [_prepared(adjust(cell), plan, split, samplers) for cell in cells]


def _asked(label: str, spec: dict[str, Any], plan: Plan) -> Iterator[Cell]:
    """A model's cells. The more specific setting wins."""
    own = dict(spec)
    kind, arguments = split_part(own.pop("model", label), MODELS, Method)
    preset = own.pop("preset", plan.preset if kind.is_trained or kind.presets else None)
    own = (
        arguments
        | own
        | {name.rpartition(".")[2]: value for name, value in plan.settings.items() if _scope(name, plan) == label}
    )
    cells = list(_under_each_sampler(label, kind, preset or None, plan.settings | own, plan))
    _check_used(set(own), cells)
    yield from cells


def _baseline(name: str, plan: Plan) -> list[Cell]:
    """It takes no preset, and no other model's shape or loss: a baseline should be as strong as it can be."""
    usual = configure(name)
    own = {
        *type(usual.model).model_fields,
        *(type(usual.loss).model_fields if isinstance(usual, TrainingConfig) else ()),
    }
    shared = {key: value for key, value in plan.settings.items() if key == "dim" or key not in {*own, "loss"}}
    cells = _under_each_sampler(name, type(usual.model), None, shared, plan)
    return [replace(cell, is_baseline=True) for cell in cells]


def _under_each_sampler(
    label: str, kind: type[Method], preset: str | None, settings: dict[str, Any], plan: Plan
) -> Iterator[Cell]:
    for name in (settings.keys() & SCHEDULED) - kind.model_fields.keys():
        raise LightcfError(
            f"{name} is no model's setting in a study. Use the study's epochs, max_epochs, patience and every."
        )
    for sampler in plan.samplers if plan.samplers and kind.is_trained else [None]:
        choices = {"metric": plan.metric} | ({} if sampler is None else {"sampler": sampler})
        config = configure(kind, preset, defaults=settings | choices)
        arguments = _arguments(settings | choices, config)
        yield Cell(label, config, frozenset((settings.keys() | arguments) & _names(config)))


def _arguments(settings: dict[str, Any], config: Config) -> set[str]:
    """The settings that were given to a loss or a sampler that came as an object."""
    parts: dict[type, Part] = {type(part): part for part in settings.values() if isinstance(part, Part)}
    return {key for key, part, name in config.fields() if type(part) in parts and name in parts[type(part)].given()}


def _prepared(cell: Cell, plan: Plan, split: Split, samplers: Samplers) -> Cell:
    config = cell.config
    config.model.check(split.train)  # now, and not after the other models' runs
    if isinstance(config, TrainingConfig):
        sampler = samplers.matched(config.sampler) if plan.match_pairs else config.sampler
        cell = replace(cell, diagnosis=samplers.diagnose(sampler), is_matched=sampler is not config.sampler)
        return replace(cell, config=replace(config, sampler=sampler).adapted(len(split.train)))
    if not plan.trials:
        return cell
    # Where trained models are tuned, a training-free one is not held to its preset either.
    kind, left_open = type(config.model), getattr(config.model, "choices", {}).keys() - cell.fixed
    model = kind(**{name: value for name, value in config.model.given().items() if name not in left_open})
    return replace(cell, config=replace(config, model=model))


def _names(config: Config) -> set[str]:
    return {key for key, _, _ in config.fields()} | config.choices().keys() - {"metric"}


def _check_used(names: set[str], cells: list[Cell]) -> None:
    """Refuse a setting that none of these cells took."""
    for name in sorted(names.difference(*(cell.fixed for cell in cells))):
        raise unknown("setting", name, sorted(set().union(*(_names(cell.config) for cell in cells))))


def _scope(name: str, plan: Plan) -> str | None:
    """The label of the model that a setting such as `lightgcn.lr` is for."""
    wanted = _key(name.rpartition(".")[0])
    return next((label for label in plan.models if _key(label) == wanted), None)


def _key(label: str) -> str:
    """A label as `--set` spells it."""
    return label.lower().replace("-", "_")
