"""Item-based nearest neighbours."""

from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from lightcf.data import Interactions
from lightcf.kernels.neighbours import nearest
from lightcf.kernels.threads import parallel_for
from lightcf.models.method import ClosedForm, Presets, read_presets
from lightcf.scorers import Scorer
from lightcf.scorers.item_matrices import Neighbours
from lightcf.util.settings import MOST_FACTOR


class ItemKNN(ClosedForm):
    """Each history item votes for its nearest items by cosine."""

    presets: ClassVar[Presets] = read_presets("itemknn")
    choices: ClassVar[dict[str, list[Any]]] = {
        "asymmetry": [0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1],
        "neighbours": [10, 20, 50, 100, 200, 400],
        "shrink": [0, 3, 10, 30, 100, 300],
        "user_power": [0, 0.25, 0.5, 0.75, 1],
    }

    neighbours: int = Field(100, ge=1, le=4096, description="Items that each item votes for.")
    shrink: float = Field(
        10, ge=0, le=MOST_FACTOR, description="Added to the cosine's divisor, against chance overlaps."
    )
    asymmetry: float = Field(
        0.6, ge=0, le=1, description="The voter's share of the divisor; above 0.5 favours popular items."
    )
    user_power: float = Field(0.5, ge=0, le=1, description="A shared user counts for 1 / their degree to this power.")

    def solve(self, data: Interactions, seed: int) -> Scorer:
        graph, degrees = data.graph, np.maximum(np.diff(data.graph.indptr), 1)
        sizes, by_item = graph.power(2).sum(0), graph.T.tocsr()
        by_item.data = by_item.data * (degrees ** -float(self.user_power)).astype(np.float32)[by_item.indices]
        shape = len(data.items), min(self.neighbours, len(data.items))
        scores, items = np.zeros(shape, np.float32), np.zeros(shape, np.int32)
        matrices = [(matrix.indptr, matrix.indices, matrix.data) for matrix in (by_item, graph)]
        divisors = sizes**self.asymmetry, sizes ** (1 - self.asymmetry), float(self.shrink)
        parallel_for(
            nearest,
            len(items),
            *matrices,
            *divisors,
            scores,
            items,
            work=int(np.square(degrees, dtype=float).sum()),
            parts=16,
        )
        return Neighbours(data, items, scores)
