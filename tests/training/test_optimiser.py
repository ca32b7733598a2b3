import pytest
import torch
from comparing import normal

from lightcf.training.optimiser import Optimiser
from lightcf.training.settings import Training

START = {"table": normal(7, 8), "gains": normal(8, seed=1)}
PLAIN = {
    "lr": 0.05,
    "lr_decay": 1,
    "lr_decays": None,
    "weight_decay": 0,
    "average": 0,
    "adam_beta1": 0.9,
    "adam_beta2": 0.999,
}


def loss(weights, step):
    """Touches other rows each step, so that idle rows' moments matter."""
    return (weights["table"][step % 3 :: 3] * weights["gains"]).sin().sum()


def started(device, **settings):
    return Optimiser({name: values.to(device) for name, values in START.items()}, Training(**PLAIN | settings))


def descend(optimiser, value, step):
    return optimiser.step(value, torch.tensor(optimiser.schedule(step), device=value.device))


def assert_close(found, expected):
    torch.testing.assert_close(found, expected, check_device=False, check_dtype=False, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "halvings"),
    [
        ({}, [0] * 9),
        ({"weight_decay": 0.1}, [0] * 9),
        ({"lr_decay": 0.5, "lr_decay_steps": 2}, [0, 0, 1, 1, 2, 2, 3, 3, 4]),
        ({"lr_decay": 0.5, "lr_decay_steps": 2, "lr_decays": 2}, [0, 0, 1, 1, 2, 2, 2, 2, 2]),
    ],
    ids=["plain", "weight decay", "schedule", "capped schedule"],
)
def test_steps_are_those_of_pytorchs_adam(path, settings, halvings):
    ours, weights = started(path, **settings), {name: v.double().requires_grad_() for name, v in START.items()}
    theirs = torch.optim.Adam(weights.values(), weight_decay=settings.get("weight_decay", 0))
    for step, count in enumerate(halvings):
        theirs.param_groups[0]["lr"] = 0.05 / 2**count
        theirs.zero_grad()
        loss(weights, step).backward()
        theirs.step()
        norm = descend(ours, loss(ours.weights, step), step)
        assert_close(norm, torch.cat([values.grad.flatten() for values in weights.values()]).norm())
        assert_close(ours.delivered, weights)


def test_the_average_weighs_past_steps_geometrically_and_leaves_out_the_start(path):
    optimiser, past = started(path, average=0.8), []
    for step in range(6):
        descend(optimiser, loss(optimiser.weights, step), step)
        past.insert(0, optimiser.weights["table"].detach().clone())
        shares = [0.8**age for age in range(len(past))]
        assert_close(optimiser.delivered["table"], sum(map(torch.mul, past, shares, strict=True)) / sum(shares))


@pytest.mark.parametrize(
    "spoil",
    [lambda x: x * torch.nan, lambda x: x + torch.inf, lambda x: (x - x.detach()).sqrt()],
    ids=["both", "the loss", "the gradient"],
)
def test_nothing_changes_from_the_first_step_that_is_not_finite(path, spoil):
    optimiser = started(path, average=0.8, weight_decay=0.1)
    descend(optimiser, loss(optimiser.weights, 0), 0)
    before = {name: values.clone() for name, values in optimiser.tensors().items()}
    descend(optimiser, spoil(loss(optimiser.weights, 1)), 1)
    descend(optimiser, loss(optimiser.weights, 2), 2)
    torch.testing.assert_close(optimiser.tensors(), before, rtol=0, atol=0)


def test_an_unused_weight_stays_as_it_is(path):
    optimiser = started(path)
    descend(optimiser, optimiser.weights["table"].sum(), 0)
    assert_close(optimiser.weights, {"table": START["table"] - 0.05, "gains": START["gains"]})
