"""What the contrastive models share."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor

from lightcf.models.base import Model, Network
from lightcf.ops import Distinct, logsumexp, take
from lightcf.util.settings import MOST_FACTOR

ANCHORS_PER_DRAW = 512  # share one sample of candidates
ABSENT = -1e30  # as a bias; unlike -inf it is safe in a sample that holds nothing else


class Contrastive(Model):
    """A trained model with a contrastive term: the settings and the helpers for writing one."""

    # A contrast wants smaller, steadier steps than a ranking loss alone.
    training: ClassVar[dict[str, Any]] = {
        "negatives": 256,
        "steps_per_epoch": 16,
        "lr": 0.02,
        "adam_beta1": 0.9,
        "adam_beta2": 0.999,
        "average": 0.97,
        "sharpening": 0,
        "min_gain": 0,
        "refit": None,
        "validation_users": 8192,
    }
    loss_keywords: ClassVar[dict[str, str]] = {"temperature": "softmax_temperature"}
    tables: ClassVar[int] = 16

    dim: int = Field(64, ge=1, le=1024, description="Length of each vector.")
    init_std: float | None = Field(
        None, gt=0, le=MOST_FACTOR, description="Spread of a normal start; none for Xavier's."
    )
    layers: int = Field(2, ge=1, le=16, description="Products with the graph.")
    contrast: float = Field(0.2, ge=0, le=MOST_FACTOR, description="Weight of the contrastive term; 0 switches it off.")
    contrast_sides: Literal["both", "users", "items"] = Field("both", description="Whose contrast counts.")
    temperature: float = Field(0.2, ge=1e-4, le=1e4, description="Divides the logits of the contrast.")
    candidates: int | None = Field(
        256, ge=2, le=65536, description="Candidates sampled for each anchor; none for all of them."
    )

    def sides(self, users: Any, items: Any) -> Iterator[Any]:
        """Yield `users`, `items` or both: those whose contrast is switched on."""
        for side, value in (("users", users), ("items", items)):
            if self.contrast and self.contrast_sides in ("both", side):
                yield value

    def weighted(self, contrasts: list[Tensor]) -> dict[str, Tensor]:
        """Return the term `contrast` × the sum of `contrasts`, or none if there are none."""
        return {"contrast": self.contrast * torch.stack(contrasts).sum()} if contrasts else {}

    def partition(self, net: Network, anchors: Tensor, pool: Tensor, own: Tensor, bias: Tensor | None = None) -> Tensor:
        """Return each anchor's log-sum-exp over `pool`, whose row `own[n]` is anchor n's other view.

        With `candidates`, the sum is estimated without bias: the own term exactly, and one row from each of
        that many equal stretches of the pool. Rows whose `bias` is `ABSENT` take up no room in those.
        """
        if self.candidates is None or len(pool) <= self.candidates:
            return logsumexp(anchors, pool, self.temperature, bias=bias)
        assert net.draws is not None
        counted = None if bias is None else (bias > ABSENT).cumsum(0)
        size = len(pool) if counted is None else counted[-1]
        edges = torch.arange(self.candidates + 1, device=own.device) * size // self.candidates
        groups, sizes = -(-len(anchors) // ANCHORS_PER_DRAW), edges.diff()
        picks = edges[:-1] + (net.draws.uniform(groups, self.candidates) * sizes).long().minimum(sizes - 1)
        picks = picks if counted is None else torch.searchsorted(counted, picks, right=True)
        sample = take(pool, picks.flatten()).unflatten(0, picks.shape)
        weights = sizes.to(pool.dtype).log().clamp(min=ABSENT) + (0 if bias is None else bias[picks])
        others = logsumexp(anchors, sample, self.temperature, bias=weights, skip_own=True, ids=(own, picks))
        return torch.logaddexp(others, self.match(anchors, take(pool, own)))

    def match(self, anchors: Tensor, views: Tensor) -> Tensor:
        """Return each anchor's logit with its own other view."""
        return (anchors * views).sum(1) / self.temperature

    def nce(self, net: Network, anchors: Tensor, views: Tensor, nodes: Distinct) -> Tensor:
        """Return InfoNCE among `nodes`, given two views of them: a term for each, and 0 for a repeat."""
        present, own = nodes.counts > 0, torch.arange(len(views), dtype=torch.int32, device=views.device)
        return (self.partition(net, anchors, views, own, ABSENT * ~present) - self.match(anchors, views)) * present

    def mean_nce(self, net: Network, anchors: Tensor, views: Tensor, nodes: Distinct) -> Tensor:
        """Return the mean of `nce` over the distinct nodes."""
        return self.nce(net, anchors, views, nodes).sum() / (nodes.counts > 0).sum()
