"""Commands that train."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lightcf
from lightcf.cli.display import note, print_result
from lightcf.cli.evaluation import read_part, score
from lightcf.cli.options import (
    Changes,
    Cutoffs,
    Data,
    Device,
    Json,
    MetricName,
    ModelFile,
    Preset,
    SamplerName,
    Threads,
    check_output,
    one_source,
    parse_changes,
    reads_data,
)
from lightcf.errors import LightcfError

Resume = Annotated[bool, Option("--resume", help="Carry on from this command's checkpoint.")]
Gated = Annotated[
    bool,
    Option("--gate", help="Replace the model at --out only by one about as good, and keep it. Otherwise exit with 3."),
]
MaxLoss = Annotated[float | None, Option(help="For --gate: the share of the data that may be lost.  [default: 0.2]")]
MaxDrop = Annotated[float | None, Option(help="For --gate: the share by which the score may fall.  [default: 0.2]")]


@reads_data
def fit(
    data: Data,
    *,
    out: Annotated[Path | None, Option(help="The model file to write.  [default: a new name]")] = None,
    test: Annotated[str | None, Option(help="Test data to score the finished model on.")] = None,
    goal: Annotated[
        str | None,
        Option(help="What the lists are for: upcoming, next or missing.  [default: upcoming, if the log has times]"),
    ] = None,
    horizon: Annotated[
        str | None,
        Option(help="How far ahead to look, such as 14d.  [default: the span of the last tenth of the events]"),
    ] = None,
    model: Annotated[str | None, Option(help="Fit exactly this model, such as lightgcn.")] = None,
    preset: Preset = None,
    sampler: SamplerName = None,
    metric: MetricName = None,
    changes: Changes = None,
    epochs: Annotated[int | None, Option(help="Train exactly this long, with no validation.")] = None,
    budget: Annotated[float | None, Option(help="For --model auto: the seconds to aim for.")] = None,
    seed: Annotated[int, Option(help="The same seed gives the same model.")] = 0,
    device: Device = "cpu",
    threads: Threads = None,
    gate: Gated = False,
    max_loss: MaxLoss = None,
    max_drop: MaxDrop = None,
    resume: Resume = False,
    k: Cutoffs = None,
    as_json: Json = False,
    reading: dict[str, Any],
) -> None:
    """Train a model and save it."""
    from lightcf.data.checks import check_test
    from lightcf.kernels.threads import limit_threads
    from lightcf.ops import distributed
    from lightcf.training.config import configure

    settings = parse_changes(changes, sampler=sampler, metric=metric, epochs=epochs, budget=budget)
    config = configure(model or "lightgcn", preset, settings)  # a mistake shows before the data is read
    guard = chosen_gate(gate, max_loss, max_drop)
    if guard and out is None:
        raise LightcfError("--gate guards the live model's file. Name that with --out.")
    out = out or unused_name(config.model.name)
    check_output(out, *data, test, reading.get("titles"), reading.get("items"))
    dataset = lightcf.read_dataset(one_source(data), **reading)
    held_out = dataset.test if test is None else read_part(test, dataset.train, "test", reading)
    if held_out is not None:
        check_test(dataset.train, held_out)
    options: dict[str, Any] = {"preset": preset, "seed": seed, "device": device, "out": out, "resume": resume}
    options |= {"goal": goal, "horizon": horizon, "gate": guard}
    with distributed.process_group(), limit_threads(threads), resumable():
        recommender = lightcf.fit(dataset.train, model, valid=dataset.valid, **options, **settings)
        if distributed.is_main():
            note(f"Saved the model to {out}.")
            result = outcome(recommender, dataset.train, out)
            print_result(
                result if held_out is None else result | score(recommender, held_out, k, [config.metric[0]]), as_json
            )


@reads_data
def update(
    model: ModelFile,
    new_data: Annotated[list[str] | None, Argument(help="New events. They may overlap what the model holds.")] = None,
    *,
    out: Annotated[Path, Option(help="The new model file. With --gate, it may be MODEL itself.")],
    remove_users: Annotated[Path | None, Option(help="A file of user ids to erase, one a line.")] = None,
    remove_items: Annotated[Path | None, Option(help="A file of item ids to retire, one a line.")] = None,
    restore_users: Annotated[Path | None, Option(help="A file of erased user ids that may come back.")] = None,
    restore_items: Annotated[Path | None, Option(help="A file of retired item ids that may come back.")] = None,
    epochs: Annotated[int | None, Option(help="Train this long.  [default: a quarter of the first run]")] = None,
    sampler: SamplerName = None,
    changes: Changes = None,
    device: Device = "cpu",
    threads: Threads = None,
    gate: Gated = False,
    max_loss: MaxLoss = None,
    max_drop: MaxDrop = None,
    resume: Resume = False,
    as_json: Json = False,
    reading: dict[str, Any],
) -> None:
    """Train a model on from its weights, with new data, a changed catalogue, or fewer users and items."""
    from lightcf.data.options import ReadOptions
    from lightcf.data.reading import read_items
    from lightcf.data.store import default_store, erase_users
    from lightcf.data.updates import change_of_rules

    lists = remove_users, remove_items, restore_users, restore_items
    check_output(out, *new_data or (), *lists, reading.get("titles"), reading.get("items"))
    guard = chosen_gate(gate, max_loss, max_drop)
    check_kept(model, out, bool(guard))
    if "min_count" in reading:
        raise LightcfError("An update cannot apply --min-count. Fit again for that, or remove ids by list.")
    settings = parse_changes(changes, sampler=sampler, epochs=epochs)
    old = lightcf.load(model)
    new = (
        read_part(one_source(new_data), old.data, "train", reading) if new_data else change_of_rules(old.data, reading)
    )
    options: dict[str, Any] = {"device": device, "threads": threads, "out": out, "gate": guard, "resume": resume}
    options |= {"titles": reading.get("titles"), "encoding": reading.get("encoding")}
    if "items" in reading:
        options["items"] = read_items(old.data, ReadOptions(**reading))
    for verb, users, items in (("remove", remove_users, remove_items), ("restore", restore_users, restore_items)):
        options[f"{verb}_users"] = lightcf.read_ids(users, "user", old.data.users) if users else ()
        options[f"{verb}_items"] = lightcf.read_ids(items, "item", old.data.items) if items else ()
    with resumable():
        recommender = lightcf.update(old, new, **options, **settings)
    erase_users([*(new_data or ()), default_store(model)], recommender.data)
    note(f"Saved the model to {out}.")
    print_result(outcome(recommender, recommender.data, out), as_json)


def chosen_gate(gate: bool, max_loss: float | None, max_drop: float | None) -> lightcf.Gate | bool:
    """A limit implies the gate."""
    from lightcf.training.config import given

    limits = given(max_loss=max_loss, max_drop=max_drop)
    return lightcf.Gate(**limits) if limits else gate


def check_kept(model: Path, out: Path, is_gated: bool) -> None:
    """Refuse an update after which the `model` that it starts from would be gone."""
    from lightcf.fitting.gate import kept_beside

    for path in kept_beside(out) if is_gated else [out]:
        if path.exists() and model.exists() and path.samefile(model):
            remedy = f"Move it to {out} first" if is_gated else "Add --gate, which keeps a copy, or choose another name"
            raise LightcfError(f"--out {out} would replace this command's own input, {model}. {remedy}.")


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as stop:
        note(*(f"{message} To carry on, repeat the command with --resume." for message in stop.args))
        raise


def outcome(recommender: lightcf.Recommender, data: lightcf.Interactions, out: Path) -> dict[str, Any]:
    result = {"users": len(data.users), "items": len(data.items), "interactions": data.seen.nnz}
    about = {
        key: recommender.about[key]
        for key in ("model", "epochs", "steps", "warnings", "reason")
        if key in recommender.about
    }
    return result | about | {"train_seconds": recommender.train_seconds, "out": str(out)}


def unused_name(stem: str) -> Path:
    names = (Path(f"{stem}{f'-{number}' * (number > 1)}.safetensors") for number in itertools.count(1))
    return next(name for name in names if not name.exists())
