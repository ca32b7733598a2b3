"""Refusing a job before it starts."""

import torch

from lightcf.data import Interactions
from lightcf.errors import LightcfError
from lightcf.losses import LOSSES
from lightcf.models import MF, LightGCN, Method
from lightcf.ops import distributed
from lightcf.samplers import UserBatch
from lightcf.training.config import Config, TrainingConfig
from lightcf.training.devices import MEMORY_ADVICE, free_on_card
from lightcf.util.machine import require_memory

BYTES_PER_PAIR = 40  # for the graph and an epoch's draws
VECTORS_PER_PAIR = 4  # that a GPU's step holds for each pair of its batch


def check_limits(data: Interactions, model: Method, device: torch.device) -> None:
    """Refuse a job that is past the model's own limits, or that cannot fit in memory."""
    model = model.adapted(len(data))
    model.check(data)
    if floats := model.floats(data):
        is_on_device = model.is_trained and device.type != "cpu"
        tables = 0 if is_on_device else 4 * floats // (1 if distributed.is_main() else distributed.size)
        require_memory(f"On this data, {model.name}", tables + BYTES_PER_PAIR * len(data), model.memory_advice)


def check_card(data: Interactions, config: TrainingConfig, device: torch.device) -> None:
    """Refuse a job that cannot fit in a CUDA device's memory."""
    if device.type == "cuda" and (needed := card_bytes(data, config)) > (free := free_on_card(device)):
        raise LightcfError(
            f"On this data, {config.model.name} needs about {needed / 1e9:,.2f} GB on {device}, and "
            f"{free / 1e9:,.2f} GB is free there. {MEMORY_ADVICE}"
        )


def card_bytes(data: Interactions, config: TrainingConfig) -> int:
    """What training takes on a CUDA device. It errs low, so as not to refuse a job that would fit."""
    model, sampler = config.model.adapted(len(data)), config.sampler
    batch = (
        sampler.batch_users * sampler.per_user if isinstance(sampler, UserBatch) else sampler.pairs_per_step(len(data))
    )
    vectors = min(batch, len(data)) * VECTORS_PER_PAIR
    return 4 * (model.floats(data) + vectors * model.dim) + BYTES_PER_PAIR * len(data)


def check_shardable(config: Config, device: torch.device) -> None:
    """Refuse a job that the workers of the process group cannot divide."""
    if (workers := distributed.size) == 1:
        return
    settings, name = config.settings(), config.model.name
    if type(config.model) not in (LightGCN, MF) or settings["loss"] not in LOSSES.built_in or device.type != "cpu":
        raise LightcfError(
            f"Workers share only lightgcn or mf, with a built-in loss and on the CPU, and this is {name} on {device}. "
            "Run without torchrun."
        )
    if settings["dim"] % workers:
        raise LightcfError(f"{workers} workers cannot divide dim={settings['dim']}. Set it to a multiple of {workers}.")
