"""Time the top 20 for all users and for one: lightcf against implicit, which is given the very same vectors.

implicit takes and returns row numbers, and gets its rows of seen items ready sliced. lightcf's `rank` also works in
row numbers; its `recommend` takes the user's own ids and returns a table.
"""

import argparse
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from harness import Measured, cells, interleaved, isolated, print_machine, print_table, summary, timed
from scipy.sparse import csr_matrix

import lightcf

K = 20
SINGLE_USERS = 500
REPEATS = 3  # of the call for all users

# BLAS's threads and implicit's own, where None and 0 mean all.
IMPLICIT_THREADS = {
    "one BLAS thread, as it advises": (1, 0),
    "all threads for both": (None, 0),
    "threads for BLAS alone": (None, 1),
}


def choose_users(model: lightcf.Recommender, everyone: bool) -> list[np.ndarray]:
    """The rows for each call. Users with no history get popular items from lightcf, so they are left out."""
    users = np.flatnonzero(np.diff(model.data.matrix.indptr))
    return [users] * REPEATS if everyone else list(np.random.default_rng(0).choice(users, (SINGLE_USERS, 1)))


def median_call(calls: list[Callable[[], object]]) -> Measured:
    calls[0]()  # loads kernels and fills caches
    return summary([timed(call) for call in calls])


def time_rank(path: Path, everyone: bool) -> Measured:
    model = lightcf.load(path)
    seconds, _, lists = median_call([partial(model.rank, rows, K) for rows in choose_users(model, everyone)])
    return Measured(seconds, result=(lists.items.ravel(), lists.scores.ravel()))


def time_recommend(path: Path, everyone: bool) -> Measured:
    model = lightcf.load(path)
    names = [model.data.users.take(rows).to_pylist() for rows in choose_users(model, everyone)]
    seconds, _, table = median_call([partial(model.recommend, users, k=K) for users in names])
    return Measured(seconds, result=(model.data.items.rows(table["item"].to_pylist()), table["score"].to_numpy()))


def time_implicit(path: Path, everyone: bool, blas_threads: int | None, own_threads: int) -> Measured:
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    model = lightcf.load(path)
    seen = csr_matrix(model.seen)
    unliked = np.flatnonzero(model.data.matrix.count_nonzero(0) == 0)  # lightcf never lists these
    with threadpool_limits(blas_threads, "blas"), warnings.catch_warnings(action="ignore"):
        peer = AlternatingLeastSquares(model.scorer.users.shape[1], num_threads=own_threads)
        peer.user_factors, peer.item_factors = model.scorer.users.copy(), model.scorer.items.copy()
        recommend = partial(peer.recommend, N=K, filter_items=unliked if len(unliked) else None)
        calls = [
            partial(recommend, rows if everyone else rows[0], seen[rows]) for rows in choose_users(model, everyone)
        ]
        seconds, _, (items, scores) = median_call(calls)
    return Measured(seconds, result=(items.ravel(), scores.ravel()))


def agreement(ours: Measured, theirs: Measured) -> float:
    """The share of places with the same item. Rounding may swap near ties, but the scores must match everywhere."""
    (items, scores), (their_items, their_scores) = ours.result, theirs.result
    if scores.shape != their_scores.shape or not np.allclose(scores, their_scores, rtol=1e-4, atol=1e-5):
        sys.exit("lightcf and implicit disagree on the lists.")
    return np.mean(items == their_items)


def compare(path: Path, everyone: bool, rounds: int) -> list[list[str]]:
    calls = {"lightcf, recommend": time_recommend, "lightcf, rank": time_rank}
    turns = {name: partial(isolated, call, path, everyone) for name, call in calls.items()}
    for name, threads in IMPLICIT_THREADS.items():
        turns[f"implicit, {name}"] = partial(isolated, time_implicit, path, everyone, *threads)
    # The peak is left out, because both processes hold lightcf's model.
    results = {name: measured._replace(megabytes=None) for name, measured in interleaved(turns, rounds).items()}
    ours, best = results["lightcf, recommend"], min(results.keys() - calls, key=lambda name: results[name].seconds)
    work = "all users" if everyone else "one user"
    return [
        [work, name + " (**its best**)" * (name == best), *cells(each, ours), f"{agreement(ours, each):.3%}"]
        for name, each in results.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="model files from `lightcf fit`")
    parser.add_argument("--rounds", type=int, default=3, help="turns of each contender; the median counts")
    arguments = parser.parse_args()

    print_machine("implicit")
    for path in arguments.models:
        vectors = lightcf.load(path).scorer
        print_table(
            f"{path.name}: the top {K} of {len(vectors.items):,} items, with {len(vectors.users):,} users "
            f"and dim {vectors.items.shape[1]}, median of {arguments.rounds} rounds",
            ["Work", "Code", "Time", "Ratio to the first", "Same item in the same place"],
            [row for everyone in (True, False) for row in compare(path, everyone, arguments.rounds)],
        )


if __name__ == "__main__":
    main()
