"""Who may ask. Answers reveal what people liked, so it is this machine alone, or whoever has the token."""

import re
from functools import lru_cache
from hmac import compare_digest
from ipaddress import ip_address

from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lightcf.errors import LightcfError

PUBLIC = re.compile(r"/(docs|openapi\.json|static/[\w.]+)?")  # the same for every model
HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        b"img-src 'self' http: https:; "  # a catalogue's pictures
        b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


@lru_cache(64)
def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_token(token: str | None) -> None:
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise LightcfError("A token must be printable ASCII, not empty and without spaces. Choose another.")


class Guard:
    """Refuses requests that may not ask. It is plain ASGI middleware: Starlette's costs more than a recommendation."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = dict(scope["headers"])
        if self.token is None:
            if _is_local(scope, headers.get(b"host", b"").decode("latin-1")):
                return None
            return JSONResponse({"detail": "Only localhost is served. To use another name, serve with a token."}, 403)
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        authorised = scheme.lower() == b"bearer" and compare_digest(given, self.token.encode())
        if authorised or PUBLIC.fullmatch(scope["path"].removeprefix(scope.get("root_path", ""))):
            return None
        detail = "The token is missing or wrong. Send the header 'Authorization: Bearer TOKEN'."
        return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})


def _is_local(scope: Scope, host_header: str) -> bool:
    """Whether both the Host header and the listening address are loopback.

    The first keeps out a web page whose domain resolves to loopback. The second guards an app on an open interface.
    """
    name = re.sub(r":\d+$", "", host_header).strip("[]")
    address, port = scope.get("server") or ("", None)  # a Unix socket has no port
    return is_loopback(name) and (port is None or is_loopback(address))
