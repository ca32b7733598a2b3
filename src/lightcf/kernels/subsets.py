"""Search tables for just the items of a mask that keeps coming, such as that of a category."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

MAKING = 64  # an item's entry costs about as much to make as to search this often
ROOM = 3  # times all the items, in the tables of one index

STEADY: set[int] = set()  # the ids of such masks; every search asks, and a weak dict would be slower


def steady(mask: np.ndarray) -> np.ndarray:
    """Promise that a mask never changes, and return it. A read-only array would have each kernel compiled again."""
    STEADY.add(id(mask))
    weakref.finalize(mask, STEADY.discard, id(mask))
    return mask


@dataclass
class _Subset:
    mask: weakref.ref
    size: int
    lists: int = 0
    tables: tuple | None = None


class Subsets:
    """Keeps tables for `steady` masks, for as long as those live."""

    def __init__(self) -> None:
        self._subsets: dict[int, _Subset] = {}

    def __reduce__(self) -> tuple:
        return Subsets, ()  # the masks' ids mean nothing to a copy

    def tables(self, mask: np.ndarray, lists: int, make: Callable[[np.ndarray], tuple]) -> tuple | None:
        """Return tables for a steady mask of at most half the items, once its lists have cost as much as they do."""
        subsets, key = self._subsets, id(mask)
        if (subset := subsets.get(key)) is None:
            watch = weakref.ref(mask, lambda _: subsets.pop(key, None))  # before another array can take its id
            subset = subsets[key] = _Subset(watch, int(np.count_nonzero(mask)))
        if subset.tables is None and 2 * subset.size <= len(mask):
            subset.lists += lists
            if subset.lists >= 2 + MAKING * subset.size / len(mask) and self._held() + subset.size <= ROOM * len(mask):
                subset.tables = make(mask)
        return subset.tables

    def _held(self) -> int:
        return sum(each.size for each in self._subsets.copy().values() if each.tables)
