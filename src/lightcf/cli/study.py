"""Commands that run studies."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lightcf
from lightcf.cli.display import note, plain, print_result, print_rows
from lightcf.cli.options import (
    DATA_HELP,
    Changes,
    Data,
    Device,
    Json,
    MetricName,
    Preset,
    SamplerName,
    Threads,
    one_source,
    parse_changes,
    parse_names,
    reads_data,
)
from lightcf.data.options import flag

Epochs = Annotated[int | None, Option(help="Train exactly this long, or at least this long in a search.")]
MaxEpochs = Annotated[int | None, Option(help="Search for the best epoch, up to this one.")]
Patience = Annotated[int | None, Option(help="Epochs without a better validation score.  [default: 8]")]
Every = Annotated[int | None, Option(help="Epochs between scorings.  [default: 1]")]


@reads_data
def compare(
    data: Annotated[list[str] | None, Argument(help=DATA_HELP)] = None,
    *,
    out: Annotated[Path, Option(help="The folder for the results. Runs that it holds are not repeated.")],
    overwrite: Annotated[bool, Option("--overwrite", help="Replace files in --out that are not a study's.")] = False,
    study: Annotated[Path | None, Option(help="A TOML study file, which DATA and these options override.")] = None,
    models: Annotated[list[str] | None, Option(metavar="A,B", help="The models' names.")] = None,
    samplers: Annotated[list[str] | None, Option(metavar="X,Y", help="[default: each model's own]")] = None,
    seeds: Annotated[int | None, Option(help="Runs of each model under each sampler.  [default: 3]")] = None,
    test: Annotated[str | None, Option(help="Test data.  [default: the folder's, or 20% of DATA]")] = None,
    preset: Preset = None,
    metric: MetricName = None,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="[MODEL.]KEY=VALUE", help="Change a setting; may repeat.")
    ] = None,
    epochs: Epochs = None,
    updates: Annotated[int | None, Option(help="The update at which to read the equal-updates results.")] = None,
    max_epochs: MaxEpochs = None,
    patience: Patience = None,
    every: Every = None,
    trials: Annotated[int | None, Option(help="Tuning trials for each trained model under each sampler.")] = None,
    baselines: Annotated[bool | None, Option(help="Add popularity and MF.  [default: yes]")] = None,
    ablations: Annotated[bool | None, Option(help="Add each model with its contrast off.  [default: yes]")] = None,
    estimate: Annotated[bool, Option("--estimate", help="Only estimate the time.")] = False,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Spread the runs over this Ray cluster.")] = None,
    gpus: Annotated[float, Option(help="With --ray and --device cuda: each run's share of a GPU.")] = 1,
    device: Device = "cpu",
    threads: Annotated[int | None, Option(min=1, help="CPU threads a run.  [default: all; 1 with --ray]")] = None,
    as_json: Json = False,
    reading: dict[str, Any],
) -> None:
    """Compare models and samplers fairly, and write a report."""
    from lightcf.study import estimate as estimated
    from lightcf.study.report import summary
    from lightcf.study.tables import grid

    options: dict[str, Any] = {"study": study, "samplers": parse_names(samplers), "seeds": seeds, "trials": trials}
    options |= {"preset": preset, "settings": parse_changes(changes), "baselines": baselines, "ablations": ablations}
    options |= {"epochs": epochs, "updates": updates, "max_epochs": max_epochs, "patience": patience, "every": every}
    options |= {
        "metric": metric,
        "test": test,
        "read": reading,
        "ray": ray,
        "gpus": gpus,
        "device": device,
        "threads": threads,
    }
    source = one_source(data) if data else None
    if estimate:
        left = estimated(source, parse_names(models), out=out, **options)
        least, most = left.pop("seconds")
        if left["untimed"]:
            note(f"The estimate leaves out the time of {', '.join(left['untimed'])}.")
        print_result(left | {"least_seconds": round(least), "most_seconds": round(most)}, as_json)
        return
    try:
        results = lightcf.compare(source, parse_names(models), out=out, overwrite=overwrite, **options)
    except KeyboardInterrupt:
        note("Stopped. Finished runs are kept: to carry on, repeat the command.")
        raise
    note(f"The report is {out / 'report.html'}.")
    found = summary(results)
    if as_json:
        print_result(found | {"out": str(out)}, as_json)
        return
    table = grid(results, "best")
    print(*map(plain, found["verdict"]), "", table.title, sep="\n")
    print_rows([table.header, *table.rows])


@reads_data
def tune(
    data: Data,
    *,
    model: Annotated[str, Option(help="The model's name.")] = "lightgcn",
    trials: Annotated[int, Option(help="How many settings to try, counting those already in --out.")] = 20,
    out: Annotated[Path, Option(help="The folder that keeps finished trials.")] = Path("lightcf-tuning"),
    preset: Preset = None,
    metric: MetricName = None,
    sampler: SamplerName = None,
    changes: Changes = None,
    epochs: Epochs = None,
    max_epochs: MaxEpochs = None,
    patience: Patience = None,
    every: Every = None,
    seed: Annotated[int, Option(help="The same seed gives the same search.")] = 0,
    device: Device = "cpu",
    threads: Threads = None,
    as_json: Json = False,
    reading: dict[str, Any],
) -> None:
    """Search a trained model's settings on validation data."""
    settings = parse_changes(changes, sampler=sampler)
    options: dict[str, Any] = {"preset": preset, "settings": settings, "read": reading, "match_pairs": False}
    options |= {"epochs": epochs, "max_epochs": max_epochs, "patience": patience, "every": every, "metric": metric}
    found = lightcf.tune(
        one_source(data), model, trials=trials, out=out, seed=seed, device=device, threads=threads, **options
    )
    if as_json:
        print_result(found, as_json)
        return
    print_rows([("model", model), (f"validation {metric or 'ndcg'}@20", found["validation"]), *found["tuned"].items()])
    flags = [f"--model {model}", *[f"--preset {preset}"] * bool(preset), f"--epochs {found['settings']['epochs']}"]
    flags += [f"--set {name}={value}" for name, value in (settings | found["tuned"]).items()]
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    flags += [quote(["--event", f"{name}={weight}"]) for name, weight in reading.pop("event_weights", {}).items()]
    for name, value in reading.items():
        flags.append(flag("no_" * (not value) + name) if type(value) is bool else quote([flag(name), str(value)]))
    print(plain(f"\nTo train it: lightcf fit DATA {' '.join(flags)}"))
