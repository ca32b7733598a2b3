"""Check and time the whole CUDA path on a benchmark folder. It needs pytest and PyTorch Geometric, and no network.

The exit status is not 0 if a test or a command fails.
"""

import argparse
import gc
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import steps
import torch
from generate import generate
from harness import duration, print_machine, print_table, run_command, timed

import lightcf
from lightcf.fitting.limits import card_bytes
from lightcf.models import MODELS, Model
from lightcf.training.config import configure

ROOT = Path(__file__).resolve().parent.parent
TESTS = [f"tests/{name}" for name in ("ops", "graph", "models", "training", "recommender/test_top_k.py")]
ON_THE_CARD = "cuda or portable_step or devices"  # words in the names of those tests that use it
TRAINED = [name for name, kind in MODELS.built_in.items() if issubclass(kind, Model)]
SEEDS = range(3)
SIZES = (30_000, 40_000, 1_000_000), (300_000, 100_000, 12_000_000)  # users, items and pairs
JOBS: list[dict[str, Any]] = [{}, {"dim": 256}, {"loss": "bpr"}, {"model": "simgcl"}, {"model": "hccf-original"}]


def tests(_: Path) -> None:
    workers = f"--numprocesses={min(os.cpu_count() or 1, 12)}"
    command = sys.executable, "-m", "pytest", workers, "-k", ON_THE_CARD, *TESTS
    if status := subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(status)


def step_times(folder: Path) -> None:
    steps.compare(folder, ["lightgcn"], steps.measure, 3, "cuda", 0.5)
    steps.compare(folder, [case for case in steps.CASES if case != "lightgcn"], steps.measure, 1, "cuda", 0.3)


def scores(runs: Sequence[dict[str, float]]) -> str:
    return " / ".join(f"{statistics.mean(run[name] for run in runs):.4f}" for name in ("recall@20", "ndcg@20"))


def commands(folder: Path) -> None:
    """The default fit as a whole command, from reading the data to scoring the test pairs."""

    def fit(device: str, seed: int) -> tuple[float, dict[str, float]]:
        flags = "--device", device, "--seed", str(seed), "--json"
        measured = run_command(sys.executable, "-m", "lightcf", "fit", folder, *flags)
        return measured.seconds, json.loads(measured.result)["metrics"]

    runs = {device: [fit(device, seed) for seed in SEEDS] for device in ("cpu", "cuda")}
    print_table(
        f"lightcf fit {folder.name}",
        ["Device", "Seeds", "Median time", "Recall@20 / NDCG@20"],
        (
            [name, str(len(each)), duration(statistics.median(s for s, _ in each)), scores([m for _, m in each])]
            for name, each in runs.items()
        ),
    )


def models(folder: Path) -> None:
    dataset, rows = lightcf.read_dataset(folder), []
    for name in TRAINED:
        fitted = lightcf.fit(dataset.train, name, device="cuda", progress=False)
        epochs, seconds = str(len(fitted.history)), duration(fitted.train_seconds)
        rows.append([name, epochs, seconds, scores([fitted.evaluate(dataset.test)])])
    print_table(f"{folder.name}: default fits on cuda", ["Model", "Epochs", "Time", "Recall@20 / NDCG@20"], rows)


def memory(_: Path) -> None:
    """The estimate by which a job is refused, against the peak of the card's tensors in a search of two epochs."""
    rows = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            generate(Path(folder), *size)
            data = lightcf.read(Path(folder) / "train.parquet").compact()
        for job in JOBS:
            name, settings = job.get("model", "lightgcn"), {key: job[key] for key in job.keys() - {"model"}}
            gc.collect()
            torch.cuda.reset_peak_memory_stats()
            lightcf.fit(data, name, device="cuda", max_epochs=2, progress=False, **settings)
            sizes = card_bytes(data, configure(name, None, settings)), torch.cuda.max_memory_allocated()
            label = ", ".join([name, *(f"{key}={value}" for key, value in settings.items())])
            rows.append([f"{len(data):,}", label, *(f"{each / 1e6:,.0f} MB" for each in sizes)])
    print_table("Memory on the card", ["Pairs", "Fit", "Estimate", "Peak"], rows)


PARTS = {"tests": tests, "steps": step_times, "commands": commands, "models": models, "memory": memory}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a benchmark folder with test pairs")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU here.")
    print_machine("torch", "torch_geometric", gpu=True)
    for name in arguments.parts:
        print(f"\nThe part {name} took {duration(timed(PARTS[name], arguments.folder.resolve()).seconds)}.", flush=True)


if __name__ == "__main__":
    main()
