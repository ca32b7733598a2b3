"""Ranking losses. Any of them trains any model under any sampler."""

from lightcf.losses.base import Loss
from lightcf.losses.batch import Batch
from lightcf.losses.directau import DirectAU
from lightcf.losses.pairwise import BPR, Hinge
from lightcf.losses.softmax import BSL, Softmax
from lightcf.util.registry import Registry

__all__ = ["BPR", "BSL", "LOSSES", "Batch", "DirectAU", "Hinge", "Loss", "Softmax"]

LOSSES = Registry[type[Loss]](
    "loss", "lightcf.losses", {kind.name: kind for kind in (Softmax, BPR, Hinge, BSL, DirectAU)}
)
