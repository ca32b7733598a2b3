"""Files, frames and matrices to `Interactions`; splits; the standard data sets."""

from lightcf.data.interactions import Interactions
from lightcf.data.options import ReadOptions
from lightcf.data.reading import Dataset, read, read_dataset

__all__ = ["Dataset", "Interactions", "ReadOptions", "read", "read_dataset"]
