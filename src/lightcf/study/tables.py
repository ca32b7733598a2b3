"""The study's tables."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any

from lightcf.evaluation.statistics import over_seeds, spelled
from lightcf.study.results import Results, Series
from lightcf.study.runs import READINGS
from lightcf.study.tuning import best_trial
from lightcf.util.tables import Table

PARTS = "train", "valid", "test"


def grid(results: Results, reading: str, metric: str | None = None) -> Table:
    """Models by samplers. * marks a winner, and † a cell with a diverged run."""
    metric = metric or results.criterion

    def entry(sampler: str, series: Series) -> str:
        won = metric == results.criterion and results.winner(sampler, reading) is series
        return spelled(results.score(series, reading, metric)) + " *" * won + " †" * bool(series.count("diverged"))

    labels = dict.fromkeys(each.cell.label for each in results.series)
    rows = [[label, *(entry(name, rivals[label]) for name, rivals in results.columns.items())] for label in labels]
    count = "" if reading == "best" else f" ({getattr(results.schedule, reading):,})"
    return Table(f"Test {metric} {READINGS[reading]}{count}", ["model", *results.columns], rows)


def grids(results: Results) -> list[Table]:
    return [grid(results, reading, metric) for metric in results.metrics for reading in READINGS]


def comparisons(results: Results) -> list[dict[str, Any]]:
    return [
        {"reading": reading, "model": a.cell.label, "sampler": a.cell.sampler}
        | {"other_model": b.cell.label, "other_sampler": b.cell.sampler}
        | found._asdict()
        | {"supported": results.supported(found)}
        for reading, tests in results.tests.items()
        for (a, b), found in tests.items()
        if (found.mean, results.series.index(a)) > (0, results.series.index(b))
    ]


def curves(results: Results) -> Iterator[dict[str, Any]]:
    """A row for each epoch of each run, with its scores if it was scored."""
    for each in results.series:
        for seed, run in enumerate(each.runs):
            scored = {point["epoch"]: point for point in run.facts["curve"]}
            for line in run.facts["history"]:
                row = {"model": each.cell.label, "sampler": each.cell.sampler, "seed": seed} | line
                row.pop("phase", None)
                row["loss"] = line["loss"]["total"]
                if point := scored.get(line["epoch"]):
                    row |= {
                        f"{part}_{name}": point[part][name] for part in PARTS if part in point for name in point[part]
                    }
                yield row


def paired_tests(results: Results) -> Table:
    rows = [
        [_name(a), _name(b), spelled(found), f"{found.p_users:.2g}", f"{found.p_holm:.2g}"]
        for (a, b), found in results.tests["best"].items()
        if found.mean > 0
    ]
    return Table(
        "Paired tests of the delivered models",
        ["ahead", "behind", results.criterion, "p, users alone", "p, Holm"],
        rows,
    )


def reversals(results: Results) -> Table:
    rows = [
        [*each[:4], words, "yes" if each.supported else "no"]
        for reading, words in READINGS.items()
        for each in results.reversals(reading)
    ]
    return Table("Changes of ranking", ["model", "leads", "under", "but trails under", "reading", "supported"], rows)


def samplers(results: Results) -> Table:
    models: dict[tuple[str, ...], list[str]] = {}
    for cell in (each.cell for each in results.series):
        if cell.diagnosis:
            counts, exposure = map("{:,}".format, cell.diagnosis[:3]), map("{:.2f}".format, cell.diagnosis.exposure)
            models.setdefault((cell.sampler, *counts, *exposure), []).append(cell.label)
    alike = len(models) == len({row[0] for row in models})
    header = ["sampler", "updates an epoch", "pairs a step", "distinct users a step"]
    header += [f"exposure, degree {name}" for name in results.split.user_groups.names]
    rows = [[*row, *[", ".join(labels)] * (not alike)] for row, labels in models.items()]
    return Table("What each sampler draws", header + ["models"] * (not alike), rows)


def fitting(results: Results) -> Table:
    shown = {
        "best_epoch": ("best epoch", ".0f"),
        "epochs": ("last epoch", ".0f"),
        f"train_{results.criterion}": ("training", ".4f"),
        f"valid_{results.criterion}": ("validation", ".4f"),
        "first_gradient_norm": ("first gradient norm", ".3g"),
        "largest_gradient_norm": ("largest gradient norm", ".3g"),
    }
    rows = []
    for each in (each for each in results.series if each.cell.diagnosis):
        own = [row for row in results.rows if (row["model"], row["sampler"]) == (each.cell.label, each.cell.sampler)]
        falls = [row["fall"] for row in own if "fall" in row]
        means = [_mean([row.get(key) for row in own], form) for key, (_, form) in shown.items()]
        fall = spelled(over_seeds(falls, results.plan.level) if falls else None)
        rows.append([_name(each), fall, *means, f"{each.count('converged')} of {len(own)}"])
    header = ["model", "fall", *(title for title, _ in shown.values()), "converged"]
    return Table(f"Over-fitting in {results.criterion}, and gradients", header, rows)


def groups(results: Results) -> list[Table]:
    def table(key: str, title: str, names: list[str]) -> Table:
        rows = [
            [_name(each), *(_mean([point[key][n] for point in each.read("best")]) for n in range(len(names)))]
            for each in results.series
        ]
        return Table(title, ["model", *names], rows)

    return [
        table("by_activity", f"Test {results.criterion} by the user's training pairs", results.split.user_groups.names),
        table("by_popularity", "Test pairs found, by the item's training pairs", results.split.item_groups.names),
    ]


def settings(results: Results) -> Table:
    rows = []
    for each in results.series:
        tuned = dict(best_trial(each.trials)["settings"]) if each.trials else {}
        for name in each.cell.open_choices:  # each seed makes its own
            tuned[name] = " or ".join(dict.fromkeys(str(run.facts["chosen"][name]) for run in each.runs))
        rows.append([_name(each), str(len(each.trials)), _listed(tuned), _listed(each.cell.settings | tuned)])
    return Table("Settings", ["model", "trials", "tuned", "all"], rows)


def _name(series: Series) -> str:
    return f"{series.cell.label}, {series.cell.sampler}" if series.cell.diagnosis else series.cell.label


def _mean(values: list[float | None], form: str = ".4f") -> str:
    known = [value for value in values if value is not None]
    return format(fmean(known), form) if known else ""


def _listed(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value:{'.4g' if type(value) is float else ''}}" for name, value in values.items())
