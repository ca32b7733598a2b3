"""Watching and steering a run, and when its search ends."""

import numpy as np
import pytest

import lightcf
from lightcf.training.early_stopping import EarlyStopping


@pytest.fixture
def fit(planted):
    return lambda *callbacks, **settings: lightcf.fit(planted[0], dim=8, callbacks=callbacks, **settings)


def epochs(recommender):
    return [(line["phase"], line["epoch"]) for line in recommender.history]


def assert_same_vectors(first, second):
    assert all(np.array_equal(values, second.scorer.arrays()[name]) for name, values in first.scorer.arrays().items())


def stop_at(phase, epoch):
    return lambda run: run.stop() if (run.phase, run.epoch) == (phase, epoch) else None


class Until(lightcf.Callback):
    def __init__(self, epoch):
        self.epoch = epoch

    def wants_more(self, run):
        return run.epoch < self.epoch


def test_a_function_sees_every_epoch_of_a_fit_and_of_an_update(fit, planted):
    seen = []

    def note(run):
        seen.append((run.phase, run.epoch))

    fitted = fit(note, max_epochs=3)
    assert seen == epochs(fitted)
    assert seen[:3] == [("search", 1), ("search", 2), ("search", 3)] and seen[-1][0] == "final"
    seen.clear()
    updated = lightcf.update(fitted, planted[1], epochs=5, callbacks=[note, stop_at("final", 2)])
    assert seen == [("final", 1), ("final", 2)]
    assert_same_vectors(updated, lightcf.update(fitted, planted[1], epochs=2))


@pytest.mark.parametrize("others", [[], [Until(6)]], ids=["alone", "against wants_more"])
@pytest.mark.parametrize(("phase", "length"), [("search", "max_epochs"), ("final", "epochs")])
def test_stopping_a_phase_is_as_if_it_had_been_that_long(fit, phase, length, others):
    stopped, short = fit(stop_at(phase, 2), *others, **{length: 10}), fit(**{length: 2})
    assert (stopped.record.epochs, stopped.record.steps) == (short.record.epochs, short.record.steps)
    assert_same_vectors(stopped, short)


def test_a_stop_within_an_epoch_lets_it_finish(fit):
    class Stop(lightcf.Callback):
        def on_step(self, run):
            if run.epoch == 1:
                run.stop()

    assert_same_vectors(fit(Stop(), epochs=10), fit(epochs=2))


def test_the_final_phase_after_a_search_can_be_stopped(fit):
    stopped = fit(stop_at("final", 1), max_epochs=4, refit=None)
    assert (epochs(stopped)[4:], stopped.record.epochs) == ([("final", 1)], 1)


@pytest.mark.parametrize("settings", [{"epochs": 2}, {"max_epochs": 2}])
def test_more_epochs_change_nothing_that_is_delivered(fit, settings):
    longer, plain = fit(Until(5), **settings), fit(**settings)
    assert [epoch for _, epoch in epochs(longer)[:5]] == [1, 2, 3, 4, 5]
    assert (longer.record.epochs, longer.record.steps) == (plain.record.epochs, plain.record.steps)
    assert_same_vectors(longer, plain)


@pytest.mark.parametrize("callbacks", [print, ["print"], [lightcf.Callback]])
def test_anything_else_is_refused(planted, callbacks):
    with pytest.raises(lightcf.LightcfError, match="list of functions"):
        lightcf.fit(planted[0], dim=8, epochs=1, callbacks=callbacks)


@pytest.mark.parametrize(
    ("scores", "min_gain", "best", "last", "converged"),
    [
        ([1, 3, 2, 2, 9, 9], 0, 2, 4, True),  # the 9 comes too late
        ([1, 3, 3, 3, 3, 3], 0, 2, 4, True),  # a tie is no gain
        ([1, 2, 3, 4, 5, 6], 0, 6, 6, False),
        ([1, 2, 3, 4, 3, 3], 0, 4, 6, True),
        ([100, 101, 102, 103, 104, 105], 0.1, 3, 3, True),  # small gains are kept, and earn no patience
        ([100, 106, 112, 112, 112, 112], 0.1, 3, 4, True),  # but they add up
        ([-3, -1, -2, -2, 0, 0], 0.1, 2, 4, True),
    ],
)
def test_early_stopping(scores, min_gain, best, last, converged):
    stopping = EarlyStopping(patience=2, min_gain=min_gain, max_epochs=6)
    records = [epoch for epoch, score in enumerate(scores, 1) if stopping.update(epoch, score)]
    assert (records[-1], stopping.best_epoch, stopping.last_epoch, stopping.converged) == (best, best, last, converged)
