"""Edge dropout."""

from typing import Literal

from pydantic import Field

from lightcf.graph.graph import Graph
from lightcf.ops import Draws
from lightcf.util.settings import Settings


class EdgeDropout(Settings):
    """The settings of edge dropout, which every trained model has."""

    edge_dropout: float = Field(0, ge=0, lt=1, description="Share of the graph's entries dropped in training.")
    edge_mask: Literal["bernoulli", "exact"] = Field(
        "bernoulli", description="Drop each entry by chance, or exactly that share of them."
    )
    symmetric_mask: bool = Field(False, description="Drop both directions of a pair together.")

    def unused(self) -> dict[str, str]:
        return dict.fromkeys(() if self.edge_dropout else ("edge_mask", "symmetric_mask"), "without edge_dropout")

    def dropped(self, graph: Graph, draws: Draws | None) -> Graph:
        """Return the graph under a fresh mask, rescaled to keep its expectation. At inference there are no draws."""
        if draws is None or not self.edge_dropout:
            return graph
        keep, directions = 1 - self.edge_dropout, 1 if self.symmetric_mask else 2
        if self.edge_mask == "bernoulli":
            return graph.masked(draws.bernoulli(keep, graph.pairs, directions), 1 / keep)
        entries = graph.pairs * directions
        kept = kept_count(keep, entries)
        return graph.masked(draws.exact_count(kept, graph.pairs, directions), entries / kept)


def kept_count(keep: float, entries: int) -> int:
    """⌊keep · entries⌋, at least 1. Rounding first stops 1 − 0.9 of 100 from being 9."""
    return max(1, int(round(keep * entries, 6)))
