"""The built-in parts keep the contracts of `lightcf.testing`, and the built-in models some more."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import lightcf
from lightcf import testing
from lightcf.evaluation import METRICS
from lightcf.losses import LOSSES, DirectAU
from lightcf.models import MODELS, Contrastive, Model
from lightcf.ops import memory
from lightcf.samplers import SAMPLERS
from lightcf.training.trainer import Trainer

TRAINED = [name for name, kind in MODELS.built_in.items() if issubclass(kind, Model)]
CONTRASTIVE = [name for name, kind in MODELS.built_in.items() if issubclass(kind, Contrastive)]


def fit(data, name, **settings):
    return lightcf.fit(data, name, **{"dim": 8, "epochs": 2} | settings)


class TestTrainedModels(testing.ModelContract):
    @pytest.fixture(autouse=True, params=TRAINED)
    def each(self, request):
        self.model = MODELS.find(request.param)

    def test_resumes_exactly(self):
        self.settings = {"batch_size": 128} | ({"candidates": 16} if self.model.name in CONTRASTIVE else {})
        super().test_resumes_exactly()


@pytest.mark.usefixtures("few_candidates")
class TestOtherModels(testing.ClosedFormContract):
    @pytest.fixture(autouse=True, params=[name for name in MODELS.built_in if name not in (*TRAINED, "temporal")])
    def each(self, request):
        self.model = MODELS.find(request.param)

    def test_learns_a_planted_pattern(self, device):
        if self.model is lightcf.Popularity:
            assert 3 * self.fit().evaluate(testing.planted()[1], k=5)["recall@5"] < self.least_recall
        else:
            super().test_learns_a_planted_pattern(device)


class TestLosses(testing.LossContract):
    @pytest.fixture(autouse=True, params=LOSSES.built_in)
    def each(self, request):
        self.loss = DirectAU(uniformity=0.5) if request.param == "directau" else LOSSES.find(request.param)


class TestSamplers(testing.SamplerContract):
    @pytest.fixture(autouse=True, params=SAMPLERS.built_in)
    def each(self, request):
        self.sampler = SAMPLERS.find(request.param)
        self.settings = {"batch_users": 32} if "batch" in request.param else {}


class TestMetrics(testing.MetricContract):
    @pytest.fixture(autouse=True, params=METRICS.built_in)
    def each(self, request):
        self.metric = METRICS.find(request.param)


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
    + [("lightgcn", {"loss": loss}) for loss in LOSSES.built_in],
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
