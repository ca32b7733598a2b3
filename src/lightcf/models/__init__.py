"""The models, each a short file of settings, an encoder and loss terms."""

from importlib.metadata import entry_points

from lightcf.errors import LightcfError
from lightcf.models.auto import Auto
from lightcf.models.base import ClosedForm, Method, Model, Network
from lightcf.models.batch import Batch
from lightcf.models.contrastive import Contrastive
from lightcf.models.ease import EASE
from lightcf.models.filters import BSPM, GFCF, ChebyCF
from lightcf.models.hccf import HCCF
from lightcf.models.hccf_original import HCCFOriginal
from lightcf.models.itemknn import ItemKNN
from lightcf.models.lightgcl import LightGCL
from lightcf.models.lightgcl_original import LightGCLOriginal
from lightcf.models.lightgcn import MF, LightGCN
from lightcf.models.popularity import Popularity
from lightcf.models.sgl import SGL
from lightcf.models.simgcl import SimGCL, XSimGCL
from lightcf.settings import unknown

__all__ = [
    "BSPM",
    "EASE",
    "GFCF",
    "HCCF",
    "MF",
    "SGL",
    "Auto",
    "Batch",
    "ChebyCF",
    "ClosedForm",
    "Contrastive",
    "HCCFOriginal",
    "ItemKNN",
    "LightGCL",
    "LightGCLOriginal",
    "LightGCN",
    "Method",
    "Model",
    "Network",
    "Popularity",
    "SimGCL",
    "XSimGCL",
]

TRAINED = LightGCN, MF, LightGCL, LightGCLOriginal, HCCF, HCCFOriginal, SGL, SimGCL, XSimGCL
SOLVED = Popularity, ItemKNN, EASE, GFCF, BSPM, ChebyCF
BUILT_IN: dict[str, type[Method]] = {kind.name: kind for kind in (*TRAINED, *SOLVED, Auto)}


def find_model(name: str) -> type[Method]:
    """A built-in model, or one that an installed package offers under the `lightcf.models` entry point."""
    if name.lower() in BUILT_IN:
        return BUILT_IN[name.lower()]
    offered = entry_points(group="lightcf.models")
    if name not in offered.names:
        raise unknown("model", name, [*BUILT_IN, *sorted(offered.names)])
    try:
        return offered[name].load()
    except (ImportError, AttributeError) as error:
        raise LightcfError(f"Cannot load the model {name!r}: {error}. Reinstall the package that offers it.") from None
