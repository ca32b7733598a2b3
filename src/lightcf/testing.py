"""Tests that every model, loss, sampler and metric should pass. They need pytest.

Subclass a contract in a test file, and name the part:

    class TestMine(lightcf.testing.ModelContract):
        model = Mine
"""

import signal
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

import lightcf
from lightcf.data import Interactions
from lightcf.evaluation import Metric, Ranking
from lightcf.evaluation.metrics import named_metric
from lightcf.losses import LOSSES, Loss
from lightcf.models import Method
from lightcf.ops import memory
from lightcf.recommender import Recommender
from lightcf.samplers import SAMPLERS, Epoch, Pool, Sampler
from lightcf.training.callbacks import Callback
from lightcf.training.config import TrainingConfig, configure
from lightcf.training.run import Run

__all__ = ["ClosedFormContract", "LossContract", "MetricContract", "ModelContract", "SamplerContract", "planted"]


@cache
def planted() -> tuple[Interactions, Interactions]:
    """Return training and test pairs of 120 users and 60 items in six groups. Users like mostly their own group's."""
    same_group = np.arange(120)[:, None] % 6 == np.arange(60) % 6
    liked = np.random.default_rng(0).random(same_group.shape) < np.where(same_group, 0.8, 0.02)
    return lightcf.read(csr_array(liked)).split(test=0.25, seed=0)


class Contract:
    """What a fit must do, whichever of its parts is under test.

    Attributes:
        settings: Keywords for every fit, such as settings that suit a small log.
        least_recall: The recall@5 to reach on the `planted` pairs, where popularity gets under 0.2.
    """

    settings: ClassVar[dict[str, Any]] = {}
    least_recall = 0.6
    _enough_training: ClassVar[dict[str, Any]] = {"epochs": 25, "batch_size": 256}
    _short_training: ClassVar[dict[str, Any]] = {"dim": 8, "epochs": 2}

    @pytest.fixture(autouse=True)
    def _in_own_folder(self, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
        monkeypatch.chdir(tmp_path)

    @pytest.fixture(params=["compiled", "portable", *["cuda"] * torch.cuda.is_available()])
    def device(self, request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> str:
        """Run a test with the CPU's kernels, with the plain PyTorch that a GPU runs, and on a GPU if there is one."""
        if request.param == "portable":
            monkeypatch.setattr(memory, "COMPILED_DEVICES", ())
        return "cuda" if request.param == "cuda" else "cpu"

    def part(self) -> dict[str, Any]:
        """Return the part under test, as a keyword for `fit` and `update`."""
        raise NotImplementedError

    def fit(self, data: Interactions | None = None, /, **changes: Any) -> Recommender:
        """Return a short fit with the part under test, by default to the `planted` training pairs."""
        keywords = self._short_training | self.settings | self.part() | changes
        return lightcf.fit(planted()[0] if data is None else data, progress=False, **keywords)

    def test_learns_a_planted_pattern(self, device: str) -> None:
        recall = self.fit(device=device, **self._enough_training).evaluate(planted()[1], k=5)["recall@5"]
        assert recall > self.least_recall, f"recall@5 is only {recall:.3f}"

    def test_the_seed_decides_the_model(self) -> None:
        first, again = self.fit(seed=1), self.fit(seed=1)
        assert _saved(first) == _saved(again), "two fits with one seed differ"
        if first.history:
            other = self.fit(seed=2).scorer.arrays()["items"]
            assert not np.array_equal(first.scorer.arrays()["items"], other), "the seed changes nothing"

    def test_saves_loads_and_updates(self) -> None:
        fitted, users = self.fit(out="model.safetensors"), planted()[0].users
        loaded, lists = lightcf.load("model.safetensors"), fitted.recommend(users, k=10)
        assert loaded.recommend(users, k=10).equals(lists), "the file gives other lists"
        alone, among_others = loaded.recommend(lists["user"][-1].as_py(), k=10)["score"], lists["score"][-10:]
        assert np.allclose(alone, among_others, rtol=1e-3, atol=1e-5), "a user's scores depend on who else is asked"
        assert loaded.recommend(history=["0", "6"]).equals(fitted.recommend(history=["0", "6"])), "fold-in differs"
        news = {"user": ["newcomer", "newcomer", "6"], "item": ["0", "novelty", "novelty"]}
        updated = lightcf.update(loaded, news, remove_users="1", progress=False, **self.part())
        assert updated.record.model == fitted.record.model, f"the update made a {updated.record.model}"
        assert updated.recommend("newcomer", k=3)["fallback"].to_pylist() == [False] * 3, "a new user has no list"
        _assert_finite(updated)


class ClosedFormContract(Contract):
    """The tests of a model that needs no training. Set `model` to its class or an object."""

    model: Method | type[Method]
    _enough_training: ClassVar[dict[str, Any]] = {}
    _short_training: ClassVar[dict[str, Any]] = {}

    def part(self) -> dict[str, Any]:
        return {"model": self.model}

    def test_survives_isolated_nodes(self) -> None:
        _assert_lists_only_liked_items(self.fit(_with_isolated_nodes()))


class TrainingContract(Contract):
    """What a model, a loss and a sampler must all do in training."""

    def test_resumes_exactly(self) -> None:
        settings = {"epochs": 3, "edge_dropout": 0.2}
        whole = self.fit(**settings)
        with pytest.raises(KeyboardInterrupt):
            self.fit(callbacks=[_Interrupt(whole.record.steps // 2)], **settings)
        assert _saved(self.fit(resume=True, **settings)) == _saved(whole), "training depends on state of its own"


class ModelContract(TrainingContract):
    """The tests of a trained model. Set `model` to its class or an object."""

    model: Method | type[Method]

    def part(self) -> dict[str, Any]:
        return {"model": self.model}

    def test_survives_isolated_nodes_and_a_batch_of_one(self, device: str) -> None:
        for preset in {None, self._paper}:
            settings = {"preset": preset, "device": device, "sampler": "interaction", "batch_size": 1}
            recommender = self.fit(_with_isolated_nodes(), **settings)
            assert recommender.record.steps == 4 * recommender.record.epochs
            _assert_lists_only_liked_items(recommender)

    def test_runs_under_every_sampler_and_loss(self, device: str) -> None:
        settings = [{"preset": self._paper, "sampler": sampler} for sampler in SAMPLERS.built_in]
        settings += [{"loss": loss} for loss in LOSSES.built_in]
        recommenders = [self.fit(device=device, epochs=1, **each) for each in settings]
        _assert_finite(*recommenders)
        losses = {str(each.record.settings): each.history[0]["loss"].get("ranking") for each in recommenders}
        assert len(set(losses.values())) == len(losses), "the term 'ranking' must follow the sampler and the loss"

    def test_every_preset_is_valid(self) -> None:
        if not self.model.presets:
            pytest.skip("The model has no presets.")
        _assert_finite(*(self.fit(preset=preset, epochs=1) for preset in self.model.presets))

    @property
    def _paper(self) -> str | None:
        return "paper" if "paper" in self.model.presets else None


class LossContract(TrainingContract):
    """The tests of a ranking loss. Set `loss` to its class or an object."""

    loss: Loss | type[Loss]
    least_recall = 0.5
    _enough_training: ClassVar[dict[str, Any]] = {"epochs": 10}

    def part(self) -> dict[str, Any]:
        return {"loss": self.loss}

    def test_survives_isolated_nodes_and_a_batch_of_one(self, device: str) -> None:
        _assert_lists_only_liked_items(self.fit(_with_isolated_nodes(), device=device, batch_size=1))


class SamplerContract(TrainingContract):
    """The tests of a sampler. Set `sampler` to its class or an object."""

    sampler: Sampler | type[Sampler]
    least_recall = 0.5
    _enough_training: ClassVar[dict[str, Any]] = {"epochs": 25}

    def part(self) -> dict[str, Any]:
        return {"sampler": self.sampler}

    def test_positives_are_liked_negatives_are_not_and_no_batch_is_empty(self, device: str) -> None:
        # Weights differ, one user has no item, and one has them all.
        log = np.vstack([planted()[0].matrix.toarray() * np.linspace(0.1, 3, 60), np.zeros(60), np.ones(60)])
        (epoch,) = self._epochs(log, device, 1)
        users, positives, negatives = (nodes.cpu().numpy() for nodes in epoch[:3])
        assert log[users, positives].all(), "a positive is not among its user's items"
        assert not log[users, negatives].any(), "a negative is among its user's items"
        assert (epoch.cuts[0], epoch.cuts[-1]) == (0, len(users)), "the cuts leave pairs out"
        assert all(first < last for first, last in pairwise(epoch.cuts)), "a batch is empty"

    def test_each_epoch_is_drawn_afresh(self, device: str) -> None:
        first, second = (torch.cat(each[:2]) for each in self._epochs(planted()[0].matrix.toarray(), device, 2))
        assert not first.equal(second), "two epochs have the same pairs in the same order"

    def _epochs(self, log: np.ndarray, device: str, count: int) -> list[Epoch]:
        config = configure("lightgcn", settings=self.settings | self.part())
        assert isinstance(config, TrainingConfig)
        pool, rng = Pool.of(csr_array(log, dtype=np.float32), True, device), np.random.default_rng(0)
        return [config.sampler.draw(pool, rng) for _ in range(count)]


class MetricContract:
    """The tests of a metric. Set `metric` to the function, or to a class or an object that is called like one."""

    metric: Metric | type[Metric]

    def test_gives_each_user_a_finite_value_of_their_own(self) -> None:
        lists = np.array([[0, 6, 1], [1, 2, -1], [-1, -1, -1], [5, 4, 3]])
        together = self._values(lists)
        assert together.shape == (len(lists),), f"the values have the shape {together.shape}"
        assert np.isfinite(together).all(), f"short and empty lists give {together}"
        np.testing.assert_allclose(np.concatenate([self._values(row[None]) for row in lists]), together)

    def test_a_hit_is_worth_more_than_a_miss(self) -> None:
        hits, misses = self._values(np.array([[0, 6, 12], [1, 2, 3]]))
        assert hits > misses, f"three hits give {hits}, and three misses {misses}"

    def test_chooses_a_setting_and_is_reported(self) -> None:
        (train, test), (name, metric) = planted(), self._named()
        recommender = lightcf.fit(train, "ease", metric=metric, progress=False)
        assert f"{name}@20" in (recommender.record.validation or {})
        assert np.isfinite(recommender.evaluate(test, k=100, metrics=[metric])[f"{name}@100"])

    def _named(self) -> tuple[str, Metric]:
        metric = getattr(type(self), "metric", None) or self.metric  # through `self`, a function would be a method
        return named_metric(metric)

    def _values(self, lists: np.ndarray) -> np.ndarray:
        """The metric for users who all want the first group's ten items."""
        wanted = csr_array(np.tile(np.arange(60) % 6 == 0, (len(lists), 1)))
        return np.asarray(self._named()[1](Ranking.of(lists, wanted, np.full(len(lists), 10), 3, planted()[0])))


class _Interrupt(Callback):
    def __init__(self, steps: int) -> None:
        self._steps = steps

    def on_step(self, run: Run) -> None:
        if run.steps == self._steps:
            signal.raise_signal(signal.SIGINT)


def _with_isolated_nodes() -> Interactions:
    """The last user and the last item are known only through a dislike, so they have no edge."""
    data = lightcf.read(csr_array(np.array([[1.0, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0, -1]])))
    assert (len(data.users), len(data.items), len(data)) == (3, 4, 4)
    return data


def _assert_lists_only_liked_items(recommender: Recommender) -> None:
    _assert_finite(recommender)
    assert recommender.recommend("0")["item"].to_pylist() == ["2"], "one item is left for this user"


def _assert_finite(*recommenders: Recommender) -> None:
    for recommender in recommenders:
        for name, values in recommender.scorer.arrays().items():
            assert np.isfinite(values).all(), f"{name} is not finite under {recommender.record.settings}"


def _saved(recommender: Recommender) -> bytes:
    recommender.save(path := Path("compared.safetensors"))
    return path.read_bytes()
