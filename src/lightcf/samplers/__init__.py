"""The ways to draw an epoch's training pairs. Any of them trains any model under any loss."""

from lightcf.samplers.base import Epoch, Sampler
from lightcf.samplers.pairs import Interaction, UserBalanced, UserUniform
from lightcf.samplers.pool import Pool
from lightcf.samplers.user_batch import UserBatch, UserBatchReplace
from lightcf.util.registry import Registry

__all__ = [
    "SAMPLERS",
    "Epoch",
    "Interaction",
    "Pool",
    "Sampler",
    "UserBalanced",
    "UserBatch",
    "UserBatchReplace",
    "UserUniform",
]

_BUILT_IN = Interaction, UserUniform, UserBalanced, UserBatch, UserBatchReplace
SAMPLERS = Registry[type[Sampler]]("sampler", "lightcf.samplers", {kind.name: kind for kind in _BUILT_IN})
