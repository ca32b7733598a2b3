"""Time edge-dropout masks against NumPy's ways to draw them, and an epoch of each sampler."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from harness import Measured, cells, interleaved, print_machine, print_table, timed

import lightcf
from lightcf.graph import Graph
from lightcf.graph.dropout import kept_count
from lightcf.ops import Draws
from lightcf.samplers import SAMPLERS, Pool
from lightcf.training.devices import torch_for_training


def compare(calls: dict[str, Callable[[], object]], rounds: int) -> dict[str, Measured]:
    def turn(call: Callable[[], object]) -> Measured:
        return Measured(timed(call).seconds)  # lets go of the result, as a training step does

    turns = {name: partial(turn, call) for name, call in calls.items()}
    interleaved(turns, 1)  # compiles or loads the kernels
    return interleaved(turns, rounds)


def mask_calls(graph: Graph, keep: float, directions: int) -> dict[str, Callable[[], object]]:
    rng, entries = np.random.default_rng(0), graph.pairs * directions
    draws, kept = Draws(rng, graph.weights), kept_count(keep, entries)

    def marked(chosen: np.ndarray) -> np.ndarray:
        mask = np.zeros(entries, bool)
        mask[chosen] = True
        return mask

    return {
        "lightcf, exact count": partial(draws.exact_count, kept, graph.pairs, directions),
        "lightcf, Bernoulli": partial(draws.bernoulli, keep, graph.pairs, directions),
        "lightcf, applying a mask": partial(graph.masked, draws.bernoulli(keep, graph.pairs, directions), 1 / keep),
        # A mask has no order, so `choice` is spared its final shuffle.
        "NumPy, `choice(replace=False)`": lambda: marked(rng.choice(entries, kept, replace=False, shuffle=False)),
        "NumPy, full shuffle": lambda: rng.permutation(entries) < kept,
    }


def report_masks(name: str, graph: Graph, dropout: float, rounds: int) -> None:
    for kind, directions in ("a symmetric", 1), ("an asymmetric", 2):
        results = compare(mask_calls(graph, 1 - dropout, directions), rounds)
        print_table(
            f"{name}: {kind} mask that drops {dropout:.0%} of {graph.pairs * directions:,} entries",
            ["Code", "Time", "Ratio to the first"],
            ([code, *cells(measured, results["lightcf, exact count"])] for code, measured in results.items()),
        )


def report_samplers(name: str, graph: Graph, rounds: int) -> None:
    rng, calls = np.random.default_rng(0), {}
    for sampler, kind in SAMPLERS.built_in.items():
        calls[sampler] = partial(kind(batch_size=2048).draw, Pool.of(graph.matrix, True), rng)
    results = compare(calls, rounds)
    print_table(
        f"{name}: drawing an epoch, negatives included",
        ["Sampler", "Triples", "Time", "Ratio to the first"],
        (
            [sampler, f"{len(draw().users):,}", *cells(results[sampler], results["interaction"])]
            for sampler, draw in calls.items()
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="benchmark folders")
    parser.add_argument("--dropout", type=float, default=0.4, help="share of the entries that is dropped")
    parser.add_argument("--rounds", type=int, default=21, help="turns of each contender; the median counts")
    arguments = parser.parse_args()

    print_machine("torch")
    with torch_for_training(torch.device("cpu")):
        for folder in arguments.folders:
            graph = Graph.build(lightcf.read(folder).graph)
            report_masks(folder.name, graph, arguments.dropout, arguments.rounds)
            report_samplers(folder.name, graph, arguments.rounds)


if __name__ == "__main__":
    main()
