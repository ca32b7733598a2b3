import numpy as np
import pytest

import lightcf
from lightcf.scorers.vectors import Vectors
from lightcf.training.health import diagnose

USERS, ITEMS = np.random.default_rng(0).standard_normal((2, 30, 8), np.float32)


def warnings(largest_norm=2.0, users=USERS, popularity=0.2):
    history = [
        {"epoch": 1, "gradient_norm": 1.0, "largest_gradient_norm": 2.0},
        {"epoch": 2, "gradient_norm": 1.0, "largest_gradient_norm": largest_norm},
    ]
    scores = {"validation": {"ndcg@20": 0.3}, "popularity": {"ndcg@20": popularity}}
    return diagnose(lightcf.FitRecord("m", 0, {"metric": "ndcg"}, history=history, **scores), Vectors(users, ITEMS))


def test_a_healthy_run_has_no_warning():
    assert warnings() == []


@pytest.mark.parametrize(
    ("sign", "words"),
    [
        ({"largest_norm": 1e4}, "in epoch 2"),
        ({"users": USERS * 1e-6}, "collapsed to zero"),
        ({"users": USERS + 100}, "the same list"),
        ({"popularity": 0.4}, "lost to popularity"),
    ],
)
def test_each_sign_has_its_warning(sign, words):
    (warning,) = warnings(**sign)
    assert words in warning


def test_a_real_collapse_is_logged_and_kept_with_the_model(planted, caplog):
    lightcf.fit(planted[0], preset="paper", dim=8, lr=0.02, epochs=60, weight_decay=10, out="model")
    (warning,) = lightcf.load("model").about["warnings"]
    assert "collapsed" in warning
    assert warning in caplog.text
