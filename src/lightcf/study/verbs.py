"""`compare`, `tune` and `estimate`."""

from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from lightcf.errors import LightcfError, whole_number
from lightcf.study.keywords import StudyKeywords
from lightcf.study.report import check_report_folder, write_report
from lightcf.study.results import Results, Series
from lightcf.study.study import open_study
from lightcf.study.tuning import best_trial, space_of


def compare(
    data: Any = None,
    models: Any = None,
    *,
    out: str | PathLike[str],
    test: Any = None,
    samplers: list[Any] | None = None,
    seeds: int | None = None,
    trials: int | None = None,
    overwrite: bool = False,
    **options: Unpack[StudyKeywords],
) -> Results:
    """Fit models × samplers × seeds on one split, and write a report. Each run is what `fit` delivers with that seed.

    Args:
        data: Anything that `read` takes, or a `Dataset`.
        models: Names, classes or objects, or a dict of them by label.
        out: The folder for the report and the runs. Runs that it already holds are not repeated.
        test: Test data. The default is the folder's, or the latest fifth of each user's events.
        samplers: Names, classes or objects. The default is each model's own.
        seeds: Runs of each model under each sampler. The default is 3.
        trials: Tuning trials for each trained model under each sampler.
        overwrite: Whether to replace files in `out` that are not from a study.
        **options: The other keys of a study file, and where to run.

    Returns:
        The runs and the tests between them. `rows` has the content of `runs.csv`.
    """
    check_report_folder(Path(out), overwrite)
    with open_study(data, models, out, test=test, samplers=samplers, seeds=seeds, trials=trials, **options) as study:
        study.begin()
        searches = study.tune()
        cells = [study.tuned(cell, found) for cell, found in zip(study.cells, searches, strict=True)]
        outcomes = iter(study.finish([task for cell in cells for task in study.runs(cell)]))
    series = [
        Series(cell, [next(outcomes) for _ in range(study.plan.seeds)], found)
        for cell, found in zip(cells, searches, strict=True)
    ]
    results = Results(study.plan, study.split, study.schedule, series)
    write_report(results, Path(out))
    return results


def estimate(data: Any = None, models: Any = None, *, out: str | PathLike[str], **options: Any) -> dict[str, Any]:
    """Say how much of a study is left. It takes the arguments of `compare`.

    Returns:
        The `runs` and `trials` that are left, and the least and the most `seconds` for them. Those leave out the
        models in `untimed`, which have no steps to time.
    """
    with open_study(data, models, out, **options) as study:
        return study.estimate()


def tune(
    data: Any,
    model: Any = "lightgcn",
    *,
    trials: int = 20,
    out: str | PathLike[str],
    seed: int = 0,
    samplers: list[Any] | None = None,
    **options: Unpack[StudyKeywords],
) -> dict[str, Any]:
    """Search a trained model's settings on validation data.

    Args:
        data: Anything that `read` takes, or a `Dataset`.
        model: A name, a class or an object.
        trials: How many settings to try, counting those already in `out`.
        out: The folder that keeps finished trials.
        seed: The same seed gives the same search.
        samplers: A list of one sampler, in place of the model's own.
        **options: As for `compare`.

    Returns:
        `settings`, which are keywords for `fit`; those of them that were `tuned`; their `validation` score; and
        every one of the `trials`.
    """
    plan: dict[str, Any] = {
        **options,
        "trials": whole_number("trials", trials, 1),
        "baselines": False,
        "ablations": False,
    }
    with open_study(data, [model], out, tested=False, samplers=samplers, **plan) as study:
        cell = study.cells[0]
        if not cell.diagnosis:
            name = cell.config.model.name
            raise LightcfError(
                f"Tuning is for trained models. {name} needs none: `lightcf fit DATA --model {name}` makes its open "
                "choices, if it has any, on validation data."
            )
        if len(study.cells) > 1 or not space_of(cell):
            raise LightcfError("Tuning takes one trained model under one sampler, with some settings left open.")
        study.store.create()
        (found,) = study.tune(whole_number("seed", seed, 0))
    best = best_trial(found)
    if best["status"] == "diverged":
        raise LightcfError("Every trial diverged. Fix a lower lr, or a higher temperature.")
    settings = study.tuned(cell, found).changed({"epochs": best["epoch"]}).config.keywords()
    choice = {"model": cell.label, "validation": best["value"], "tuned": best["settings"]}
    return choice | {"settings": settings, "trials": found}
