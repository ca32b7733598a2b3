"""The ASGI application: endpoints, pages, refusals and the guard."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from lightcf.errors import LightcfError, UnknownId
from lightcf.server.answers import Refusal, json_response
from lightcf.server.endpoints import add_endpoints
from lightcf.server.guard import Guard, check_token
from lightcf.server.live import LiveModel
from lightcf.server.page import add_page_endpoints
from lightcf.server.shop import add_shop_endpoints

STATIC = Path(__file__).parent / "static"
# Not left to `mimetypes`: Windows' registry may call a script plain text, which browsers refuse to run.
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(model: str | PathLike[str], *, token: str | None = None, poll_seconds: float = 0.5) -> FastAPI:
    """Load a model file, and return a FastAPI application that answers from it.

    During the application's lifespan, a file that replaces the model is loaded and takes over.

    Args:
        model: The model file.
        token: The bearer token that requests for data must send. Without one, only loopback requests are answered.
        poll_seconds: The time between checks of the file.
    """
    check_token(token)
    live = LiveModel(Path(model))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with live.watching(poll_seconds):
            yield

    app = FastAPI(
        title="lightcf",
        version=version("lightcf"),
        lifespan=lifespan,
        docs_url=None,  # FastAPI's own pages load their scripts from the internet
        redoc_url=None,
        responses={"4XX": {"model": Refusal, "description": "What was wrong with the request."}},
        exception_handlers=dict.fromkeys((LightcfError, ValidationError, ClientDisconnect), _refuse),
    )
    add_endpoints(app, live)
    add_shop_endpoints(app, live)
    add_page_endpoints(app, live)
    pages = {"/": STATIC / "index.html", "/docs": STATIC / "docs.html"}
    for address, file in (pages | {f"/static/{file.name}": file for file in STATIC.iterdir()}).items():
        app.add_route(address, partial(_send, file), include_in_schema=False)
    app.add_middleware(Guard, token=token)
    if token is not None:
        schema = app.openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
    return app


async def _send(file: Path, _: Request) -> Response:
    return FileResponse(file, media_type=MEDIA_TYPES[file.suffix])


async def _refuse(_: Request, error: Exception) -> Response:
    detail = str(error)
    if isinstance(error, ValidationError):
        first = error.errors(include_input=False)[0]
        message = first["msg"].removeprefix("Value error, ").removesuffix(".")
        detail = f"{'.'.join(map(str, first['loc'])) or 'body'}: {message}. See /docs."
    return json_response({"detail": detail}, 404 if isinstance(error, UnknownId) else 422)
