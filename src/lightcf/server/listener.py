"""Listening on a port."""

import logging
import socket
from os import PathLike

import uvicorn
from fastapi import FastAPI

from lightcf.errors import LightcfError, whole_number
from lightcf.server.app import create_app
from lightcf.server.guard import is_loopback

log = logging.getLogger("lightcf")


def serve(model: str | PathLike[str], *, host: str = "127.0.0.1", port: int = 8000, token: str | None = None) -> None:
    """Serve a model file over HTTP until interrupted, as `lightcf serve` does.

    Args:
        model: The model file. It is reloaded when it is replaced.
        host: The address to listen on. Any but loopback needs a token.
        port: The port, or 0 for any free one.
        token: The bearer token that requests for data must send.
    """
    if token is None and not is_loopback(host):
        raise LightcfError(
            f"Answers reveal what users liked, so listening on {host!r} needs a token. "
            "Set LIGHTCF_TOKEN to a long random text, or pass --token."
        )
    app = create_app(model, token=token)
    with listen(host, port) as listener:
        name = f"[{host}]" if ":" in host else host
        log.info("Serving %s at http://%s:%d (Ctrl-C stops).", model, name, listener.getsockname()[1])
        http_server(app).run([listener])


def listen(host: str, port: int) -> socket.socket:
    address = host, whole_number("port", port, 0, 65535)
    try:
        listener = socket.create_server(address, family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise LightcfError(f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host.") from None
    # asyncio leaves this off for a socket made this way, and every answer would then wait for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def http_server(app: FastAPI) -> uvicorn.Server:
    """Return a server for the application. It keeps no access log, because addresses hold ids and histories."""
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=10))
