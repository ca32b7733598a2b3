"""Fast graph collaborative filtering.

Names are imported on first use, so that loading a model and recommending never import PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lightcf.data import *  # noqa: F403
    from lightcf.errors import *  # noqa: F403
    from lightcf.fitting import fit as fit
    from lightcf.models import *  # noqa: F403
    from lightcf.recommender import *  # noqa: F403
    from lightcf.recommender.output import write_tables as write_tables
    from lightcf.study import compare as compare
    from lightcf.study import tune as tune
    from lightcf.updating import update as update

    __version__: str

_EXPORTS = {
    "data": ["Events", "Interactions", "read", "read_dataset", "read_ids", "sample_shop"],
    "errors": ["Diverged", "LightcfError", "UnknownId"],
    "fitting": ["fit"],
    "models": [
        "MF",
        "HCCF",
        "HCCFOriginal",
        "LightGCL",
        "LightGCLOriginal",
        "SGL",
        "SimGCL",
        "XSimGCL",
        "Contrastive",
        "LightGCN",
        "Model",
        "Popularity",
        "ItemKNN",
        "EASE",
        "GFCF",
        "BSPM",
        "ChebyCF",
        "Auto",
    ],
    "recommender": ["Recommender", "load"],
    "study": ["compare", "tune"],
    "updating": ["update"],
    "recommender.output": ["write_tables"],
}
# Studies are an extra, and `import *` must work without it.
__all__ = [name for module, names in _EXPORTS.items() if module != "study" for name in names]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("lightcf")
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"lightcf.{module}"), name)
    raise AttributeError(f"module 'lightcf' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
