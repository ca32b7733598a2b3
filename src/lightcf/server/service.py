"""`serve`: the service in one process or several."""

import logging
import os
from os import PathLike
from pathlib import Path

from lightcf.errors import LightcfError, whole_number
from lightcf.server.app import create_app, optional_path
from lightcf.server.guard import check_token, is_loopback
from lightcf.server.listener import HttpServer, listen
from lightcf.server.supervisor import Options, Supervisor

MAX_WORKERS = 256

log = logging.getLogger("lightcf")


def serve(
    model: str | PathLike[str],
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    workers: int = 1,
    events: str | PathLike[str] | None = None,
    unavailable: str | PathLike[str] | None = None,
    access_log: bool = False,
    drain: int = 0,
) -> None:
    """Serve a model file over HTTP until interrupted, as `lightcf serve` does.

    Args:
        model: The model file. It is reloaded when it is replaced.
        host: The address to listen on. Any but loopback needs a token.
        port: The port, or 0 for any free one.
        token: The bearer token that requests for data must send.
        workers: How many processes answer. They share one copy of the model.
        events: As for `create_app`.
        unavailable: As for `create_app`.
        access_log: As for `create_app`.
        drain: How many seconds to answer on after a signal to stop, while the readiness probe fails.
    """
    check_token(token)
    if token is None and not is_loopback(host):
        raise LightcfError(
            f"Answers reveal what users liked, so listening on {host!r} needs a token. "
            "Set LIGHTCF_TOKEN to a long random text, or pass --token."
        )
    workers, drain = whole_number("workers", workers, 1, MAX_WORKERS), whole_number("drain", drain, 0)
    if workers > 1 and os.name != "posix":
        raise LightcfError("Several workers need Linux or macOS. Leave out --workers.")
    server: HttpServer | Supervisor
    if workers == 1:
        app = create_app(model, token=token, events=events, unavailable=unavailable, access_log=access_log)
        server = HttpServer(app, drain)
    else:
        options = Options(workers, token, access_log, drain)
        server = Supervisor(options, Path(model), optional_path(events), optional_path(unavailable))
    with listen(host, port) as listener:
        name = f"[{host}]" if ":" in host else host
        log.info("Serving %s at http://%s:%d (Ctrl-C stops).", model, name, listener.getsockname()[1])
        server.run([listener])
