"""The error for anything that the caller can put right."""

from numbers import Integral
from pathlib import Path
from typing import Any


class LightcfError(ValueError):
    """A mistake in the input or the settings. The message names the cause and the remedy."""


class UnknownId(LightcfError):
    """A question about a user or an item that the model has not learned from."""


class Diverged(LightcfError):
    """Training met a number that is not finite."""


class Refused(LightcfError):
    """The gate kept a new model from replacing the live one.

    Attributes:
        faults: The reasons, as sentences.
        path: Where the new model was saved instead.
    """

    def __init__(self, message: str, faults: list[str], path: Path) -> None:
        super().__init__(message, faults, path)  # all of them, so that it can be pickled
        self.faults, self.path = faults, path

    def __str__(self) -> str:
        return self.args[0]


def whole_number(name: str, value: Any, least: int, most: int = 2**63 - 1) -> int:
    # `int` comes first because asking the abstract class is slow, and every list passes here.
    if not isinstance(value, (int, Integral)) or not least <= int(value) <= most:
        is_huge = isinstance(value, Integral) and int(value) > most
        limits = f"from {least} to {most:,}" if most < 2**63 - 1 or is_huge else f"{least} or more"
        raise LightcfError(f"{name} must be a whole number, {limits}, not {value!r}.")
    return int(value)
