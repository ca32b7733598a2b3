"""Times the training steps of one contender, in the process that calls it."""

import gc
import statistics
import time
import warnings
from collections.abc import Iterator
from functools import cache
from itertools import cycle, islice, pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from baselines import BASELINES, Baseline
from harness import Measured, timed

import lightcf
from lightcf.samplers import Pool, Sampler
from lightcf.training.config import configure
from lightcf.training.devices import find_device, torch_for_training
from lightcf.training.settings import Training
from lightcf.training.trainer import Trainer

FEWEST_REPORTS = 8  # of the trainer, which reports after each step on the CPU and after many on a GPU
FEWEST_BLOCKS = 3  # of a baseline's steps
STEPS_PER_BLOCK = {"cpu": 1, "cuda": 20}  # waiting for a GPU after each step would slow a baseline down

read = cache(lightcf.read)


def measure(folder: Path, name: str, code: str, changes: dict[str, Any], device_name: str, budget: float) -> Measured:
    """Seconds a step over about `budget` seconds, the peak of a GPU's memory, and the steps in an epoch."""
    data, device, config = read(folder), find_device(device_name), configure(name, "paper", changes)
    if device.type == "cuda":
        gc.collect()
        torch.cuda.init()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats(device)
    if code == "lightcf":
        with torch_for_training(device):
            seconds, steps = time_trainer(Trainer(data, config.adapted(len(data)), 0, device), budget)
    else:
        with warnings.catch_warnings(action="ignore"):  # that sparse tensors are in beta
            batches = draw_batches(data, config.sampler, device)
            baseline = BASELINES[name, code](data.matrix, SimpleNamespace(**config.settings()), device)
            seconds, steps = time_baseline(baseline, config.training, batches, budget), len(batches)
    return Measured(seconds, torch.cuda.max_memory_allocated(device) / 1e6 if device.type == "cuda" else None, steps)


def shares(trainer: Trainer) -> Iterator[float]:
    """Train an epoch, and yield the share that is done whenever the trainer reports."""
    for _ in range(trainer.begin_epoch()):
        if trainer.step():
            yield trainer.share_done


def time_trainer(trainer: Trainer, budget: float) -> tuple[float, int]:
    """The mean step, with its share of the sampling and all other work that is done once an epoch."""
    list(islice(shares(trainer), 3))  # compiles or loads the kernels
    trainer.end_epoch()
    deadline = time.perf_counter() + budget
    epochs = [time_epoch(trainer, deadline)]
    while time.perf_counter() < deadline:
        epochs.append(time_epoch(trainer, deadline))
    return statistics.mean(seconds / steps for seconds, steps in epochs), epochs[0][1]


def time_epoch(trainer: Trainer, deadline: float) -> tuple[float, int]:
    """An epoch's seconds and steps. Steps that the deadline cuts off count at the mean pace of the others."""
    start, reports = time.perf_counter(), []
    for share in shares(trainer):  # a report reads the losses, so it waits for the device
        reports.append((time.perf_counter(), share))
        if len(reports) >= FEWEST_REPORTS and time.perf_counter() > deadline:
            break
    (first_time, first_share), (last_time, last_share) = reports[0], reports[-1]
    rest = (1 - last_share) * (last_time - first_time) / (last_share - first_share) if last_share < 1 else 0
    steps = round(len(trainer.position.log) / last_share)
    trainer.end_epoch()
    return time.perf_counter() - start + rest, steps


def draw_batches(data: lightcf.Interactions, sampler: Sampler, device: torch.device) -> list[torch.Tensor]:
    """An epoch from lightcf's sampler, so that a baseline meets as many distinct nodes as lightcf does."""
    users, positives, negatives, cuts = sampler.draw(Pool.of(data.graph, True), np.random.default_rng(0))
    triples = torch.stack([users, positives + len(data.users), negatives + len(data.users)]).long().to(device)
    return [triples[:, start:stop] for start, stop in pairwise(cuts)]


def time_baseline(baseline: Baseline, settings: Training, batches: list[torch.Tensor], budget: float) -> float:
    """The median step, with no sampling: both favour the baseline."""
    optimiser = torch.optim.Adam(
        baseline.parameters(), settings.lr, weight_decay=settings.weight_decay, fused=baseline.fused_adam
    )
    device, upcoming = batches[0].device, cycle(batches)

    def block() -> None:
        for batch in islice(upcoming, STEPS_PER_BLOCK[device.type]):
            optimiser.zero_grad()
            baseline(*batch).backward()
            optimiser.step()
        getattr(torch, device.type).synchronize(device)

    block()
    seconds = []
    while len(seconds) < FEWEST_BLOCKS or sum(seconds) < budget:
        seconds.append(timed(block).seconds)
    return statistics.median(seconds) / STEPS_PER_BLOCK[device.type]
