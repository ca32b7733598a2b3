"""From a plan to its cells, each a model under a sampler, and to the schedule that they share."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from lightcf.errors import LightcfError
from lightcf.models import ClosedForm, Contrastive, Method, Model
from lightcf.settings import unknown
from lightcf.study.plan import Plan
from lightcf.study.sampling import Diagnosis, Samplers
from lightcf.study.split import Split
from lightcf.training.settings import USUAL, Training, all_settings, resolve

NO_SAMPLER = "none"
USUAL_EPOCHS, USUAL_MAX_EPOCHS = 20, 200
# The schedule replaces these.
STUDY_WIDE = {"epochs", "max_epochs", "patience", "min_gain", "refit", "validation", "validation_users"}


@dataclass(frozen=True)
class Cell:
    label: str
    method: Method
    training: Training
    fixed: frozenset[str]  # settings that were asked for, and so are not tuned
    diagnosis: Diagnosis | None = None  # None for a method that needs no training
    ablates: str | None = None

    @property
    def sampler(self) -> str:
        return self.training.sampler if self.diagnosis else NO_SAMPLER

    @property
    def settings(self) -> dict[str, Any]:
        if isinstance(self.method, Model):
            return all_settings(self.method, self.training, STUDY_WIDE)
        return self.method.model_dump(mode="json") | dict.fromkeys(self.open_choices)

    @property
    def open_choices(self) -> list[str]:
        """The settings that each run chooses for itself, on validation data."""
        return list(self.method.open_choices()) if isinstance(self.method, ClosedForm) else []

    def changed(self, changes: dict[str, Any]) -> Self:
        method, training = resolve(type(self.method), None, self.settings | changes)
        return replace(self, method=method, training=training)


class Schedule(NamedTuple):
    epochs: int
    updates: int
    max_epochs: int
    patience: int
    every: int

    @classmethod
    def of(cls, plan: Plan, cells: list[Cell]) -> Schedule:
        """Unless asked otherwise, the equal-updates reading is the latest that costs no run a further step."""
        epochs = plan.epochs or min(filter(None, (cell.training.epochs for cell in cells)), default=USUAL_EPOCHS)
        longest = plan.max_epochs or plan.epochs or max(epochs, USUAL_MAX_EPOCHS)
        if plan.epochs and longest < epochs:
            raise LightcfError(f"max_epochs={longest} is less than epochs={epochs}. Raise it, or lower epochs.")
        epochs = min(epochs, longest)
        fewest = min((cell.diagnosis.updates_per_epoch for cell in cells if cell.diagnosis), default=0)
        return cls(epochs, plan.updates or epochs * fewest, longest, plan.patience, plan.every)

    def span(self, cell: Cell) -> tuple[int, int]:
        """The fewest and the most epochs that a run of a trained cell takes."""
        assert cell.diagnosis is not None
        fewest = max(self.epochs, -(-self.updates // cell.diagnosis.updates_per_epoch))
        return fewest, max(fewest, self.max_epochs)


def cells_of(plan: Plan, split: Split) -> list[Cell]:
    samplers, cells = Samplers(split), []
    for cell in _models(plan):
        cell.method.check(split.train)  # now, and not after the other models' runs
        if not isinstance(cell.method, Model):
            cells.append(_reopened(cell) if plan.trials else cell)
            continue
        for name in dict.fromkeys(plan.samplers or [cell.training.sampler]):
            training = cell.training.model_copy(update={"sampler": name})
            training = samplers.matched(training) if plan.match_pairs else training
            method = cell.method.adapted(len(split.train))
            cells.append(replace(cell, method=method, training=training, diagnosis=samplers.diagnose(training)))
    return cells


def _reopened(cell: Cell) -> Cell:
    """Where trained models are tuned, a training-free one is not held to its preset either."""
    left_open = getattr(cell.method, "choices", {}).keys() - cell.fixed
    return replace(cell, method=type(cell.method)(**cell.method.model_dump(exclude_unset=True, exclude=left_open)))


def _models(plan: Plan) -> Iterator[Cell]:
    """The models that were asked for, their ablations, and the baselines that are not among them."""
    named = {label: _resolved(label, spec, plan) for label, spec in plan.models.items()}
    cells = [cell for cell, _ in named.values()]
    present = {cell.method.name for cell in cells} | named.keys()
    # MF takes no preset and no other model's shape: a baseline should be as strong as it can be.
    shared = {name: plan.settings[name] for name in plan.settings.keys() & {"dim", *Training.model_fields} - STUDY_WIDE}
    baselines = {
        name: settings
        for name, settings in (("mf", shared), ("popularity", {}))
        if plan.baselines and name not in present
    }
    for name in set(plan.settings).difference(*baselines.values(), *(used for _, used in named.values())):
        raise unknown("setting", name, sorted({key for cell in cells for key in _setting_names(cell.method)}))
    for cell in cells:
        yield cell
        label = f"{cell.label} (no contrast)"
        if plan.ablations and isinstance(cell.method, Contrastive) and cell.method.contrast and label not in named:
            method = cell.method.model_copy(update={"contrast": 0.0})
            yield Cell(label, method, cell.training, cell.fixed | {"contrast"}, ablates=cell.label)
    for name, settings in baselines.items():
        # With fewer updates an epoch than most models, MF would bring the equal-updates reading forward for all.
        usual = {"steps_per_epoch": USUAL.steps_per_epoch} if name == "mf" else {}
        yield Cell(name, *resolve(name, None, usual | settings), frozenset(settings))


def _resolved(label: str, spec: dict[str, Any], plan: Plan) -> tuple[Cell, set[str]]:
    """A model's cell, and which of the plan's settings it took. The more specific setting wins."""
    own = dict(spec)
    model = own.pop("model", label)
    plain = resolve(model, None, {})[0]
    preset = own.pop("preset", plan.preset if isinstance(plain, Model) or plain.presets else None)
    arguments = model.model_fields_set if isinstance(model, Method) else set()
    shared = {name: value for name, value in plan.settings.items() if name in _setting_names(plain)}
    scoped = {name: name.rpartition(".")[2] for name in plan.settings if _key(name.rpartition(".")[0]) == _key(label)}
    changes = {name: value for name, value in shared.items() if name not in arguments} | own
    changes |= {setting: plan.settings[name] for name, setting in scoped.items()}
    for name in changes.keys() & STUDY_WIDE - type(plain).model_fields.keys():
        raise LightcfError(f"{name} is no model's setting in a study. Use the study's epochs, max_epochs and patience.")
    return Cell(label, *resolve(model, preset or None, changes), frozenset({*changes, *arguments})), {*shared, *scoped}


def _setting_names(method: Method) -> list[str]:
    return [*type(method).model_fields, *(Training.model_fields if isinstance(method, Model) else ())]


def _key(label: str) -> str:
    """A label as `--set` spells it."""
    return label.lower().replace("-", "_")
