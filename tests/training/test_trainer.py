"""How the trainer joins its parts, seen through models whose steps can be worked out by hand."""

import numpy as np
import pyarrow as pa
import pytest
import torch

import lightcf
from lightcf.evaluation.holdout import hold_out

LOG = pa.table({"user": list("aabbcc"), "item": list("xyyzzx"), "timestamp": 1.7e9 + np.array([1, 2, 4, 3, 5, 6])})
SETTINGS = {"dim": 8, "sampler": "interaction", "batch_size": 3, "epochs": 2, "sharpening": 0}  # four steps


class Slope(lightcf.Model):
    """Starts at 0 with a gradient that is always -1, so that each of Adam's steps adds the learning rate."""

    name = "slope"

    def initial_weights(self, graph):
        return {"table": torch.zeros(graph.nodes, self.dim)}

    def encode(self, net):
        return net.table

    def loss_terms(self, net, batch):
        return {"ranking": -net.table.sum()}


@pytest.mark.parametrize(
    ("average", "expected"), [(0, 15), (0.5, np.average([8, 12, 14, 15], weights=[1, 2, 4, 8]))], ids=["last", "mean"]
)
def test_the_schedule_runs_on_across_epochs_and_the_average_is_delivered(path, average, expected):
    schedule = {"lr": 8, "lr_decay": 0.5, "lr_decay_steps": 1, "lr_decays": None}
    recommender = lightcf.fit(LOG, Slope, average=average, device=path, **SETTINGS | schedule)
    np.testing.assert_allclose(recommender.scorer.users, expected, rtol=1e-4)


def test_every_epoch_and_step_has_random_numbers_of_its_own(path):
    numbers = []

    class Watching(Slope):
        def epoch_constants(self, graph, draws):
            numbers.append(draws.uniform(1).item())
            return {}

        def loss_terms(self, net, batch):
            numbers.append(net.draws.uniform(1).item())
            return super().loss_terms(net, batch)

    lightcf.fit(LOG, Watching, device=path, **SETTINGS)
    assert len(numbers) == len(set(numbers)) == 2 + 4


@pytest.mark.parametrize("seed", range(3))
def test_validation_takes_each_users_latest_pairs_where_there_are_times(seed):
    _, held_out = hold_out(lightcf.read(LOG), 0.5, seed)
    assert sorted(held_out.times - 1.7e9) == [2, 4, 6]
