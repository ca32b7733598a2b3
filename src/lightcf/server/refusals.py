"""From an error to its status and its one message."""

from pydantic import ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from lightcf.data.store import StoreError, StoreFull
from lightcf.errors import LightcfError, UnknownId
from lightcf.server.answers import json_response
from lightcf.server.questions import TooLarge

MISTAKES = LightcfError, ValidationError, ClientDisconnect
STATUSES: dict[type, int] = {UnknownId: 404, TooLarge: 413, StoreError: 503, StoreFull: 507}
LONGEST_DETAIL = 2000  # a message may quote the request


async def refuse(_: Request, error: Exception) -> Response:
    detail = str(error)
    if isinstance(error, ValidationError):
        first = error.errors(include_input=False)[0]
        message = first["msg"].removeprefix("Value error, ").removesuffix(".")
        detail = f"{'.'.join(str(part)[:80] for part in first['loc']) or 'body'}: {message}. See /docs."
    return json_response({"detail": detail[:LONGEST_DETAIL]}, STATUSES.get(type(error), 422))
