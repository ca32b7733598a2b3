"""Time whole commands: `fit` against one epoch of plain PyTorch, and short commands against importing PyTorch."""

import argparse
import json
import shlex
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import steps
from harness import Measured, cells, duration, interleaved, isolated, print_machine, print_table, run_command

run_lightcf = partial(run_command, Path(sys.executable).with_name("lightcf"))
IMPORTING = {'python -c "import torch"': partial(run_command, sys.executable, "-c", "import torch")}


def compile_kernels(commands: list[list[str]]) -> None:
    """Only a first run pays for that."""
    with tempfile.TemporaryDirectory() as folder:
        sizes = "--users=600", "--items=900", "--pairs=9000"
        run_command(sys.executable, Path(__file__).resolve().with_name("generate.py"), folder, *sizes)
        for flags in commands:
            run_lightcf("fit", Path(folder, "train.parquet"), "--test", Path(folder, "test.parquet"), *flags)


def report_fit(folder: Path, commands: list[list[str]], seeds: list[int], model: Path) -> None:
    """Leaves the last model in `model`."""
    baseline = partial(isolated, steps.measure, folder, steps.Contender("lightgcn", "plain"), "cpu", 5)
    before, fits = baseline(), {}
    for extra, seed in product(commands, seeds):
        flags = [*extra, "--seed", str(seed)]
        fit = run_lightcf("fit", folder.resolve(), "--json", "--out", model, *flags)
        report = json.loads(fit.result)
        scores = [f"{report['metrics'][name]:.4f}" for name in ("recall@20", "ndcg@20")]
        fits[f"`lightcf fit {shlex.join(flags)}`"] = fit, [*scores, str(report["epochs"])]
        print(*flags, duration(fit.seconds), *scores, report.get("reason", ""), file=sys.stderr)
    step = min(before, baseline())  # so that a slow spell of the machine does not flatter the fits
    epoch = Measured(step.seconds * step.result, step.megabytes)
    rows = [[f"plain PyTorch: one epoch of {step.result:,} steps", *cells(epoch, epoch), "", "", ""]]
    rows += [[command, *cells(fit, epoch), *facts] for command, (fit, facts) in fits.items()]
    header = ["Work", "Time", "Ratio to the first", "Peak memory", "Recall@20", "NDCG@20", "Epochs"]
    print_table(f"{folder.name}: reading, training, saving and scoring", header, rows)


def first_user(model: Path) -> Measured:
    import lightcf

    return Measured(0, result=lightcf.load(model).data.users.text[0].as_py())


def report_start_up(name: str, model: Path, rounds: int) -> None:
    user = isolated(first_user, model).result
    turns = {
        **IMPORTING,
        "lightcf --help": partial(run_lightcf, "--help"),
        "lightcf recommend MODEL --user ID": partial(run_lightcf, "recommend", model.resolve(), "--user", user),
    }
    interleaved(turns, 1)  # fills the caches of files and kernels
    report_commands(f"{name}: short commands, median of {rounds} rounds", interleaved(turns, rounds))


def report_demo() -> None:
    with tempfile.TemporaryDirectory() as cache:
        first, second = (run_lightcf("demo", NUMBA_CACHE_DIR=cache) for _ in range(2))
    results = interleaved(IMPORTING, 3)
    report_commands("The demo", results | {"lightcf demo  # compiles": first, "lightcf demo": second})


def report_commands(title: str, results: dict[str, Measured]) -> None:
    first = next(iter(results.values()))
    rows = ([f"`{command}`", *cells(measured, first)] for command, measured in results.items())
    print_table(title, ["Command", "Time", "Ratio to the first", "Peak memory"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="benchmark folders to fit and then recommend from")
    parser.add_argument("--fit", type=shlex.split, action="append", help="a fit's flags, as in --fit='--model xsimgcl'")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0], help="one fit for each")
    parser.add_argument("--keep", type=Path, help="a folder to keep the models in, such as for ranking.py")
    parser.add_argument("--models", nargs="+", type=Path, default=[], help="time short commands on these model files")
    parser.add_argument("--rounds", type=int, default=9, help="turns of each short command; the median counts")
    parser.add_argument("--demo", action="store_true", help="also time the first demo, with no compiled kernels")
    arguments = parser.parse_args()
    if not (arguments.folders or arguments.models or arguments.demo):
        parser.error("give a folder, --models or --demo")

    print_machine("torch")
    if arguments.folders:
        compile_kernels(arguments.fit or [[]])
    with tempfile.TemporaryDirectory() as scratch:
        kept = (arguments.keep or Path(scratch)).resolve()
        kept.mkdir(parents=True, exist_ok=True)
        for folder in arguments.folders:
            model = kept / f"{folder.name}.safetensors"
            report_fit(folder, arguments.fit or [[]], arguments.seeds, model)
            if arguments.rounds:
                report_start_up(folder.name, model, arguments.rounds)
    for model in arguments.models:
        report_start_up(model.name, model, arguments.rounds)
    if arguments.demo:
        report_demo()


if __name__ == "__main__":
    main()
