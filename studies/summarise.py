"""Print the audit's tables and draw its figure, from the folders that `lightcf compare` wrote."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from lightcf.evaluation.statistics import over_seeds
from lightcf.study.figures import STYLE, colours

LEVEL = 0.05
LIGHTGCNS = ["lightgcn", "lightgcn (lr 0.01)"]
LIGHTGCLS = ["lightgcl", "lightgcl-original"]
ACCUSED = [*LIGHTGCLS, "hccf", "hccf-original"]
USER_BATCHES = ["user-batch", "user-batch-replace"]
READINGS = {"epochs": "Equal epochs", "updates": "Equal updates", "best": "Best epoch"}


def interval(values: pd.Series) -> str:
    mean, margin = over_seeds(values.dropna().tolist(), LEVEL)
    return f"{mean:.4f} ± {margin:.4f}"


def show(title: str, table: pd.DataFrame) -> None:
    table = table.fillna("").reset_index()
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    print(f"\n{title}\n", *(f"| {' | '.join(map(str, line))} |" for line in lines), sep="\n")


def grid(values: pd.Series, summary) -> pd.DataFrame:
    return values.groupby(["model", "sampler"], sort=False).agg(summary).unstack(sort=False)


def differences(tests: pd.DataFrame, pairs: dict[tuple[str, str], tuple[tuple[str, str], ...]]) -> pd.DataFrame:
    """The first cell of each pair less the second, in bold where Holm's correction leaves it significant."""

    def spelled(reading: str, first: tuple[str, str], second: tuple[str, str]) -> str:
        sign = 1 if (reading, *first, *second) in tests.index else -1
        found = tests.loc[reading, *sum((first, second)[::sign], ())]
        text = f"{sign * found['mean']:+.4f} ± {found['margin']:.4f}"
        return f"**{text}**" if found["supported"] else text

    return pd.DataFrame({name: {row: spelled(key, *pairs[row]) for row in pairs} for key, name in READINGS.items()})


def tables(folder: Path) -> None:
    runs = pd.read_csv(folder / "runs.csv", index_col=["model", "sampler", "seed"])
    tests = pd.read_csv(folder / "comparisons.csv", index_col=[0, 1, 2, 3, 4])
    samplers = {(m, s): ((m, s), (m, "user-uniform")) for m in ACCUSED for s in USER_BATCHES}
    models = {(a, b): ((a, "user-uniform"), (b, "user-uniform")) for a in LIGHTGCLS for b in LIGHTGCNS}
    print(f"\n# {folder.name}: {runs['status'].value_counts().to_dict()}")
    show("Test NDCG@20 at the best epoch", grid(runs["ndcg@20"], interval))
    show("A user-batch sampler less user-uniform", differences(tests, samplers))
    show("LightGCL less LightGCN, under user-uniform", differences(tests, models))
    trained = runs.dropna(subset="updates")
    show("Fall from the best epoch to the last", grid(trained["fall"], interval))
    show("Training NDCG@20 at the best epoch", grid(trained["train_ndcg@20"], interval))
    show("Best epoch", grid(trained["best_epoch"], "median"))
    show("Updates an epoch", grid(trained["updates"] / trained["epochs"], "median"))
    growth = trained["largest_gradient_norm"] / trained["first_gradient_norm"]
    show("Largest gradient norm over the first epoch's mean, worst seed", grid(growth.round(1), "max"))


def figure(folders: list[Path], out: Path) -> None:
    """Over-fitting would show as a curve that lies below the others at the same training score."""
    models = [LIGHTGCNS[1], *ACCUSED]
    with plt.rc_context(STYLE):
        page, axes = plt.subplots(2 * len(folders), len(models), figsize=(12, 4.4 * len(folders)), layout="constrained")
        for number, folder in enumerate(folders):
            curves = pd.read_csv(folder / "curves.csv").dropna(subset="test_ndcg@20")
            for (model, sampler), points in curves[curves["model"].isin(models)].groupby(["model", "sampler"]):
                by_epoch = points.groupby("epoch")
                means = by_epoch.mean(numeric_only=True)[by_epoch.size() == points["seed"].nunique()]
                panels = axes[2 * number : 2 * number + 2, models.index(model)]
                for panel, name, label in zip(
                    panels, ("steps", "train_ndcg@20"), ("updates", "training NDCG@20"), strict=True
                ):
                    panel.plot(means[name], means["test_ndcg@20"], color=colours([sampler])[sampler], label=sampler)
                    panel.set(xlabel=label, title=model if name == "steps" else "")
            for panel in axes[2 * number : 2 * number + 2, 0]:
                panel.set_ylabel(f"{folder.name}\ntest NDCG@20")
        page.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
        page.savefig(out, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--figure", type=Path, default="audit.svg")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        tables(folder)
    figure(arguments.folders, arguments.figure)


if __name__ == "__main__":
    main()
