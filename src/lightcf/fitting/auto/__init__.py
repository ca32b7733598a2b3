"""`auto`: choosing among models, and blending them."""

from lightcf.fitting.auto.selection import fit

__all__ = ["fit"]
