"""Every model with no preset against popularity, and LightGCL's sampled contrast against its exact one."""

import argparse

from harness import duration, print_machine, print_table

import lightcf
from lightcf.models import MODELS


def defaults(sources: list[str], models: list[str]) -> None:
    columns = []
    for source in sources:
        dataset = lightcf.read_dataset(source)
        train, test = (dataset.train, dataset.test) if dataset.test else dataset.train.split(0.2)
        fitted = (lightcf.fit(train, name, valid=dataset.valid, progress=False) for name in models)
        columns.append([f"{each.evaluate(test)['recall@20']:.4f} in {duration(each.train_seconds)}" for each in fitted])
    print_table("Test Recall@20 with no preset", ["Model", *sources], zip(models, *columns, strict=True))


def sampled(source: str, seeds: int) -> None:
    train, valid = lightcf.read(source).split(0.1)
    rows = []
    for candidates in (None, 256):
        runs = (
            lightcf.fit(train, "lightgcl", preset="paper", candidates=candidates, seed=seed, progress=False)
            for seed in range(seeds)
        )
        recalls = [run.evaluate(valid)["recall@20"] for run in runs]
        rows.append([str(candidates or "all"), f"{sum(recalls) / seeds:.4f}", ", ".join(f"{r:.4f}" for r in recalls)])
    print_table(f"{source}: lightgcl's paper preset", ["Candidates", "Validation Recall@20", "By seed"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", help="benchmark folders, or logs of which a fifth is held out")
    parser.add_argument("--models", nargs="+", default=list(MODELS.built_in))
    parser.add_argument("--sampled", type=int, metavar="SEEDS", help="compare the contrasts instead, over these seeds")
    arguments = parser.parse_args()
    print_machine("torch")
    if arguments.sampled:
        for source in arguments.sources:
            sampled(source, arguments.sampled)
    else:
        defaults(arguments.sources, arguments.models)


if __name__ == "__main__":
    main()
