"""The error for anything that the caller can put right."""

from numbers import Integral
from typing import Any


class LightcfError(ValueError):
    """A mistake in the input or the settings. The message names the cause and the remedy."""


class UnknownId(LightcfError):
    """A question about a user or an item that the model has not learned from."""


class Diverged(LightcfError):
    """Training met a number that is not finite."""


def whole_number(name: str, value: Any, least: int, most: int = 2**63 - 1) -> int:
    # `int` comes first because asking the abstract class is slow, and every list passes here.
    if not isinstance(value, (int, Integral)) or not least <= int(value) <= most:
        is_huge = isinstance(value, Integral) and int(value) > most
        limits = f"from {least} to {most:,}" if most < 2**63 - 1 or is_huge else f"{least} or more"
        raise LightcfError(f"{name} must be a whole number, {limits}, not {value!r}.")
    return int(value)
