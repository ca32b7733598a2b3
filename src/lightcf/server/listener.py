"""Listening on a port, in one process."""

import socket

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from lightcf.errors import LightcfError, whole_number

GRACE_SECONDS = 10  # for the requests under way when it stops
MAX_HEAD_BYTES = 128 << 10
BACKLOG = 2048


def listen(host: str, port: int) -> socket.socket:
    address, family = (host, whole_number("port", port, 0, 65535)), socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server(address, family=family, backlog=BACKLOG)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise LightcfError(f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host.") from None
    # asyncio leaves this off for a socket made this way, and every answer would then wait for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Protocol(HttpToolsProtocol):
    """httptools would collect a request's headers without end, before any token is asked for."""

    head_bytes: int | None = None  # while a request's head is incomplete

    def on_message_begin(self) -> None:
        self.head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self.head_bytes = None
        super().on_headers_complete()

    def data_received(self, data: bytes | memoryview) -> None:
        if self.head_bytes is not None:
            self.head_bytes += len(data)
            if self.head_bytes > MAX_HEAD_BYTES:
                return self.send_400_response("The headers are too large.")
        super().data_received(data)


class HttpServer(uvicorn.Server):
    """Serves an application. Told to stop, it fails its readiness probe but answers on for `drain` seconds.

    uvicorn's access log and its WebSocket log would hold the query, with its ids, so both are off.
    """

    def __init__(self, app: FastAPI, drain: int = 0) -> None:
        config = uvicorn.Config(
            app,
            http=Protocol,
            ws="none",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            backlog=BACKLOG,
            timeout_lame_duck=drain,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        super().__init__(config)
        self._state = app.state

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if live := getattr(self._state, "live", None):
            live.is_draining = True
        await super().shutdown(sockets)
