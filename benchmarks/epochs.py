"""Fit DATA with the settings in a JSON object, alone or under torchrun, and print what an epoch cost."""

import json
import resource
import statistics
import sys
import time

from harness import peak

import lightcf
from lightcf.ops import distributed
from lightcf.training.trainer import Trainer

training, validation, tables = [], [], []


class Timer(lightcf.Callback):
    """An epoch's training ends with its last step, and the rest of it is validation."""

    def __init__(self):
        self.began = self.stepped = time.perf_counter()

    def on_step(self, run):
        self.stepped = time.perf_counter()

    def on_epoch(self, run):
        training.append(self.stepped - self.began)
        tables.append(sum(table.nbytes for table in run.trainer.optimiser.tensors().values()) / 1e6)
        if "validation" in run.history[-1]:
            validation.append(time.perf_counter() - self.stepped)


def begin_epoch(trainer, begin=Trainer.begin_epoch):
    timer.began = time.perf_counter()
    return begin(trainer)


timer, Trainer.begin_epoch = Timer(), begin_epoch
with distributed.process_group():
    lightcf.fit(sys.argv[1], progress=False, callbacks=[timer], **json.loads(sys.argv[2]))
    is_main = distributed.is_main()
if is_main:
    report = {"training": statistics.median(training), "validation": statistics.median(validation or [0])}
    print(json.dumps(report | {"tables": max(tables), "peak": peak(resource.getrusage(resource.RUSAGE_SELF))}))
