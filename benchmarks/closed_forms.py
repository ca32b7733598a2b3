"""Time the training-free models, with their paper presets, from the pairs to the top 20 for a sample of users.

The peers are implicit's item neighbours, and the other formulas in NumPy and SciPy.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from harness import cells, print_machine, print_table, timed
from implicit.nearest_neighbours import CosineRecommender
from scipy.sparse import csr_matrix
from scipy.sparse.linalg import svds

import lightcf
from lightcf.training.config import configure

K, USERS = 20, 1024


def ours(name: str, data: lightcf.Interactions, users: np.ndarray) -> np.ndarray:
    return lightcf.fit(data, name, preset="paper").rank(users, K).items


def best_unseen(scores: np.ndarray, histories: np.ndarray) -> np.ndarray:
    return np.argpartition(np.where(histories > 0, np.inf, -scores), K)[:, :K]


def neighbours(data: lightcf.Interactions, users: np.ndarray) -> np.ndarray:
    peer, matrix = CosineRecommender(K=21), csr_matrix(data.graph, dtype=float)  # it counts the item itself
    with warnings.catch_warnings(action="ignore"):
        peer.fit(matrix, show_progress=False)
    return peer.recommend(users, matrix[users], N=K)[0]


def ease(data: lightcf.Interactions, users: np.ndarray) -> np.ndarray:
    gram, histories = (data.graph.T @ data.graph).toarray(), data.graph[users].toarray()
    gram[np.diag_indices(len(gram))] += 500
    inverse = np.linalg.inv(gram)
    return best_unseen(histories @ inverse / -inverse.diagonal(), histories)


def graph_filter(name: str, data: lightcf.Interactions, users: np.ndarray) -> np.ndarray:
    model, edges = configure(name, "paper").model, data.normalised.astype(np.float32)
    (series, basis_series, basis_power), basis = model.shape(), svds(edges, model.rank, solver="propack", rng=0)[2].T
    outer, inner = (
        np.maximum(data.item_degrees, 1).astype(np.float32)[:, None] ** power
        for power in (model.degree_power, basis_power)
    )

    def applied(coefficients: list[float], table: np.ndarray) -> np.ndarray:
        total, earlier = coefficients[0] * table, None
        for coefficient in coefficients[1:]:
            step = table - 2 * (edges.T @ (edges @ table))
            table, earlier = step if earlier is None else 2 * step - earlier, table
            total += coefficient * table
        return total

    histories = data.graph[users].T.toarray(order="C")
    smooth = model.low_pass * inner * (basis @ (basis.T @ (histories / outer / inner)))
    scores = outer * (applied(series.coef.tolist(), histories / outer) + applied(basis_series.coef.tolist(), smooth))
    return best_unseen(scores.T, histories.T)


PEERS = {"itemknn": neighbours, "ease": ease} | {
    name: partial(graph_filter, name) for name in ("gfcf", "bspm", "chebycf")
}


def row(name: str, data: lightcf.Interactions) -> list[str]:
    users = np.random.default_rng(0).permutation(np.flatnonzero(np.diff(data.matrix.indptr)))[:USERS]
    ours(name, lightcf.sample_shop(), np.arange(9))  # compiles or loads the kernels
    own, peer = timed(ours, name, data, users), timed(PEERS[name], data, users)
    shared = (own.result[:, :, None] == peer.result[:, None]).any(2).mean()
    return [name, cells(own, own)[0], *cells(peer, own), f"{shared:.1%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="benchmark folders")
    print_machine("scipy", "implicit")
    for folder in parser.parse_args().folders:
        data = lightcf.read(folder)
        rows = [row(name, data) for name in PEERS if name != "ease" or len(data.items) <= lightcf.EASE().max_items]
        print_table(f"{folder.name}: {USERS:,} users", ["Model", "lightcf", "Peer", "Ratio", "Items in common"], rows)


if __name__ == "__main__":
    main()
