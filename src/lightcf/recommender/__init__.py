"""The fitted thing: ids in, tables out, and the model file. Nothing here imports PyTorch."""

from lightcf.recommender.recommender import Recommender, load
from lightcf.recommender.record import FitRecord

__all__ = ["FitRecord", "Recommender", "load"]
