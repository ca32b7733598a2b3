"""`auto` beside our single models and implicit's ALS, which is tuned on the same validation pairs."""

import argparse
import time
from typing import Any

import numpy as np
from harness import print_machine, print_table
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import lightcf
from lightcf.evaluation.holdout import Holdout, hold_out
from lightcf.evaluation.search import coordinate_search
from lightcf.scorers.vectors import Vectors

GRIDS = {
    "regularization": [0.1, 1, 3, 10, 30, 100, 300, 1000],
    "alpha": [0.5, 1, 2, 4, 8, 16, 32, 64],
    "factors": [8, 16, 32, 64, 128, 256],
}
SINGLES = ["lightgcn", "mf", "simgcl", "itemknn", "ease", "gfcf", "bspm", "chebycf"]


def als(data: lightcf.Interactions, settings: dict[str, Any]) -> Vectors:
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(**settings, random_state=0)
        model.fit(csr_matrix(data.graph), show_progress=False)
    return Vectors(*(np.ascontiguousarray(side) for side in (model.user_factors, model.item_factors)))


def tuned_als(data: lightcf.Interactions, valid: lightcf.Interactions | None) -> lightcf.Recommender:
    train, held_out = hold_out(data, 0.1, 0) if valid is None else (data, valid)
    holdout, start = Holdout.for_validation(held_out, train), {"regularization": 30, "alpha": 8, "factors": 64}
    best = coordinate_search(start, GRIDS, lambda settings: holdout.score(als(train, settings))[holdout.criterion])
    hidden = None if valid is None else valid.aligned(data.users, data.items).seen
    return lightcf.Recommender(data, als(data, best), hidden=hidden)


def column(source: str, models: list[str]) -> list[str]:
    dataset = lightcf.read_dataset(source)
    train, test = (dataset.train, dataset.test) if dataset.test else dataset.train.split(0.2)
    cells = []
    for name in models:
        start = time.perf_counter()
        try:
            if name == "ALS":
                model = tuned_als(train.compact(), dataset.valid)
            else:
                model = lightcf.fit(train, name, valid=dataset.valid, progress=False)
        except lightcf.LightcfError:
            cells.append("refused")
            continue
        seconds, scores = time.perf_counter() - start, model.evaluate(test)
        cells.append(f"{scores['recall@20']:.4f} / {scores['ndcg@20']:.4f} ({seconds:.0f} s)")
        print(source, name, cells[-1], model.about.get("reason", ""), flush=True)
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", help="benchmark folders, or logs of which a random fifth is held out")
    parser.add_argument("--models", nargs="+", default=["auto", *SINGLES, "ALS"])
    arguments = parser.parse_args()
    print_machine("torch", "implicit")
    columns = [column(source, arguments.models) for source in arguments.sources]
    print_table("Test Recall@20 / NDCG@20", ["Model", *arguments.sources], zip(arguments.models, *columns, strict=True))


if __name__ == "__main__":
    main()
