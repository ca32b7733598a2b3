"""What all models have in common, and the models that need no training."""

import tomllib
from abc import abstractmethod
from collections.abc import Callable
from importlib.resources import files
from typing import Any, ClassVar, Self

from lightcf.data import Interactions
from lightcf.scorers import Scorer
from lightcf.util.settings import Part
from lightcf.util.shortcuts import drop_stale_shortcuts

type Presets = dict[str, dict[str, Any]]


def read_presets(name: str) -> Presets:
    """A built-in model's presets, from its file of plain values. There "none" stands for None."""
    tables = tomllib.loads((files("lightcf.models") / "presets" / f"{name}.toml").read_text(encoding="utf-8"))
    return {
        preset: {key: None if value == "none" else value for key, value in table.items()}
        for preset, table in tables.items()
    }


class Method(Part):
    """Anything that `fit` can turn into a recommender. Its fields are its settings.

    Attributes:
        name: What commands and model files call it. Unless a class gives one, it is its own, in lower case.
        presets: Named sets of settings.
        memory_advice: What to tell the user if memory is short.
    """

    presets: ClassVar[Presets] = {}
    memory_advice: ClassVar[str] = "Drop rare ids with --min-count."
    is_trained: ClassVar[bool] = False

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        """Return this model's own defaults for the settings of other parts."""
        return {}

    def adapted(self, pairs: int) -> Self:
        """Return this model with the settings that depend on the number of training `pairs` filled in."""
        return self

    def open_choices(self) -> dict[str, list[Any]]:
        """Return the values to try on validation data for each setting that is left open."""
        return {}

    def check(self, data: Interactions) -> None:
        """Raise `LightcfError` for data that is past the model's limits."""

    def floats(self, data: Interactions) -> int:
        """Return about how many numbers fitting holds at once, apart from the graph."""
        return 0


class ClosedForm(Method):
    """A model that needs no training. Subclass it and write `solve`.

    Attributes:
        choices: Ascending values for each setting that is chosen on validation data unless it is given.
    """

    choices: ClassVar[dict[str, list[Any]]] = {}

    @abstractmethod
    def solve(self, data: Interactions, seed: int) -> Scorer:
        """Return the scorer for `data`, such as an `ItemMatrix` or `Vectors`."""

    def open_choices(self) -> dict[str, list[Any]]:
        """Return the `choices` for the settings that were not given."""
        return {name: values for name, values in self.choices.items() if name not in self.model_fields_set}

    def solver(self, data: Interactions, seed: int) -> Callable[[Any], Scorer]:
        """Return a function that solves this model under any of its open choices. Override it to share their work."""
        return lambda variant: variant.solve(data, seed)

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        drop_stale_shortcuts(cls, ClosedForm, "solve", "solver")
