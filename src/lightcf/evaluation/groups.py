"""Users by activity and items by popularity."""

import numpy as np

GROUPS = 4


class Groups:
    """Users or items by their number of training pairs, in groups that hold about equal shares of the pairs."""

    def __init__(self, degrees: np.ndarray) -> None:
        tops = np.unique(
            np.quantile(degrees, np.arange(1, GROUPS + 1) / GROUPS, weights=degrees, method="inverted_cdf")
        )
        self.of = np.searchsorted(tops, degrees)
        self.names = [f"{low}–{top}" if low < top else f"{top}" for low, top in zip([0, *tops + 1], tops, strict=False)]

    def sums(self, rows: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        """Totals by group. Row -1, an unknown user, has no pairs."""
        return np.bincount(np.append(self.of, 0)[rows], values, len(self.names))
