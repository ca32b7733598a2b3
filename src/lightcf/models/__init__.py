"""The models, each a short file of settings, an encoder and loss terms."""

from lightcf.losses import Batch
from lightcf.models.auto import Auto
from lightcf.models.base import Model, Network
from lightcf.models.contrastive import Contrastive
from lightcf.models.ease import EASE
from lightcf.models.filters import BSPM, GFCF, ChebyCF
from lightcf.models.hccf import HCCF
from lightcf.models.hccf_original import HCCFOriginal
from lightcf.models.itemknn import ItemKNN
from lightcf.models.lightgcl import LightGCL
from lightcf.models.lightgcl_original import LightGCLOriginal
from lightcf.models.lightgcn import MF, LightGCN
from lightcf.models.method import ClosedForm, Method
from lightcf.models.popularity import Popularity
from lightcf.models.sgl import SGL
from lightcf.models.simgcl import SimGCL, XSimGCL
from lightcf.models.temporal import TimeAware
from lightcf.util.registry import Registry

__all__ = [
    "BSPM",
    "EASE",
    "GFCF",
    "HCCF",
    "MF",
    "MODELS",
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
    "TimeAware",
    "XSimGCL",
]

_TRAINED = LightGCN, MF, LightGCL, LightGCLOriginal, HCCF, HCCFOriginal, SGL, SimGCL, XSimGCL
_SOLVED = Popularity, ItemKNN, EASE, GFCF, BSPM, ChebyCF
MODELS = Registry[type[Method]](
    "model", "lightcf.models", {kind.name: kind for kind in (*_TRAINED, *_SOLVED, Auto, TimeAware)}
)
