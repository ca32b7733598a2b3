"""Learning from the log which items are alike by their catalogue, and giving new items a place in a model."""

from lightcf.fitting.content.encoding import learn_encoder
from lightcf.fitting.content.extending import extended

__all__ = ["extended", "learn_encoder"]
