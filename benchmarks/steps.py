"""Time a training step under the paper presets: lightcf against the same mathematics in PyTorch alone.

lightcf's time is the mean step and includes sampling; a baseline's is the median step and does not.
Peak memory is the whole process's, which always holds lightcf's reader and sampler. On CUDA it is the tensors'.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from harness import Measured, cells, duration, interleaved, isolated, print_machine, print_table


class Contender(NamedTuple):
    model: str
    code: str = "lightcf"
    changes: tuple[tuple[str, Any], ...] = ()

    def __str__(self) -> str:
        return ", ".join([self.code, *(f"{name}={value}" for name, value in self.changes)])


def ours(model: str, **changes: Any) -> Contender:
    return Contender(model, changes=tuple(changes.items()))


def against(contender: Contender, *baselines: str) -> list[Contender]:
    return [contender, *(contender._replace(code=code) for code in baselines)]


# Ratios are to the first contender of each case.
CASES = {
    "lightgcn": against(ours("lightgcn"), "plain", "tuned", "PyTorch Geometric"),
    "dropout": [ours("lightgcn")]
    + [
        ours("lightgcn", edge_dropout=0.4, edge_mask=mask, symmetric_mask=symmetric)
        for mask in ("bernoulli", "exact")
        for symmetric in (False, True)
    ],
    "lightgcl": against(ours("lightgcl"), "plain"),
    "lightgcl-sampled": [ours("lightgcl", candidates=256), Contender("lightgcl", "plain")],
    **{
        model: against(ours(model), "plain")
        for model in ("lightgcl-original", "hccf", "hccf-original", "sgl", "simgcl", "xsimgcl")
    },
}
OPTIONAL_CASES = {f"dim-{dim}": against(ours("lightgcn", dim=dim), "tuned") for dim in (32, 100, 256)}
ALL_CASES = CASES | OPTIONAL_CASES


def measure(folder: Path, contender: Contender, device: str = "cpu", budget: float = 2) -> Measured:
    import stepping  # here, so that a parent process stays small

    measured = stepping.measure(folder, contender.model, contender.code, dict(contender.changes), device, budget)
    print(f"{contender.model}, {contender}: {duration(measured.seconds)}", file=sys.stderr)
    return measured


def compare(
    folder: Path, names: list[str], run: Callable[..., Measured], rounds: int, device: str, seconds: float
) -> None:
    """Print the table of these cases. `run` is `measure`, perhaps in a process of its own."""
    cases = {name: ALL_CASES[name] for name in names}
    turns = {each: partial(run, folder, each, device, seconds) for case in cases.values() for each in case}
    results = interleaved(turns, rounds)
    memory = ["Peak GPU memory"] if device != "cpu" else [] if run is measure else ["Peak memory"]
    print_table(
        f"{folder.name}: a training step on {device}, median of {rounds} rounds",
        ["Case", "Code", "Time", "Ratio to the case's first", *memory],
        (
            [name, str(contender), *cells(results[contender], results[case[0]])]
            for name, case in cases.items()
            for contender in case
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="benchmark folders")
    parser.add_argument("--cases", nargs="+", choices=ALL_CASES, default=list(CASES), help="default: all but dim-*")
    parser.add_argument("--rounds", type=int, default=3, help="turns of each contender; the median counts")
    parser.add_argument("--seconds", type=float, default=2, help="of timed steps in a turn; slow steps take longer")
    parser.add_argument("--device", default="cpu", help="cpu, cuda or cuda:N")
    parser.add_argument("--in-process", action="store_true", help="start PyTorch only once; meant for a GPU")
    arguments = parser.parse_args()

    gpu, run = arguments.device != "cpu", measure if arguments.in_process else partial(isolated, measure)
    print_machine("torch", *(["torch_geometric"] if "lightgcn" in arguments.cases else []), gpu=gpu)
    for folder in arguments.folders:
        compare(folder, arguments.cases, run, arguments.rounds, arguments.device, arguments.seconds)


if __name__ == "__main__":
    main()
