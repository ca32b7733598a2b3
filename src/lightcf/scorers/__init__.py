"""What fitting ends in: plain arrays that score items for a query. Nothing here imports PyTorch."""

from lightcf.scorers.base import Scorer
from lightcf.scorers.blend import Blend
from lightcf.scorers.content.extended import Extended, ExtendedVectors
from lightcf.scorers.item_matrices import ItemMatrix, Neighbours
from lightcf.scorers.popularity import Counts
from lightcf.scorers.query import Filter, History, Query
from lightcf.scorers.spectral import Spectral
from lightcf.scorers.temporal import Temporal
from lightcf.scorers.vectors import Vectors

__all__ = [
    "Blend",
    "Counts",
    "Extended",
    "ExtendedVectors",
    "Filter",
    "History",
    "ItemMatrix",
    "Neighbours",
    "Query",
    "Scorer",
    "Spectral",
    "Temporal",
    "Vectors",
]
