"""`fit` and `update`, which join the other parts. Both, and `auto` and the studies, go through `build`."""

from lightcf.fitting.fit import fit
from lightcf.fitting.gate import Gate
from lightcf.fitting.update import update

__all__ = ["Gate", "fit", "update"]
