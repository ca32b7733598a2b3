"""Starting a team of workers, and what it can train."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed

from lightcf.errors import LightcfError
from lightcf.kernels.threads import thread_count
from lightcf.models import MF, LightGCN, Method
from lightcf.ops.team import ALONE, Team

PATIENCE = timedelta(hours=2)  # the others wait while the leader scores and saves


def check_divisible(method: Method, team: Team, device: torch.device) -> None:
    if team.size == 1:
        return
    if type(method) not in (LightGCN, MF) or device.type != "cpu":
        raise LightcfError(
            f"Workers share only lightgcn or mf on the CPU, not {method.name} on {device}. Run without torchrun."
        )
    assert isinstance(method, LightGCN)
    if method.dim % team.size:
        raise LightcfError(f"{team.size} workers cannot divide dim={method.dim}. Set it to a multiple of {team.size}.")


@contextmanager
def launched_team() -> Iterator[Team]:
    """The workers that torchrun started, or this process alone."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "TORCHELASTIC_RUN_ID" not in os.environ:
        yield ALONE
        return
    distributed.init_process_group("gloo", timeout=PATIENCE)
    try:
        threads = max(thread_count() // int(os.environ["LOCAL_WORLD_SIZE"]), 1)
        yield Team(distributed.get_rank(), distributed.get_world_size(), threads)
    finally:
        distributed.destroy_process_group()
