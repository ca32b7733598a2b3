"""The command that serves a model over HTTP."""

from typing import Annotated

from typer import Option

from lightcf.cli.options import ModelFile


def serve(
    model: ModelFile,
    host: Annotated[str, Option(help="The address to listen on. Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    token: Annotated[str | None, Option(envvar="LIGHTCF_TOKEN", help="The bearer token that requests need.")] = None,
) -> None:
    """Answer over HTTP, and follow the model file as it is replaced."""
    from lightcf import server

    server.serve(model, host=host, port=port, token=token)
