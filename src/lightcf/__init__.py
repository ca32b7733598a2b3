"""Fast graph collaborative filtering.

Names are imported on first use, so that loading a model and recommending never import PyTorch.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lightcf.backtesting import *  # noqa: F403
    from lightcf.data import *  # noqa: F403
    from lightcf.errors import *  # noqa: F403
    from lightcf.evaluation import *  # noqa: F403
    from lightcf.fitting import *  # noqa: F403
    from lightcf.losses import *  # noqa: F403
    from lightcf.models import *  # noqa: F403
    from lightcf.recommender import *  # noqa: F403
    from lightcf.recommender.output import write_tables as write_tables
    from lightcf.samplers import *  # noqa: F403
    from lightcf.scorers import *  # noqa: F403
    from lightcf.study import compare as compare
    from lightcf.study import tune as tune
    from lightcf.training.callbacks import Callback as Callback
    from lightcf.training.run import Run as Run

    __version__: str

_EXPORTS = {
    "backtesting": "Backtest backtest",
    "data": "Catalogue Events Interactions read read_catalogue read_dataset read_ids sample_shop",
    "errors": "Diverged LightcfError Refused UnknownId",
    "evaluation": "Metric Ranking",
    "fitting": "Gate fit update",
    "losses": "Batch Loss",
    "models": "Model Contrastive ClosedForm Network Auto MF LightGCN LightGCL LightGCLOriginal HCCF HCCFOriginal SGL "
    "SimGCL XSimGCL Popularity ItemKNN EASE GFCF BSPM ChebyCF",
    "recommender": "FitRecord Recommender load",
    "recommender.output": "write_tables",
    "samplers": "Pool Sampler",
    "scorers": "Query Scorer",
    "study": "compare tune",
    "training.callbacks": "Callback",
    "training.run": "Run",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
# Studies are an extra, and `import *` must work without it.
__all__ = [name for name, module in _MODULES.items() if module != "study"]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("lightcf")
    if name in _MODULES:
        try:
            return getattr(import_module(f"lightcf.{_MODULES[name]}"), name)
        except ModuleNotFoundError as error:
            if advice := import_module("lightcf.util.extras").install_advice(error):
                error.add_note(advice)
            raise
    if name.isidentifier() and not name.startswith("_") and find_spec(f"lightcf.{name}"):
        return import_module(f"lightcf.{name}")
    raise AttributeError(f"module 'lightcf' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
