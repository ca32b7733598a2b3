"""Time lists under each kind of rule, against lists without one.

Every model is given the same made-up catalogue, so that the figures compare. Its brands, prices and tags are random.
Its categories follow the model's own likeness, as real ones do, which is what makes a cap on them bind.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from harness import Measured, duration, interleaved, print_machine, print_table, summary, timed

import lightcf
from lightcf.data.catalogue import Catalogue
from lightcf.scorers.likeness import item_vectors

CALLS, CATEGORIES, BRANDS, TAGS = 200, 50, 10, 20
RULES: dict[str, dict[str, Any]] = {
    "none": {},
    "`--where 'price<80'` (80% of the items)": {"where": "price<80"},
    "`--where brand=b1` (10%)": {"where": "brand=b1"},
    "`--where category=c1` (about 2%)": {"where": "category=c1"},
    "`--where price=10..50 --where tags=t1,t2`": {"where": ["price=10..50", "tags=t1,t2"]},
    "`--boost brand=b1:1.5`": {"boost": "brand=b1:1.5"},
    "`--max-per brand=2`": {"max_per": "brand=2"},
    "`--max-per category=3`": {"max_per": "category=3"},
    "`--max-per category=1`": {"max_per": "category=1"},
    "`--diversity 0.3`": {"diversity": 0.3},
    "`--column price`": {"columns": "price"},
}


def with_catalogue(model: lightcf.Recommender) -> lightcf.Recommender:
    rng, count, text = np.random.default_rng(0), len(model.data.items), pa.large_string()
    vectors = item_vectors(model.scorer, model.data)
    centres = vectors[rng.choice(np.flatnonzero(model.liked), CATEGORIES, replace=False)]
    categories = (vectors @ (centres / np.linalg.norm(centres, axis=1, keepdims=True)).T).argmax(1)
    columns = {
        "category": pa.array([f"c{n}" for n in categories], text),
        "brand": pa.array([f"b{n}" for n in rng.integers(BRANDS, size=count)], text),
        "price": pa.array(rng.uniform(0, 100, count).round(2)),
        "tags": pa.array([[f"t{n}" for n in row] for row in rng.integers(TAGS, size=(count, 3))], pa.large_list(text)),
    }
    kinds = {"category": "category", "brand": "category", "price": "number", "tags": "tags"}
    return lightcf.Recommender(replace(model.data, catalogue=Catalogue(model.data.items, columns, kinds)), model.scorer)


def median_call(question: Any, names: list[str]) -> Measured:
    return summary([timed(question, name) for name in names])


def everyone(model: lightcf.Recommender, rules: dict[str, Any]) -> Measured:
    return timed(lambda: sum(map(len, model.recommend_all(**rules))))


def measure(model: lightcf.Recommender, works: list[str], rounds: int) -> list[list[str]]:
    rng = np.random.default_rng(0)
    users = model.data.users.take(rng.choice(np.flatnonzero(model.personal), CALLS)).to_pylist()
    items = model.data.items.take(rng.choice(np.flatnonzero(model.liked), CALLS)).to_pylist()
    jobs = {
        "recommend": lambda rules: median_call(partial(model.recommend, **rules), users),
        "similar": lambda rules: median_call(partial(model.similar, **rules), items),
        "all": partial(everyone, model),
    }
    rows = [[name] for name in RULES]
    for work in works:
        results = interleaved({name: partial(jobs[work], rules) for name, rules in RULES.items()}, rounds)
        for row, each in zip(rows, results.values(), strict=True):
            row.append(f"{duration(each.seconds)} ({each.seconds / results['none'].seconds:.2f}×)")
    return rows


def main() -> None:
    known = ["recommend", "similar", "all"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="model files from `lightcf fit`")
    parser.add_argument("--works", nargs="+", choices=known, default=known)
    parser.add_argument("--rounds", type=int, default=5, help="turns of each contender; the median counts")
    arguments = parser.parse_args()

    print_machine()
    for path in arguments.models:
        model = with_catalogue(lightcf.load(path))
        print_table(
            f"{path.name}: the top 10 from {model!r}, median of {arguments.rounds} rounds",
            ["Rule", *arguments.works],
            measure(model, arguments.works, arguments.rounds),
        )


if __name__ == "__main__":
    main()
