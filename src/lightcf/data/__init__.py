"""Files, frames and matrices to `Interactions`; splits; the standard data sets.

Names are imported on first use, so that the command can list `ReadOptions` without loading NumPy, Arrow and SciPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lightcf.data.catalogue import Catalogue as Catalogue
    from lightcf.data.checks import check_shared_ids as check_shared_ids
    from lightcf.data.events import Events as Events
    from lightcf.data.interactions import Interactions as Interactions
    from lightcf.data.io.catalogue import read_catalogue as read_catalogue
    from lightcf.data.io.lists import read_ids as read_ids
    from lightcf.data.options import ReadOptions as ReadOptions
    from lightcf.data.reading import Dataset as Dataset
    from lightcf.data.reading import read as read
    from lightcf.data.reading import read_dataset as read_dataset
    from lightcf.data.reading import read_later as read_later
    from lightcf.data.sample import sample_shop as sample_shop

_MODULES = {
    "Catalogue": "catalogue",
    "Dataset": "reading",
    "Events": "events",
    "Interactions": "interactions",
    "ReadOptions": "options",
    "check_shared_ids": "checks",
    "read": "reading",
    "read_catalogue": "io.catalogue",
    "read_dataset": "reading",
    "read_ids": "io.lists",
    "read_later": "reading",
    "sample_shop": "sample",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
