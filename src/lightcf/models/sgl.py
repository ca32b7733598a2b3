"""SGL (Wu et al., SIGIR 2021), with edge dropout as its augmentation."""

from typing import Any, ClassVar

from pydantic import Field
from torch import Tensor

from lightcf.graph import Graph
from lightcf.graph.dropout import kept_count
from lightcf.losses import Batch
from lightcf.models.base import Network
from lightcf.models.contrastive import Contrastive
from lightcf.models.lightgcn import LayerMean
from lightcf.models.method import Presets, read_presets
from lightcf.ops import Draws, normalize, squared_norm, take


class SGL(Contrastive, LayerMean):
    """LightGCN, plus a contrast between its vectors on two random subgraphs. Every term is a sum over the batch."""

    presets: ClassVar[Presets] = read_presets("sgl")

    view_dropout: float = Field(0.1, ge=0, lt=1, description="Share of the pairs missing from each subgraph.")

    def epoch_constants(self, graph: Graph, draws: Draws) -> dict[str, Any]:
        kept = kept_count(1 - self.view_dropout, graph.pairs)
        return {
            name: graph.subgraph(draws.exact_count(kept, graph.pairs)) for name in ("first", "second") if self.contrast
        }

    def loss_terms(self, net: Network, batch: Batch) -> dict[str, Tensor]:
        ranking, contrasts = len(batch) * self.ranking(self.encode_batch(net, batch), batch), []
        if self.contrast:
            first = normalize(net.constants["first"].propagate(net.table, self.coefficients, batch.nodes))
            second = net.graph.sides(normalize(net.constants["second"].propagate(net.table, self.coefficients)))
            sides = (batch.distinct_users, second[0], 0), (batch.distinct_positives, second[1], net.graph.users)
            for nodes, pool, start in self.sides(*sides):
                anchors, own = take(first, batch.nodes.slots[nodes.values]), nodes.values - start
                terms = self.partition(net, anchors, pool, own) - self.match(anchors, take(pool, own))
                contrasts.append((terms * nodes.counts).sum())
        penalty = self.penalised(lambda: squared_norm(net.table, batch.members) / 2)
        return {"ranking": ranking} | self.weighted(contrasts) | penalty
