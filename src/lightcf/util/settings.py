"""Settings are declared once, as typed and documented fields."""

from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError

from lightcf.errors import LightcfError
from lightcf.util.registry import unknown

# Limits far past any real use. Within them, counts fit in 32 bits, and the squares of factors in float32.
MOST_COUNT = 10**9
MOST_EPOCHS = 10**6
LEAST_FACTOR, MOST_FACTOR = 1e-9, 1e9


class Settings(BaseModel):
    """Immutable settings, declared as pydantic fields. A bad value or an unknown name raises `LightcfError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            if isinstance(cause := problem.get("ctx", {}).get("error"), LightcfError):
                raise cause from None
            if not problem["loc"]:
                raise LightcfError(f"{type(self).__name__}: {problem['msg']}.") from None
            name = problem["loc"][0]
            if problem["type"] == "extra_forbidden":
                raise unknown("setting", name, sorted(type(self).model_fields)) from None
            raise LightcfError(f"Setting {name}={problem['input']!r}: {problem['msg']}.") from None

    def unused(self) -> dict[str, str]:
        """Return the settings that have no effect given the others, each with why, such as "without edge_dropout"."""
        return {}

    def given(self) -> dict[str, Any]:
        """Return the settings that were passed, as opposed to left at their defaults."""
        return {name: getattr(self, name) for name in self.model_fields_set}


class Part(Settings):
    """A model, a loss or a sampler: settings with a `name`. Unless a class gives one, it is its own, in lower case."""

    name: ClassVar[str]

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if "name" not in vars(cls):
            cls.name = cls.__name__.lower()
