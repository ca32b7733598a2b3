"""Default training on synthetic logs of growing size, on several workers, and beside a busy process."""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from commands import run_lightcf
from harness import Measured, cells, duration, interleaved, print_machine, print_table, run_command

GOWALLA = {"users": 29_858, "items": 40_981, "pairs": 810_128}
TORCHRUN = "-m torch.distributed.run --rdzv-backend=c10d --rdzv-endpoint=127.0.0.1:0 --local-addr=127.0.0.1"
SHARED = {
    "default": {"epochs": 3},
    "paper": {"preset": "paper", "epochs": 1},
    "paper-wide": {"preset": "paper", "dim": 256, "batch_size": 32_768, "epochs": 3},
}
HERE = Path(__file__).resolve().parent


def time_epochs(data: Path, settings: dict, workers: int = 1) -> Measured:
    """Seconds an epoch, and in `result` the rest of what `epochs.py` reports."""
    launcher = [*TORCHRUN.split(), f"--nproc-per-node={workers}"] if workers > 1 else []
    run = run_command(sys.executable, *launcher, HERE / "epochs.py", data.resolve(), json.dumps(settings))
    report = json.loads(run.result)
    return Measured(report["training"], report["peak"], report)


def growth(factors: list[int]) -> None:
    results = {}
    for factor in factors:
        with tempfile.TemporaryDirectory() as folder:
            run_command(
                sys.executable, HERE / "generate.py", folder, *(f"--{k}={n * factor}" for k, n in GOWALLA.items())
            )
            results[factor] = time_epochs(Path(folder, "train.parquet"), {"max_epochs": 3})
    rows = (
        [f"{factor}×", *cells(each, results[factors[0]]), f"{each.result['validation'] / each.seconds:.0%}"]
        for factor, each in results.items()
    )
    print_table("Multiples of Gowalla's size", ["Size", "Epoch", "Ratio", "Peak memory", "Validation"], rows)


def workers(data: Path, cases: list[str], rounds: int) -> None:
    rows = []
    for name in cases:
        settings = SHARED[name]
        turns = {count: partial(time_epochs, data, settings | {"threads": 1}, count) for count in (1, 2)}
        one, two = interleaved(turns, rounds).values()
        tables = (f"{each.result['tables']:.0f} MB" for each in (one, two))
        rows.append([name, duration(one.seconds), duration(two.seconds), f"{one.seconds / two.seconds:.2f}×", *tables])
    header = ["Settings", "Epoch, one worker", "Two", "Speed-up", "Tables, one worker", "Each of two"]
    print_table(f"{data.name}: single-threaded workers, median of {rounds} rounds", header, rows)


def neighbour(data: Path) -> None:
    alone = time_epochs(data, {"epochs": 3})
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            crowded = time_epochs(data, {"epochs": 3})
        finally:
            busy.kill()
    rows = [["Alone", *cells(alone, alone)], ["Beside a busy process", *cells(crowded, alone)]]
    print_table(data.name, ["Run", "Epoch", "Ratio", "Peak memory"], rows)


def whole(folder: Path, flags: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        train, test, model = (
            folder.resolve() / "train.parquet",
            folder.resolve() / "test.parquet",
            Path(scratch, "model"),
        )
        rows = []
        for given in (["--model", "popularity"], flags):
            fit = run_lightcf("fit", train, "--test", test, "--out", model, "--json", *given)
            recall = json.loads(fit.result)["metrics"]["recall@20"]
            rows.append(
                [f"`fit {shlex.join(given)}`", duration(fit.seconds), f"{fit.megabytes:,.0f} MB", f"{recall:.4f}"]
            )
            print(rows[-1], file=sys.stderr)
        lists = run_lightcf("recommend", model, "--all", "--out", Path(scratch, "lists.parquet"))
        rows.append(["`recommend --all`", duration(lists.seconds), f"{lists.megabytes:,.0f} MB", ""])
    print_table(folder.name, ["Command", "Time", "Peak memory", "Recall@20"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--growth", nargs="+", type=int, metavar="FACTOR", help="such as 1 3 10")
    parser.add_argument("--workers", type=Path, metavar="DATA")
    parser.add_argument("--cases", nargs="+", choices=SHARED, default=list(SHARED), help="for --workers")
    parser.add_argument("--neighbour", type=Path, metavar="DATA")
    parser.add_argument(
        "--whole", type=Path, metavar="FOLDER", help="from generate.py: fit, score, and list for everyone"
    )
    parser.add_argument("--fit", type=shlex.split, default=[], help="more arguments for --whole")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print_machine("torch")
    if arguments.growth:
        growth(arguments.growth)
    if arguments.workers:
        workers(arguments.workers, arguments.cases, arguments.rounds)
    if arguments.neighbour:
        neighbour(arguments.neighbour)
    if arguments.whole:
        whole(arguments.whole, arguments.fit)


if __name__ == "__main__":
    main()
