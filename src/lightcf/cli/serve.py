"""The command that serves a model over HTTP."""

from pathlib import Path
from typing import Annotated

from typer import Option

from lightcf.cli.options import ModelFile


def serve(
    model: ModelFile,
    host: Annotated[str, Option(help="The address to listen on. Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    token: Annotated[str | None, Option(envvar="LIGHTCF_TOKEN", help="The bearer token that requests need.")] = None,
    workers: Annotated[int, Option(min=1, help="Processes that answer. They share one copy of the model.")] = 1,
    events: Annotated[
        Path | None,
        Option(envvar="LIGHTCF_EVENTS", help="The SQLite file for posted events.  [default: beside the model]"),
    ] = None,
    unavailable: Annotated[Path | None, Option(help="A file of item ids that no list may hold, one a line.")] = None,
    access_log: Annotated[
        bool, Option("--access-log", help="Print a line of JSON, with no ids, for each request.")
    ] = False,
    drain: Annotated[int, Option(min=0, help="Seconds to answer on when told to stop, while /readyz fails.")] = 0,
) -> None:
    """Answer over HTTP, take events, and follow the model file as it is replaced."""
    from lightcf import server

    server.serve(
        model,
        host=host,
        port=port,
        token=token,
        workers=workers,
        events=events,
        unavailable=unavailable,
        access_log=access_log,
        drain=drain,
    )
