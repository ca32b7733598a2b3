"""Settings are declared once, as typed and documented fields."""

from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from lightcf.errors import LightcfError

# Limits far past any real use. Within them, counts fit in 32 bits, and the squares of factors in float32.
MOST_COUNT = 10**9
MOST_EPOCHS = 10**6
LEAST_FACTOR, MOST_FACTOR = 1e-9, 1e9


def unknown(kind: str, name: object, known: list[str]) -> LightcfError:
    if not known:
        return LightcfError(f"There is no {kind}, so leave {name!r} out.")
    close = get_close_matches(str(name).lower(), known, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return LightcfError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(known)}.")


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = problem["loc"][0]
            if problem["type"] == "extra_forbidden":
                raise unknown("setting", name, sorted(type(self).model_fields)) from None
            raise LightcfError(f"Setting {name}={problem['input']!r}: {problem['msg']}.") from None
