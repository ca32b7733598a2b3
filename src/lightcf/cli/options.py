"""Arguments that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lightcf.data.options import ReadOptions, flag
from lightcf.errors import LightcfError

NOT_SETTINGS = {
    "model",
    "preset",
    "seed",
    "device",
    "threads",
    "out",
    "resume",
    "progress",
    "callbacks",
    "valid",
    "data",
}
DATA_HELP = "Files, a glob, a folder, the name of a standard split, or - for standard input."
Data = Annotated[list[str], Argument(help=DATA_HELP)]
ModelFile = Annotated[Path, Argument(help="A model file.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Cutoffs = Annotated[
    list[int] | None, Option("-k", min=1, help="Length of the scored lists; may repeat.  [default: 20]")
]
Preset = Annotated[str | None, Option(help="'paper' or 'paper:SET' for the authors' settings.")]
SamplerName = Annotated[str | None, Option(help="How training pairs are drawn.")]
MetricName = Annotated[str | None, Option(help="The metric to choose by, at 20.  [default: ndcg]")]
Device = Annotated[str, Option(help="cpu, cuda, cuda:N or mps.")]
Threads = Annotated[int | None, Option(min=1, max=1024, help="CPU threads.  [default: all]")]
Changes = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; may repeat.")]


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for each of `ReadOptions`. Those that were passed arrive as `reading`."""
    options = {}
    for field in fields(ReadOptions):
        kind = field.type if field.type in (int | None, float | None, bool | None) else str | None
        kind = list[str] | None if field.name == "event_weights" else kind
        name = f"{flag(field.name)}/{flag('no_' + field.name)}" if kind == bool | None else flag(field.name)
        annotation = Annotated[kind, Option(name, help=field.metadata["help"], show_default=False)]  # type: ignore[valid-type]
        options[field.name] = inspect.Parameter(
            f"read_{field.name}", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
        )

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        given = {name: arguments.pop(parameter.name) for name, parameter in options.items()}
        given["event_weights"] = _parse_event_weights(given["event_weights"])
        command(**arguments, reading={name: value for name, value in given.items() if value is not None})

    own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "reading"]
    wrapper.__signature__ = inspect.Signature([*own, *options.values()])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *options.values()]}
    return wrapper


def _parse_event_weights(entries: list[str] | None) -> dict[str, float | None] | None:
    weights = {}
    for entry in entries or []:
        name, _, weight = (part.strip() for part in entry.rpartition("="))
        try:
            weights[name] = None if weight.lower() == "none" else float(weight)
        except ValueError:
            name = ""
        if not name:
            raise LightcfError(
                f"--event takes TYPE=WEIGHT, such as view=0.5, not {entry!r}. --event-col names the column."
            )
    return weights or None


def one_source(arguments: list[str]) -> str | list[str]:
    """A command's DATA arguments as a source for `read`."""
    return arguments[0] if len(arguments) == 1 else arguments


def parse_names(lists: list[str] | None) -> list[str] | None:
    """The names in options such as `--models a,b`, which may repeat."""
    return [name.strip() for names in lists or [] for name in names.split(",") if name.strip()] or None


def parse_changes(changes: list[str] | None, **flags: Any) -> dict[str, Any]:
    """`--set` values, and the `flags` that were passed. The settings themselves turn text into numbers."""
    values: dict[str, Any] = {}
    for change in changes or []:
        name, equals, value = (part.strip() for part in change.partition("="))
        if not equals:
            raise LightcfError(f"--set takes KEY=VALUE, such as dim=128, not {change!r}.")
        if name.lower().replace("-", "_") in NOT_SETTINGS:
            raise LightcfError(f"{name} is not a setting for --set. See this command's --help for its options.")
        values[name.lower().replace("-", "_")] = None if value.lower() == "none" else value
    return values | {name: value for name, value in flags.items() if value is not None}


def check_output(out: Path, *inputs: str | Path | None) -> None:
    """Refuse to write where that would fail, or would destroy one of the command's own inputs."""
    from lightcf.util.files import check_writable

    check_writable(out)
    for source in (Path(path) for path in inputs if path is not None and out.exists()):
        if source.exists() and out.samefile(source):
            raise LightcfError(f"--out {out} would replace this command's own input. Choose another name.")
