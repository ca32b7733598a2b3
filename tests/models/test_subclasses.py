"""What a subclass overrides or adds takes effect, in `fit` and in `update`."""

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

import lightcf
from lightcf import LightcfError, testing
from lightcf.models import MODELS
from lightcf.scorers import Counts

TRAINED = [kind for kind in MODELS.built_in.values() if kind.is_trained]


class Stretching:
    """Learns a factor for each column, which only `encode` uses."""

    def initial_weights(self, graph):
        return super().initial_weights(graph) | {"stretch": torch.ones(self.dim)}

    def encode(self, net):
        return super().encode(net) * net.weights["stretch"]


@pytest.mark.parametrize("as_mixin", [False, True])
@pytest.mark.parametrize("parent", TRAINED)
def test_an_override_of_encode_is_trained_and_delivered(parent, as_mixin, planted):
    class Own(parent):
        def initial_weights(self, graph):
            return super().initial_weights(graph) | {"stretch": torch.ones(self.dim)}

        def encode(self, net):
            return super().encode(net) * net.weights["stretch"]

    class Mixed(Stretching, parent):
        pass

    scorer = lightcf.fit(planted[0], Mixed if as_mixin else Own, dim=8, epochs=1).scorer
    assert scorer.weights["stretch"].std() > 1e-4
    assert scorer.messages is None  # the parent's would explain another model


def test_an_override_of_solve_is_searched_through_a_mixin(planted):
    class ByCount:
        def solve(self, data, seed):
            solved.append(self.rank)
            return Counts(data)

    class Mixed(ByCount, lightcf.GFCF):
        pass

    solved = []
    lightcf.fit(planted[0], Mixed)
    assert len(set(solved)) > 1


class Marked(lightcf.LightGCN):
    """Weights that never move, and whose values say where and for what size of data they were made."""

    def initial_weights(self, graph):
        users, items = graph.users, graph.items
        shapes = {"user": [users], "item": [items, 2], "node": [graph.nodes], "late": [2, items], "fixed": [12, 12]}
        marks = {
            name: (1000.0 * graph.pairs + torch.arange(np.prod(shape))).view(shape)
            for name, shape in (shapes | {"both": [users, items]}).items()
        }
        return super().initial_weights(graph) | marks

    def encode(self, net):
        return super().encode(net) + 0 * sum(values.sum() for values in net.weights.values())


@pytest.mark.parametrize("new_items", [["12"], ["12", "13"]])
def test_update_keeps_a_subclass_and_moves_each_weight_with_its_ids(new_items):
    # There are as many users as items, and as the fixed weight has rows, so sizes alone tell nothing.
    old = lightcf.fit(csr_array(np.eye(12) + np.eye(12, k=1) + np.eye(12, k=2)), Marked, dim=4, epochs=1, average=0)
    news = {"user": ["12", "0", *["1"] * len(new_items)], "item": ["0", "5", *new_items]}
    new = lightcf.update(old, news, remove_users="3", remove_items="7")
    assert (new.record.model, type(new.config.model)) == ("marked", Marked)
    users, items = old.data.users.rows(new.data.users), old.data.items.rows(new.data.items)
    nodes = np.append(users, np.where(items < 0, -1, items + 12))
    before, after = old.scorer.weights, new.scorer.weights
    for name, rows, axis in (("user", users, 0), ("item", items, 0), ("node", nodes, 0), ("late", items, 1)):
        known, fresh = np.flatnonzero(rows >= 0), np.flatnonzero(rows < 0)
        assert np.array_equal(after[name].take(known, axis), before[name].take(rows[known], axis))
        assert set(after[name].take(fresh, axis).ravel() // 1000) == {len(new.data)}
    assert np.array_equal(
        after["both"][users >= 0][:, items >= 0], before["both"][users[users >= 0]][:, items[items >= 0]]
    )
    assert np.array_equal(after["fixed"], before["fixed"])


def test_update_takes_a_rate_and_refuses_another_size(planted):
    old = lightcf.fit(planted[0], dim=8, epochs=2)
    slow, usual = (lightcf.update(old, epochs=2, **changes) for changes in ({"lr": 1e-6}, {}))
    moved = [np.abs(each.scorer.weights["table"] - old.scorer.weights["table"]).max() for each in (slow, usual)]
    assert moved[0] < 1e-4 < 0.01 < moved[1]
    assert slow.record.settings["lr"] == 1e-6
    with pytest.raises(LightcfError, match="cannot change a model's size"):
        lightcf.update(old, planted[1], dim=16)


class Unfinished(lightcf.Model):
    pass


class ItemsOnly(lightcf.Model):
    def encode(self, net):
        return net.table[net.graph.users :]


class EachPair(lightcf.Loss):
    def __call__(self, vectors, batch):
        return -batch.margins(vectors)


class Backwards(lightcf.Loss):
    def __call__(self, vectors, batch):
        return batch.margins(vectors).mean()


class Nodes(lightcf.Sampler):
    def pairs(self, pool, draws):
        users, items = pool.pairs().T
        return users, items + len(pool.sizes)


class InOrder(lightcf.Sampler):
    def pairs(self, pool, draws):
        return pool.pairs().T.contiguous()


class Unseeded(lightcf.LightGCN):
    def encode(self, net):
        return net.table * np.random.default_rng().uniform(1, 2)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"model": Unfinished}, "Write its encode"),
        ({"model": ItemsOnly}, "all users, then all items"),
        ({"loss": EachPair}, "must return one number"),
        ({"sampler": Nodes}, "positives from the sampler nodes"),
        ({"metric": lambda ranking: ranking.hits}, "one finite number for each user"),
    ],
)
def test_a_faulty_part_is_named(keywords, message, planted):
    with pytest.raises(LightcfError, match=message):
        lightcf.fit(planted[0], dim=8, max_epochs=1, **keywords)


@pytest.mark.parametrize(
    ("contract", "part", "test", "arguments"),
    [
        (testing.ModelContract, {"model": Unseeded}, "test_the_seed_decides_the_model", []),
        (testing.ModelContract, {"model": Unseeded}, "test_resumes_exactly", []),
        (testing.ClosedFormContract, {"model": lightcf.Popularity}, "test_learns_a_planted_pattern", ["cpu"]),
        (testing.LossContract, {"loss": Backwards}, "test_learns_a_planted_pattern", ["cpu"]),
        (testing.SamplerContract, {"sampler": InOrder}, "test_each_epoch_is_drawn_afresh", ["cpu"]),
        (testing.MetricContract, {"metric": lambda it: -it.hits.sum(1)}, "test_a_hit_is_worth_more_than_a_miss", []),
    ],
)
def test_the_contracts_catch_a_faulty_part(contract, part, test, arguments):
    with pytest.raises(AssertionError):
        getattr(type("Faulty", (contract,), part)(), test)(*arguments)
