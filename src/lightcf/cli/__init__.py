"""The `lightcf` command: a thin front on the Python API. Commands import what they need when they run."""

import gc
import io
import sys
from typing import Annotated

import typer

import lightcf
from lightcf.cli import backtest, compiling, demo, inspect, query, serve, shop, study, train
from lightcf.cli.display import note, notes_to_stderr
from lightcf.errors import LightcfError, Refused
from lightcf.util.extras import install_advice

MISTAKE, REFUSED = 2, 3  # exit statuses

app = typer.Typer(
    help="Recommendations from an interaction log, by graph collaborative filtering.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    inspect.inspect,
    train.fit,
    query.evaluate,
    backtest.backtest,
    query.recommend,
    query.similar,
    shop.basket,
    shop.audience,
    query.explain,
    train.update,
    query.export,
    serve.serve,
    compiling.compile,
    study.tune,
    study.compare,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"lightcf {lightcf.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def run(arguments: list[str]) -> int:
    """Run one command and return its exit status."""
    try:
        with notes_to_stderr():
            app(arguments, prog_name="lightcf")
    except Refused as refusal:
        note(f"Refused: {refusal}")
        return REFUSED
    except (LightcfError, OSError) as error:
        note(f"Error: {error}")
        return MISTAKE
    except ModuleNotFoundError as error:
        if not (advice := install_advice(error)):
            raise
        note(f"Error: {advice}")
        return MISTAKE
    except MemoryError as error:
        note(f"Error: out of memory ({error}). Lower dim, batch_size or negatives, or filter with --min-count.")
        return MISTAKE
    except SystemExit as finished:
        return int(finished.code or 0)
    return 0


def main() -> None:
    # Imports make a great many objects that live until exit. Collecting them is a third of a short command.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a title may not fit the terminal's encoding
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
