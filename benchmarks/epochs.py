"""Fit DATA with the settings in a JSON object, alone or under torchrun, and print what an epoch cost."""

import json
import resource
import statistics
import sys
import time

from harness import peak

import lightcf
from lightcf.training.loop import Run
from lightcf.training.team import launched_team
from lightcf.training.trainer import Trainer

training, validation, tables = [], [], []
epoch, close_epoch = Trainer.epoch, Run._close_epoch


def timed_epoch(trainer):
    start = time.perf_counter()
    yield from epoch(trainer)
    training.append(time.perf_counter() - start)
    tables.append(sum(table.nbytes for table in trainer.optimiser.tensors().values()) / 1e6)


def timed_close(run, trainer, probe):
    start = time.perf_counter()
    close_epoch(run, trainer, probe)
    if probe is not None:
        validation.append(time.perf_counter() - start)


Trainer.epoch, Run._close_epoch = timed_epoch, timed_close
with launched_team() as team:
    lightcf.fit(sys.argv[1], team=team, progress=False, **json.loads(sys.argv[2]))
if team.leads:
    report = {"training": statistics.median(training), "validation": statistics.median(validation or [0])}
    print(json.dumps(report | {"tables": max(tables), "peak": peak(resource.getrusage(resource.RUSAGE_SELF))}))
