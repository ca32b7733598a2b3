"""The one training loop."""

from lightcf.data import Interactions
from lightcf.recommender.record import FitRecord
from lightcf.scorers import Vectors
from lightcf.training.checkpointing import checkpointing
from lightcf.training.config import TrainingConfig
from lightcf.training.devices import torch_for_training
from lightcf.training.progress import progress_bar
from lightcf.training.run import Run
from lightcf.training.runtime import Runtime, WarmStart


def train(
    data: Interactions, config: TrainingConfig, runtime: Runtime, valid: Interactions | None, start: WarmStart | None
) -> tuple[Vectors, FitRecord]:
    """Train a model on `data`, and return its vectors and the record of the run.

    There are up to two phases: a search for the best epoch on held-out pairs, and the final training on all pairs.
    """
    with torch_for_training(runtime.device):
        run = Run(data, config, runtime, valid, start)
        with checkpointing(run) as saver, progress_bar(runtime.progress) as bar:
            callbacks = [bar, saver, *runtime.callbacks]
            while run.begin_phase():
                while run.needs_epoch(callbacks):
                    for _ in range(run.trainer.begin_epoch()):
                        if run.trainer.step():
                            for callback in callbacks:
                                callback.on_step(run)
                    run.end_epoch()
                    for callback in callbacks:
                        callback.on_epoch(run)
                run.end_phase()
    return run.result()
