"""What happens around every request. It is plain ASGI middleware: Starlette's costs more than a recommendation."""

import os
import sys
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from time import perf_counter

from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lightcf.server.guard import HEADERS, is_public, refusal
from lightcf.server.live import LiveModel
from lightcf.server.metrics import OTHER, Metrics, Route
from lightcf.server.refusals import MISTAKES, refuse

type Endpoint = Callable[[Request], Awaitable[Response]]


class Front:
    """Guards a request, gives it one model, names that in the answer, and counts and logs it.

    The `direct` endpoints are called from here, because FastAPI's routing would take a good part of their time.
    """

    def __init__(
        self,
        app: ASGIApp,
        live: LiveModel,
        metrics: Metrics,
        direct: Mapping[Route, Endpoint],
        token: str | None,
        access_log: bool,
    ) -> None:
        self.app, self.live, self.metrics, self.direct = app, live, metrics, direct
        self.token, self.access_log = token, access_log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        start, served, status = perf_counter(), self.live.latest, 500
        route = scope["method"], scope["path"].removeprefix(scope.get("root_path", ""))
        refused = refusal(scope, route[1], self.token)
        headers = HEADERS if refused or is_public(route[1]) else HEADERS + served.headers

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message["headers"], *headers]
            await send(message)

        pin = self.live.pinned.set(served)
        try:
            answer: ASGIApp = refused or self.app
            if not refused and (endpoint := self.direct.get(route)):
                request = Request(scope, receive)
                try:
                    answer = await endpoint(request)
                except MISTAKES as error:
                    answer = await refuse(request, error)
            await answer(scope, receive, send_with_headers)
        finally:
            self.live.pinned.reset(pin)
            # An unknown address may hold anything, such as an id.
            route, seconds = route if route in self.metrics.routes else OTHER, perf_counter() - start
            self.metrics.count(route, status, seconds, scope.get("tally"))
            if self.access_log:
                _log(route, status, seconds, served.status.id)


def _log(route: Route, status: int, seconds: float, model: str) -> None:
    line = {"time": datetime.now(UTC), "method": route[0], "path": route[1], "status": status}
    line |= {"ms": round(1000 * seconds, 3), "model": model, "pid": os.getpid()}
    with suppress(OSError):  # one write a line, so that workers' lines do not mix
        sys.stdout.write(f"{to_json(line).decode()}\n")
        sys.stdout.flush()
