"""Who may ask. Answers reveal what people liked, so it is this machine alone, or whoever has the token."""

import re
from functools import lru_cache
from hmac import compare_digest
from ipaddress import ip_address

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Scope

from lightcf.errors import LightcfError

PROBES = "/livez", "/readyz"
PAGES = re.compile(r"/(docs|openapi\.json|static/[\w.]+)?")  # the same for every model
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


def is_public(path: str) -> bool:
    return path in PROBES or bool(PAGES.fullmatch(path))


def refusal(scope: Scope, path: str, token: str | None) -> Response | None:
    """Return the answer to a request that may not ask."""
    if path in PROBES:
        return None
    headers = dict(scope["headers"])
    if token is None:
        if _is_local(headers.get(b"host", b""), *scope.get("server") or ("", None)):
            return None
        return JSONResponse({"detail": "Only localhost is served. To use another name, serve with a token."}, 403)
    scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
    if (scheme.lower() == b"bearer" and compare_digest(given, token.encode())) or is_public(path):
        return None
    detail = "The token is missing or wrong. Send the header 'Authorization: Bearer TOKEN'."
    return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})


def foreign_page(request: Request) -> Response | None:
    """Return the answer to a write from another site's page, which a browser lets post to loopback.

    It does not let one send an `Authorization` header.
    """
    headers = request.headers
    own = f"http://{headers.get('host')}"
    is_own = headers.get("origin", own) == own and headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    if is_own or headers.get("authorization", "").lower().startswith("bearer "):
        return None
    return JSONResponse({"detail": "Another site's page may not post events. Post them from your backend."}, 403)


@lru_cache(64)
def _is_local(host_header: bytes, address: str, port: int | None) -> bool:
    """Whether both the Host header and the listening address are loopback.

    The first keeps out a web page whose domain resolves to loopback. The second guards an app on an open interface.
    """
    name = re.sub(r":\d+$", "", host_header.decode("latin-1")).strip("[]")
    return is_loopback(name) and (port is None or is_loopback(address))  # a Unix socket has no port
