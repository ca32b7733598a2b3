"""The record of a fit, which `inspect`, `update`, studies and the model file share."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, NotRequired, Self, TypedDict


class EpochRecord(TypedDict):
    """One epoch of training. `loss` has the mean of each term and their `total`."""

    phase: Literal["search", "final"]
    epoch: int
    steps: int
    loss: dict[str, float]
    gradient_norm: float
    largest_gradient_norm: float
    validation: NotRequired[dict[str, float]]


@dataclass
class FitRecord:
    """What a fit did.

    Attributes:
        model: The model's name.
        seed: The seed.
        settings: Every setting that had an effect, as keywords for `fit`.
        epochs: How long the delivered model was trained.
        steps: The same in updates.
        history: Every epoch, of the search for the best one too.
        warnings: Signs that the fit went wrong.
        validation: The scores on held-out pairs, if there were any.
        popularity: Those of popularity, on the same pairs.
        scaling: The `length_power`, `popularity_power` and `sharpening` of the delivered vectors.
        updates: How often the model was updated.
        first_epochs: For an updated model, the epochs of the first fit.
        members: For a model made of others, their records.
        label: A member's name among them.
        reason: Why these members were chosen.
        tried: The validation scores of each candidate.
        skipped: The candidates that were left out, and why.
        content: With a catalogue, the columns that were found to tell which items are taken together.
    """

    model: str
    seed: int = 0
    settings: dict[str, Any] = field(default_factory=dict)
    epochs: int = 0
    steps: int = 0
    history: list[EpochRecord] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    validation: dict[str, float] | None = None
    popularity: dict[str, float] | None = None
    scaling: dict[str, float] | None = None
    updates: int | None = None
    first_epochs: int | None = None
    members: list[FitRecord] | None = None
    label: str | None = None
    reason: str | None = None
    tried: dict[str, dict[str, float]] | None = None
    skipped: dict[str, str] | None = None
    content: list[str] | None = None

    def settled(self) -> dict[str, Any]:
        """Return `settings`, with the chosen `scaling` in place of those that were left open."""
        return self.settings | {
            name: value for name, value in (self.scaling or {}).items() if self.settings.get(name) is None
        }

    def as_dict(self) -> dict[str, Any]:
        """Return the record ready for JSON. Apart from `validation`, a field that is None is left out."""
        values = {name: value for name, value in vars(self).items() if value is not None or name == "validation"}
        return values if self.members is None else values | {"members": [each.as_dict() for each in self.members]}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        """Return the record that `as_dict` described."""
        known = {each.name: values[each.name] for each in fields(cls) if each.name in values}
        if "members" in known:
            known["members"] = [cls.from_dict(member) for member in known["members"]]
        return cls(**known)
