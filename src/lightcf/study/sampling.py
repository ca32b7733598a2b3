"""What a sampler does to the data, measured on one epoch."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch

from lightcf.study.split import Split
from lightcf.training.devices import borrowed_torch
from lightcf.training.samplers import EPOCH_USERS, Sampler
from lightcf.training.settings import Training

SAMPLER_SETTINGS = {"sampler", "batch_size", "steps_per_epoch", "batch_users", "per_user", "epoch_users"}


class Diagnosis(NamedTuple):
    updates_per_epoch: int
    pairs_per_step: int  # the median, which a short last batch does not move
    users_per_step: int
    exposure: list[float]  # draws an epoch of each training pair, by group of user activity


class Samplers:
    def __init__(self, split: Split) -> None:
        self._split, self._measured = split, cache(self._measure)

    def diagnose(self, training: Training) -> Diagnosis:
        return self._measured(Training(**training.model_dump(include=SAMPLER_SETTINGS)))

    def matched(self, training: Training) -> Training:
        """Give a user-batch sampler as many users a step as yield the other samplers' pairs a step."""
        if training.sampler not in EPOCH_USERS or "batch_users" in training.model_fields_set:
            return training
        pairs = self.diagnose(training.model_copy(update={"sampler": "interaction"})).pairs_per_step
        degrees = np.diff(self._split.train.matrix.indptr)
        per_user = np.minimum(degrees[degrees > 0], training.per_user).mean()
        return training.model_copy(update={"batch_users": max(1, round(float(pairs / per_user)))})

    def _measure(self, training: Training) -> Diagnosis:
        graph, groups = self._split.train.graph, self._split.user_groups
        with borrowed_torch(torch.device("cpu")):
            epoch = Sampler(graph, training, negatives=False).draw(np.random.default_rng(0))
        users = epoch.users.numpy()
        steps = [users[first:last] for first, last in pairwise(epoch.cuts)]
        full = steps[:-1] or steps
        exposure = groups.sums(users) / groups.sums(np.arange(graph.shape[0]), np.diff(graph.indptr))
        sizes = np.median([(len(step), len(np.unique(step))) for step in full], 0)
        return Diagnosis(len(steps), int(sizes[0]), int(sizes[1]), exposure.tolist())
