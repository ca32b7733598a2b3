"""The interaction graph as a differentiable operator."""

from lightcf.graph.graph import Graph

__all__ = ["Graph"]
