"""`auto`: choosing among models, and blending them."""

from lightcf.auto.choosing import choose, renew

__all__ = ["choose", "renew"]
