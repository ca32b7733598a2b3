"""Every number that a user can set has limits."""

import numpy as np
import pytest

from lightcf import LightcfError
from lightcf.losses import LOSSES
from lightcf.models import MODELS
from lightcf.samplers import SAMPLERS
from lightcf.training.settings import Training

KINDS = [Training, *(kind for registry in (MODELS, LOSSES, SAMPLERS) for kind in registry.built_in.values())]


@pytest.mark.parametrize("kind", KINDS)
def test_no_setting_takes_a_huge_number(kind):
    for name in kind.model_fields:
        for value in (10**40, -(10**40), 1e308, np.nan):
            with pytest.raises(LightcfError, match=f"Setting {name}="):
                kind(**{name: value})


@pytest.mark.parametrize(
    ("arguments", "limit"),
    [("--set refit=1e308", "100"), (f"--seed {10**30}", "from 0 to"), ("--model auto --budget 1e308", "1000000000")],
)
def test_the_command_states_the_limit(shop, cli, arguments, limit):
    outcome = cli("fit", "train.csv", "--out", "new.safetensors", *arguments.split())
    assert outcome.status == 2
    assert limit in outcome.stderr


def test_the_largest_k_gives_every_item(shop):
    assert len(shop.recommend("u1", k=2**63 - 1, repeats=True)) == 60
    with pytest.raises(LightcfError, match="from 1 to"):
        shop.recommend("u1", k=2**63)
