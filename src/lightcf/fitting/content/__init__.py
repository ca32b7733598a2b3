"""Learning from the log which items are alike by their catalogue."""

from lightcf.fitting.content.encoding import learn_encoder

__all__ = ["learn_encoder"]
