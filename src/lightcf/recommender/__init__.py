"""The fitted thing: ranking and the model file. Nothing here imports PyTorch."""

from lightcf.recommender.recommender import Recommender, load

__all__ = ["Recommender", "load"]
