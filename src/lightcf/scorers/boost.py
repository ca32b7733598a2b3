"""Raising and lowering the scores of chosen items."""

from collections.abc import Callable, Iterator

import numpy as np

from lightcf.kernels.choosing import merge_boosted
from lightcf.kernels.subsets import steady
from lightcf.scorers.query import Filter, Ranked

KEPT_MASKS = 8


class Boost:
    """A factor for each item. It multiplies a positive score, divides a negative one, and adds its log to log-odds.

    Args:
        factors: Positive numbers, as float32.
        allowed: The mask that it will usually meet.
    """

    def __init__(self, factors: np.ndarray, allowed: np.ndarray) -> None:
        self.factors, self._allowed = factors, allowed
        self._levels = np.unique(factors[allowed]).tolist() or [1.0]
        is_few = len(self._levels) <= KEPT_MASKS
        self._usual = [(factor, steady(mask)) for factor, mask in self._groups(allowed)] if is_few else None

    def merged(self, search: Callable[[Filter], Ranked], keep: Filter, log_odds: bool) -> Ranked:
        """Return the boosted lists. Items with one factor keep their order, so a search for each factor is exact."""
        lists = None
        for factor, allowed in (keep.allowed is self._allowed and self._usual) or self._groups(keep.allowed):
            items, scores = search(Filter(keep.spans, keep.seen, allowed))
            if lists is None and factor == 1:
                lists = items, scores
            else:
                lists = lists or (np.full_like(items, -1), np.full_like(scores, -np.inf))
                merge_boosted(*lists, items, scores, factor, log_odds)
        assert lists is not None
        return lists

    def _groups(self, allowed: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
        return ((factor, allowed & (self.factors == factor)) for factor in self._levels)
