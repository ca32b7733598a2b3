"""What a sampler does to the data, measured on one epoch."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch

from lightcf.samplers import Pool, Sampler, UserBatch
from lightcf.study.split import Split
from lightcf.training.devices import seed_torch, torch_for_training


class Diagnosis(NamedTuple):
    """One epoch of a sampler."""

    updates_per_epoch: int
    pairs_per_step: int  # the median, which a short last batch does not move
    users_per_step: int
    exposure: list[float]  # draws an epoch of each training pair, by group of user activity


class Samplers:
    """Measures samplers on a study's training data, each once."""

    def __init__(self, split: Split) -> None:
        self._split, self._measured = split, cache(self._measure)

    def diagnose(self, sampler: Sampler) -> Diagnosis:
        """Return what an epoch of this sampler holds."""
        return self._measured(type(sampler), sampler.model_dump_json())

    def matched(self, sampler: Sampler) -> Sampler:
        """Give a user-batch sampler as many users a step as yield the other samplers' pairs a step."""
        if not isinstance(sampler, UserBatch) or "batch_users" in sampler.model_fields_set:
            return sampler
        degrees = np.diff(self._split.train.matrix.indptr)
        pairs = min(sampler.pairs_per_step(len(self._split.train)), len(self._split.train))
        per_user = np.minimum(degrees[degrees > 0], sampler.per_user).mean()
        return sampler.model_copy(update={"batch_users": max(1, round(float(pairs / per_user)))})

    def _measure(self, kind: type[Sampler], settings: str) -> Diagnosis:
        graph, groups, cpu = self._split.train.graph, self._split.user_groups, torch.device("cpu")
        with torch_for_training(cpu):
            seed_torch(0, cpu)
            epoch = kind.model_validate_json(settings).draw(Pool.of(graph, False), np.random.default_rng(0))
        users = epoch.users.numpy()
        steps = [users[first:last] for first, last in pairwise(epoch.cuts)]
        full = steps[:-1] or steps
        exposure = groups.sums(users) / groups.sums(np.arange(graph.shape[0]), np.diff(graph.indptr))
        sizes = np.median([(len(step), len(np.unique(step))) for step in full], 0)
        return Diagnosis(len(steps), int(sizes[0]), int(sizes[1]), exposure.tolist())
