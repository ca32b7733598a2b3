import signal
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest
import torch

import lightcf
from lightcf import Diverged, LightcfError, LightGCN
from lightcf.training import checkpoint

OUT = Path("model.safetensors")
SETTINGS = {"dim": 8, "lr": 0.05, "batch_size": 256, "edge_dropout": 0.2, "average": 0.5, "l2": 1e-4, "out": OUT}
SEARCH = {"patience": 2, "max_epochs": 30, "lr_decay": 0.9, "lr_decay_steps": 2}


@contextmanager
def eventful(step, event):
    """LightGCN's loss terms pass through `event` at one step of the run, counted from 1 across both phases."""
    steps, usual = count(1), LightGCN.loss_terms

    def loss_terms(self, net, batch):
        terms = usual(self, net, batch)
        return (event(terms) or terms) if next(steps) == step else terms

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LightGCN, "loss_terms", loss_terms)
        yield


def interrupt(data, step, number=signal.SIGINT, **settings):
    with (
        pytest.raises(KeyboardInterrupt, match=r"is in .*\.checkpoint"),
        eventful(step, lambda _: signal.raise_signal(number)),
    ):
        lightcf.fit(data, **SETTINGS | settings)


def finished(data, **settings):
    recommender = lightcf.fit(data, LightGCN, **SETTINGS | settings)
    return recommender, OUT.read_bytes()


def checkpoints():
    return list(Path().glob("*.checkpoint"))


@pytest.mark.parametrize("moment", ["first step", "epoch's end", "search's end", "final phase", "last step"])
def test_a_resumed_search_ends_in_the_same_file(planted, path, moment):
    whole, expected = finished(planted[0], **SEARCH)
    search = [epoch["steps"] for epoch in whole.history if epoch["phase"] == "search"]
    steps = {"first step": 1, "epoch's end": search[1], "search's end": search[-1], "final phase": search[-1] + 2}
    OUT.write_bytes(b"an earlier model")
    interrupt(planted[0], steps.get(moment, search[-1] + whole.history[-1]["steps"]), **SEARCH)
    assert OUT.read_bytes() == b"an earlier model"
    assert finished(planted[0], resume=True, **SEARCH)[1] == expected
    assert not checkpoints()


@pytest.mark.parametrize("sampler", ["interaction", "user-batch"])
def test_a_run_may_be_stopped_again_and_again_without_repeating_work(planted, sampler):
    settings = {"epochs": 3, "loss": "bpr", "sampler": sampler}
    settings |= {"batch_users": 32, "batch_size": None} if sampler == "user-batch" else {}
    whole, expected = finished(planted[0], **settings)
    interrupt(planted[0], 2, **settings)
    interrupt(planted[0], 4, signal.SIGTERM, resume=True, **settings)
    with eventful(whole.about["steps"] - 6 + 1, lambda _: pytest.fail("steps were repeated")):
        lightcf.fit(planted[0], resume=True, **SETTINGS | settings)
    assert OUT.read_bytes() == expected


def test_the_best_model_so_far_survives_when_validation_is_supplied(planted):
    train, valid = planted
    whole, expected = finished(train, valid=valid, **SEARCH)
    assert whole.history[-1]["steps"] > whole.about["steps"]
    interrupt(train, whole.about["steps"] + 1, valid=valid, **SEARCH)
    assert finished(train, valid=valid, resume=True, **SEARCH)[1] == expected


def test_a_crash_resumes_from_the_periodic_checkpoint(planted, monkeypatch):
    _, expected = finished(planted[0], epochs=3)
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", -1)
    with pytest.raises(ZeroDivisionError), eventful(6, lambda _: 1 / 0):
        lightcf.fit(planted[0], epochs=3, **SETTINGS)
    assert finished(planted[0], epochs=3, resume=True)[1] == expected


@pytest.mark.parametrize(
    ("part", "changes", "named"), [(1, {}, "other data"), (0, {"lr": 0.01}, "lr=0.05"), (0, {"seed": 1}, "seed=0")]
)
def test_resuming_needs_the_same_data_and_settings(planted, part, changes, named):
    interrupt(planted[0], 1, epochs=2)
    with pytest.raises(LightcfError, match=named):
        finished(planted[part], epochs=2, resume=True, **changes)
    finished(planted[part], epochs=2, **changes)
    assert len(checkpoints()) == 1


def test_a_checkpoint_is_not_a_model(planted):
    interrupt(planted[0], 1, epochs=2)
    with pytest.raises(LightcfError, match="--resume"):
        lightcf.load(*checkpoints())


@pytest.mark.parametrize(
    ("spoil", "named"),
    [(lambda x: x * torch.nan, "penalty term"), (lambda x: (x - x.detach()).sqrt(), "gradient")],
)
def test_divergence_is_named_and_keeps_the_last_good_step(planted, path, spoil, named):
    _, expected = finished(planted[0], epochs=3)
    OUT.write_bytes(b"an earlier model")
    spoiled = eventful(6, lambda terms: terms | {"penalty": spoil(terms["penalty"])})
    with pytest.raises(Diverged, match=rf"{named} .* step 6 .*\.checkpoint"), spoiled:
        lightcf.fit(planted[0], epochs=3, **SETTINGS)
    assert OUT.read_bytes() == b"an earlier model"
    assert finished(planted[0], epochs=3, resume=True)[1] == expected


@pytest.mark.parametrize("other", [{}, {"out": "other.safetensors"}, {"out": None, "resume": True}])
def test_a_fit_leaves_a_stopped_fits_checkpoint_alone(planted, monkeypatch, other):
    interrupt(planted[0], 2, epochs=2)
    stopped = {path: path.read_bytes() for path in checkpoints()}
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", -1)
    lightcf.fit(planted[0], epochs=2, **SETTINGS | other)
    assert {path: path.read_bytes() for path in checkpoints()} == stopped
    finished(planted[0], epochs=2, resume=True)
    assert not [*checkpoints(), *Path().glob(".*")]


def test_a_running_fits_checkpoint_is_only_read():
    with checkpoint.Checkpoints(OUT) as running, checkpoint.Checkpoints(OUT) as resumed:
        path = checkpoint.Checkpoint(running, {}).save({"step": 1}, {})
        second = checkpoint.Checkpoint(resumed, {})
        assert second.load()[0] == {"step": 1}
        assert second.save({"step": 2}, {}) != path
        resumed.delete()
        assert checkpoints() == [path]
