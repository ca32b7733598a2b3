"""Validation lists on the device that trains."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from lightcf.ops.sampling import runs
from lightcf.scorers.query import Filter, Query, Ranked
from lightcf.scorers.vectors import Vectors

SCORES_PER_BLOCK = 1 << 26


@dataclass(eq=False)
class OnDevice(Vectors):
    device: str = "cpu"

    def top_k(self, query: Query, k: int, keep: Filter) -> Ranked:
        users, placed = query.users, partial(torch.as_tensor, device=self.device)
        catalogue, barred, seen = placed(self.items), placed(~keep.allowed), placed(keep.seen)
        shape, size = (len(users), min(k, len(catalogue))), max(SCORES_PER_BLOCK // len(catalogue), 1)
        items, scores = np.empty(shape, np.int32), np.empty(shape, np.float32)
        for block in (slice(first, first + size) for first in range(0, len(users), size)):
            table = (placed(self.users[users[block]]) @ catalogue.T).masked_fill_(barred, -torch.inf)
            starts, stops = placed(keep.spans[block]).T
            owners, places = runs(stops - starts)
            table[owners, seen[starts[owners] + places]] = -torch.inf
            scores[block], items[block] = (part.cpu().numpy() for part in table.topk(shape[1]))
        return np.where(scores > -np.inf, items, -1), scores
