"""The HTTP service: a thin front on `Recommender`. Nothing here imports PyTorch."""

from importlib.util import find_spec

from lightcf.errors import LightcfError

if not (find_spec("fastapi") and find_spec("uvicorn")):
    raise LightcfError('Serving needs FastAPI and uvicorn. In the lightcf checkout, run: pip install ".[serve]"')

from lightcf.server.app import create_app
from lightcf.server.listener import serve

__all__ = ["create_app", "serve"]
