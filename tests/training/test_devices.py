"""Devices that cannot be used or are too small, and whole fits on a GPU where there is one."""

import signal

import numpy as np
import pytest
import torch

import lightcf
from lightcf import Diverged, LightcfError
from lightcf.fitting import limits
from lightcf.models import MODELS, Contrastive, Model
from lightcf.training import devices, trainer
from lightcf.training.config import configure

CUDA = torch.device("cuda", 0)
TRAINED = [name for name, kind in MODELS.built_in.items() if issubclass(kind, Model)]
SMALL = {"dim": 8, "batch_size": 128, "lr": 0.01, "device": "cuda", "progress": False}

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def failing(error):
    def fail(*arguments, **keywords):
        raise error

    return fail


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (RuntimeError("The NVIDIA driver on your system is too old. Please update it."), "is too old"),
        (RuntimeError("CUDA error: no kernel image is available\nFor debugging consider"), "image is available"),
        (AssertionError("Torch not compiled with CUDA enabled"), "CUDA enabled"),
    ],
)
def test_a_device_that_is_counted_but_cannot_be_used_is_refused(monkeypatch, error, cause):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", failing(error))
    with pytest.raises(LightcfError, match=rf"cannot use the device 'cuda': .*{cause}\. Use cpu"):
        devices.find_device("cuda")


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB."), LightcfError),
        (RuntimeError("Triton Error [CUDA]: out of memory"), LightcfError),
        (RuntimeError("something else"), RuntimeError),
    ],
)
def test_running_out_of_memory_in_training_is_one_clear_error(planted, monkeypatch, error, raised):
    monkeypatch.setattr(lightcf.LightGCN, "loss_terms", failing(error))
    with pytest.raises(raised, match=r"ran out of memory\. Lower dim" if raised is LightcfError else "something"):
        lightcf.fit(planted[0], dim=8)


def test_a_job_that_cannot_fit_on_the_card_is_refused_before_it_starts(planted, monkeypatch):
    def needed(**settings):
        return limits.card_bytes(planted[0], configure("lightgcn", settings=settings))

    monkeypatch.setattr("lightcf.fitting.job.find_device", lambda name: CUDA)
    monkeypatch.setattr(limits, "free_on_card", lambda device: needed())
    limits.check_card(planted[0], configure("lightgcn"), CUDA)
    assert needed(dim=8) < needed(batch_size=1) < needed() < needed(batch_size=10**4) == needed(batch_size=10**5)
    with pytest.raises(LightcfError, match=r"needs about 0.01 GB on cuda:0, and 0.00 GB is free there. Lower dim"):
        lightcf.fit(planted[0], dim=1024, device="cuda")


def noisy(name):
    """Settings under which each step draws many random numbers."""
    return {"edge_dropout": 0.2} | ({"candidates": 16} if issubclass(MODELS.find(name), Contrastive) else {})


def assert_alike(first, second):
    """A GPU adds in no fixed order, so runs differ by rounding. Other random numbers would differ by far more."""
    for one, other in zip(first.history, second.history, strict=True):
        assert one["loss"] == pytest.approx(other["loss"], rel=1e-3)
    difference = first.scorer.items - second.scorer.items
    assert np.linalg.norm(difference) < 0.01 * np.linalg.norm(first.scorer.items)


@needs_cuda
@pytest.mark.parametrize("name", TRAINED)
def test_on_cuda_a_search_resumes_and_its_model_updates(planted, monkeypatch, name):
    class Interrupt(lightcf.Callback):
        def on_step(self, run):
            if run.steps == 12:  # within an epoch
                signal.raise_signal(signal.SIGINT)

    monkeypatch.setitem(trainer.STEPS_PER_READ, "cuda", 1)
    settings = SMALL | noisy(name) | {"max_epochs": 3, "length_power": 1, "popularity_power": 0}
    whole = lightcf.fit(planted[0], name, **settings)
    with pytest.raises(KeyboardInterrupt):
        lightcf.fit(planted[0], name, callbacks=[Interrupt()], **settings)
    assert_alike(whole, lightcf.fit(planted[0], name, resume=True, out="model.safetensors", **settings))
    news = {"user": ["newcomer"] * 2, "item": ["0", "6"]}
    updated = lightcf.update(lightcf.load("model.safetensors"), news, device="cuda", progress=False)
    assert updated.recommend("newcomer", k=3)["fallback"].to_pylist() == [False] * 3


@needs_cuda
def test_on_cuda_a_step_that_diverges_is_named(planted):
    with pytest.raises(Diverged, match=r"at step 2 .*\.checkpoint"):
        lightcf.fit(planted[0], loss="bpr", epochs=2, **SMALL | {"lr": 1e30})


@needs_cuda
def test_on_cuda_a_full_card_is_one_error_and_the_next_fit_works(planted, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(LightcfError, match="cuda:0 ran out of memory"):
        patch.setattr(lightcf.LightGCN, "loss_terms", lambda *_: torch.empty(10**13, device="cuda"))
        lightcf.fit(planted[0], epochs=1, **SMALL)
    assert lightcf.fit(planted[0], epochs=1, **SMALL).record.epochs == 1


@needs_cuda
def test_on_cuda_the_commands_auto_and_compare_work(shop, cli):
    assert cli("fit", "train.csv", "--model", "auto", "--device", "cuda", "--out", "auto.safetensors").status == 0
    assert {"lightgcn", "mf", "simgcl"} <= lightcf.load("auto.safetensors").record.tried.keys()
    assert cli("update", "auto.safetensors", "test.csv", "--device", "cuda", "--out", "new.safetensors").status == 0
    flags = "--models", "lightgcn,simgcl", "--seeds", 1, "--device", "cuda", "--out", "study", "--json"
    recalls = {run["model"]: run["recall@20"] for run in cli("compare", "train.csv", *flags).json["runs"]}
    assert min(recalls["lightgcn"], recalls["simgcl"]) > recalls["popularity"]


@needs_cuda
def test_on_cuda_parts_that_count_wait_and_draw_on_the_host_train_as_on_the_cpu(planted):
    class Warming(lightcf.LightGCN):
        def loss_terms(self, net, batch):
            terms = super().loss_terms(net, batch)
            seen.append(terms["ranking"].item())
            return terms | {"ramp": 1e-4 * len(seen) * net.table[batch.users.unique()].square().sum()}

    class Hosted(lightcf.Loss):
        paired_negatives = False

        def draw_negatives(self, graph, draws, pairs):
            return torch.from_numpy(rng.integers(graph.users, graph.nodes, pairs))

        def __call__(self, vectors, batch):
            return torch.nn.functional.softplus(-rng.uniform(1, 3) * batch.margins(vectors)).mean()

    class Shuffled(lightcf.Sampler):
        def pairs(self, pool, draws):
            return torch.from_numpy(rng.permutation(pool.matrix.nonzero(), axis=1))

    runs = []
    for device in "cuda", "cpu":
        for parts in {"model": Warming, "loss": Hosted}, {"loss": Hosted}:
            seen, rng = [], np.random.default_rng(0)
            runs.append(lightcf.fit(planted[0], sampler=Shuffled, epochs=4, **parts | SMALL | {"device": device}))
            assert len(seen) == runs[-1].record.steps * ("model" in parts)
    assert_alike(runs[0], runs[2])
    assert_alike(runs[1], runs[3])
    with_negatives = lightcf.fit(planted[0], sampler=Shuffled, loss="bpr", epochs=20, **SMALL)
    assert with_negatives.evaluate(planted[1], k=5)["recall@5"] > 0.6


@needs_cuda
def test_on_cuda_the_time_aware_default_is_as_good_as_on_the_cpu_and_updates():
    past, later = lightcf.sample_shop(dated=True).split(0.1, by="time")
    on_card, on_host = (lightcf.fit(past, device=device, progress=False) for device in ("cuda", "cpu"))
    assert on_card.record.model == "temporal"
    assert on_card.evaluate(later)["ndcg@20"] == pytest.approx(on_host.evaluate(later)["ndcg@20"], rel=0.1)
    assert len(lightcf.update(on_card, later, device="cuda", progress=False).data) > len(past)
