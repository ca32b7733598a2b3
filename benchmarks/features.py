"""Time each question that a model answers, in Python, over HTTP and as a command.

Python's peer is implicit's ALS on the same pairs, with vectors of length 128 and row numbers for ids. The baselines
of the other two are an empty endpoint, and importing PyTorch.
"""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np
from commands import run_lightcf
from harness import duration, print_machine, print_table, run_command, summary, timed
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from serving import connect, get, server

import lightcf

K, TURNS = 20, 30


class Question(NamedTuple):
    name: str  # of the method, the endpoint and the command
    fields: dict[str, Any]
    peer: Callable[[], Any]

    def in_python(self, model: lightcf.Recommender) -> Callable[[], Any]:
        fields = {"users" if (self.name, key) == ("recommend", "user") else key: v for key, v in self.fields.items()}
        return partial(getattr(model, self.name), **fields)

    def flags(self) -> list[str]:
        pairs = ((key, each) for key, values in self.fields.items() for each in np.atleast_1d(values))
        return [f"-k{value}" if key == "k" else f"--{key}={value}" for key, value in pairs]


def fitted_peer(matrix: csr_matrix) -> AlternatingLeastSquares:
    with warnings.catch_warnings(action="ignore"):
        peer = AlternatingLeastSquares(128, iterations=1, random_state=0)
        peer.fit(matrix, show_progress=False)
    return peer


def questions(data: lightcf.Interactions, matrix: csr_matrix, peer: Any, user: int) -> dict[str, Question]:
    own, name = matrix[user], data.users.text[user].as_py()
    item, history = int(own.indices[0]), data.items.take(own.indices).to_pylist()
    lists = partial(peer.recommend, user, own, N=K)
    return {
        "One user": Question("recommend", {"user": name, "k": K}, lists),
        "A history": Question("recommend", {"history": history, "k": K}, partial(lists, recalculate_user=True)),
        "Similar": Question("similar", {"item": history[0], "k": K}, partial(peer.similar_items, item, N=K)),
        "Explain": Question("explain", {"user": name, "item": history[0]}, partial(peer.explain, user, matrix, item)),
    }


def median(calls: Iterable[Callable[[], Any]]) -> float:
    return summary([timed(call) for call in calls]).seconds


def report(path: Path) -> None:
    model, rows = lightcf.load(path), []
    matrix = csr_matrix(model.data.graph)
    peer, users = fitted_peer(matrix), np.random.default_rng(0).choice(np.flatnonzero(model.personal), TURNS).tolist()
    asked = [questions(model.data, matrix, peer, user) for user in users]
    with server(path) as (port, _), connect(port) as connection:
        empty = median([partial(get, connection, "/empty")] * TURNS)
        over_http = {
            label: median(
                partial(get, connection, f"/{each[label].name}?{urlencode(each[label].fields, True)}") for each in asked
            )
            for label in asked[0]
        }
    importing = run_command(sys.executable, "-c", "import torch").seconds
    for label, first in asked[0].items():
        own, theirs = median(each[label].in_python(model) for each in asked), median(each[label].peer for each in asked)
        command = run_lightcf(first.name, path.resolve(), *first.flags()).seconds
        rows.append([label, duration(own), f"{theirs / own:.2f}×", duration(over_http[label]), duration(command)])
    title = f"{path.name}, median of {TURNS} users; empty endpoint {duration(empty)}, importing {duration(importing)}"
    print_table(title, ["Question", "Python", "The peer takes", "HTTP", "Command"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="model files from `lightcf fit`")
    print_machine("implicit")
    for path in parser.parse_args().models:
        report(path)


if __name__ == "__main__":
    main()
