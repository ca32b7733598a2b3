"""The ASGI application: the endpoints and the pages, behind their front."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse
from starlette.routing import Route
from starlette.types import Lifespan

from lightcf.server import schema
from lightcf.server.endpoints import add_endpoints
from lightcf.server.events import add_events_endpoint
from lightcf.server.front import Front
from lightcf.server.guard import check_token
from lightcf.server.live import LiveModel
from lightcf.server.loader import POLL_SECONDS, Loader
from lightcf.server.metrics import Metrics
from lightcf.server.operations import add_operations_endpoints
from lightcf.server.page import add_page_endpoints
from lightcf.server.refusals import MISTAKES, refuse
from lightcf.server.shop import add_shop_endpoints

STATIC = Path(__file__).parent / "static"
# Not left to `mimetypes`: Windows' registry may call a script plain text, which browsers refuse to run.
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(
    model: str | PathLike[str],
    *,
    token: str | None = None,
    events: str | PathLike[str] | None = None,
    unavailable: str | PathLike[str] | None = None,
    access_log: bool = False,
    poll_seconds: float = POLL_SECONDS,
) -> FastAPI:
    """Load a model file, and return a FastAPI application that answers from it.

    During the application's lifespan, a file that replaces the model or the `unavailable` items takes over.

    Args:
        model: The model file.
        token: The bearer token that requests for data must send. Without one, only loopback requests are answered.
        events: The SQLite file for posted events. For `shop.safetensors` it defaults to `shop.events.sqlite`.
        unavailable: A file of item ids that no list may hold, one a line.
        access_log: Whether to write a line of JSON to standard output for each request. It holds no ids.
        poll_seconds: The time between checks of the files.
    """
    check_token(token)
    loader = Loader(Path(model), optional_path(events), optional_path(unavailable))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with loader.watching(poll_seconds):
            yield

    return application(loader.live, Metrics(loader.live), token, access_log, lifespan)


def optional_path(path: str | PathLike[str] | None) -> Path | None:
    return None if path is None else Path(path)


def application(
    live: LiveModel, metrics: Metrics, token: str | None, access_log: bool, lifespan: Lifespan[FastAPI] | None = None
) -> FastAPI:
    app = FastAPI(
        title="lightcf",
        version=version("lightcf"),
        description=schema.DESCRIPTION,
        lifespan=lifespan,
        docs_url=None,  # FastAPI's own pages load their scripts from the internet
        redoc_url=None,
        exception_handlers=dict.fromkeys(MISTAKES, refuse),
        # Wherever OpenTelemetry is set up, FastAPI's spans would hold the query, and its logs the errors, with ids.
        telemetry={"tracing": False, "logs": False, "metrics": False, "auto_configure": False},
    )
    app.state.live = live
    direct = add_endpoints(app, live)
    add_events_endpoint(app, live)
    add_shop_endpoints(app, live)
    add_page_endpoints(app, live)
    add_operations_endpoints(app, live, metrics)
    pages = {"/": STATIC / "index.html", "/docs": STATIC / "docs.html"}
    for address, file in (pages | {f"/static/{file.name}": file for file in STATIC.iterdir()}).items():
        app.add_route(address, partial(_send, file), include_in_schema=False)
    for route in (each for each in app.routes if isinstance(each, Route)):
        for method in sorted((route.methods or {"GET"}) - {"HEAD"}):
            metrics.add_route((method, route.path))
    app.add_middleware(Front, live, metrics, direct, token, access_log)
    app.openapi = lambda: schema.completed(FastAPI.openapi(app), token is not None)  # type: ignore[method-assign]
    return app


async def _send(file: Path, _: Request) -> Response:
    return FileResponse(file, media_type=MEDIA_TYPES[file.suffix])
