"""What every registered model must do."""

import signal

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.utils._python_dispatch import TorchDispatchMode

import lightcf
from lightcf import losses, samplers
from lightcf.models import MODELS, Contrastive, Model
from lightcf.ops import memory
from lightcf.training.trainer import Trainer

TRAINED = [name for name, kind in MODELS.built_in.items() if issubclass(kind, Model)]
CONTRASTIVE = [name for name, kind in MODELS.built_in.items() if issubclass(kind, Contrastive)]
SAMPLERS = list(samplers.SAMPLERS.built_in)
LOSSES = list(losses.LOSSES.built_in)


def fit(data, name, **settings):
    return lightcf.fit(data, name, **({"dim": 8, "epochs": 2} if name in TRAINED else {}) | settings)


def saved(recommender, folder):
    recommender.save(folder / "model.safetensors")
    return (folder / "model.safetensors").read_bytes()


def is_finite(recommender):
    return all(np.isfinite(values).all() for values in recommender.scorer.arrays().values())


@pytest.mark.parametrize("name", [name for name in MODELS.built_in if name != "popularity"])
def test_learns_a_planted_pattern(name, planted, path):
    train, test = planted
    settings = {"epochs": 25, "batch_size": 256} if name in TRAINED else {}
    recall = fit(train, name, device=path, **settings).evaluate(test, k=5)["recall@5"]
    assert recall > 0.6 > 3 * fit(train, "popularity").evaluate(test, k=5)["recall@5"]


@pytest.mark.parametrize("name", MODELS.built_in)
def test_the_seed_decides_the_model(name, planted, tmp_path):
    first, again, other = (fit(planted[0], name, seed=seed) for seed in (1, 1, 2))
    assert saved(first, tmp_path) == saved(again, tmp_path)
    if name in TRAINED:
        assert not np.array_equal(first.scorer.items, other.scorer.items)


@pytest.mark.parametrize("name", MODELS.built_in)
def test_saves_and_loads(name, planted):
    recommender = fit(planted[0], name, out="model.safetensors")
    users = planted[0].users
    assert lightcf.load("model.safetensors").recommend(users).equals(recommender.recommend(users))


@pytest.mark.parametrize("name", TRAINED)
def test_resumes_exactly(name, planted, tmp_path):
    settings = {"epochs": 3, "batch_size": 128, "edge_dropout": 0.2} | (
        {"candidates": 16} if name in CONTRASTIVE else {}
    )
    whole = saved(fit(planted[0], name, **settings), tmp_path)

    class Interrupt(lightcf.Callback):
        def on_step(self, run):
            if run.steps == 8:
                signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        fit(planted[0], name, callbacks=[Interrupt()], **settings)
    assert saved(fit(planted[0], name, resume=True, **settings), tmp_path) == whole


@pytest.mark.parametrize("preset", [None, "paper"])
@pytest.mark.parametrize("name", TRAINED)
def test_survives_isolated_nodes_and_a_batch_of_one(name, preset, path):
    # The last user and the last item are known only through a dislike, so they have no edge.
    data = lightcf.read(csr_array(np.array([[1.0, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0, -1]])))
    assert (len(data.users), len(data.items), len(data)) == (3, 4, 4)
    recommender = fit(data, name, preset=preset, device=path, sampler="interaction", batch_size=1)
    assert recommender.about["steps"] == 8
    assert is_finite(recommender)
    assert recommender.recommend("0")["item"].to_pylist() == ["2"]


@pytest.mark.parametrize("name", TRAINED)
def test_runs_under_every_sampler_and_loss(name, planted, path):
    settings = [{"preset": "paper", "sampler": sampler} for sampler in SAMPLERS]
    settings += [{"loss": loss} for loss in LOSSES]
    models = [fit(planted[0], name, device=path, epochs=1, **each) for each in settings]
    assert all(map(is_finite, models))
    assert len({model.history[0]["loss"]["ranking"] for model in models}) == len(settings)


@pytest.mark.parametrize("name", TRAINED)
def test_every_preset_is_valid(name, planted):
    for preset in MODELS.built_in[name].presets:
        assert is_finite(fit(planted[0], name, preset=preset, epochs=1))


@pytest.mark.parametrize("name", CONTRASTIVE)
def test_each_contrast_can_be_switched_off(name, planted):
    def terms(**settings):
        return fit(planted[0], name, preset="paper", epochs=1, **settings).history[0]["loss"]

    assert "contrast" not in terms(contrast=0)
    users, items, both = (terms(contrast_sides=side)["contrast"] for side in ("users", "items", "both"))
    assert min(users, items) > 0
    assert users + items == pytest.approx(both, rel=1e-4)


class NoReading(TorchDispatchMode):
    """Fails on an operation for which a GPU's host would wait: one whose result or shape depends on values."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        by_numbers = operation is torch.ops.aten.index.Tensor and all(
            i is None or i.dtype != torch.bool for i in args[1]
        )
        assert by_numbers or not {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & {*operation.tags}
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize(
    ("name", "settings"),
    [(name, {}) for name in TRAINED]
    + [(name, {"preset": "paper", "edge_dropout": 0.2, "edge_mask": "exact"}) for name in TRAINED]
    + [("lightgcn", {"loss": loss}) for loss in LOSSES],
)
def test_a_portable_step_never_reads_a_value(name, settings, planted, monkeypatch):
    device, step, steps = "cuda" if torch.cuda.is_available() else "cpu", Trainer.step, []

    reads = []

    def watched(*arguments):
        with monkeypatch.context() as patch, NoReading():
            for method in ("tolist", "numpy", "cpu"):
                patch.setattr(torch.Tensor, method, None, raising=False)
            patch.setattr(Trainer, "_read", lambda trainer, names: reads.append(names))
            steps.append(step(*arguments))
        if reads:  # on a GPU, once in many steps
            arguments[0]._read(reads.pop())
        return steps[-1]

    monkeypatch.setattr(memory, "COMPILED_DEVICES", ())
    monkeypatch.setattr(Trainer, "step", watched)
    assert fit(planted[0], name, device=device, **settings).about["steps"] == len(steps)
