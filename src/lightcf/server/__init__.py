"""The HTTP service: a thin front on `Recommender`. Nothing here imports PyTorch."""

from importlib.util import find_spec

from lightcf.errors import LightcfError

if not all(map(find_spec, ("fastapi", "httptools", "prometheus_client", "uvicorn"))):
    raise LightcfError('Serving needs an extra. In the lightcf checkout, run: pip install ".[serve]"')

from lightcf.server.app import create_app
from lightcf.server.service import serve

__all__ = ["create_app", "serve"]
