"""The `backtest` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import lightcf
from lightcf.cli.display import note, plain, print_result, print_rows
from lightcf.cli.options import Data, Json, Threads, one_source, parse_names, reads_data


@reads_data
def backtest(
    data: Data,
    *,
    windows: Annotated[int, Option(help="How many windows to test, at the end of the log.")] = 3,
    horizon: Annotated[
        str | None, Option(help="A window's length, such as 14d.  [default: that of the last 10% of events]")
    ] = None,
    repeats: Annotated[
        bool, Option("--repeats", help="Allow items that the user already has, and count them.")
    ] = False,
    models: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="To run beside the simple rivals.  [default: default,ease,lightgcn]"),
    ] = None,
    out: Annotated[Path | None, Option(help="A folder for CSV files and an HTML report.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace files in --out that are not a backtest's.")] = False,
    seed: Annotated[int, Option(help="The same seed gives the same scores.")] = 0,
    threads: Threads = None,
    as_json: Json = False,
    reading: dict[str, Any],
) -> None:
    """Replay the end of a log, to see whether a model beats best sellers, trending and buy-again."""
    from lightcf.backtesting import tables

    options: dict[str, Any] = {
        "windows": windows,
        "horizon": horizon,
        "repeats": repeats,
        "models": parse_names(models),
    }
    options |= {"out": out, "overwrite": overwrite, "seed": seed, "threads": threads}
    result = lightcf.backtest(lightcf.read(one_source(data), **reading), **options)
    if out is not None:
        note(f"The report is {out / 'report.html'}.")
    if as_json:
        parts = "verdict", "rival", "horizon", "notes", "summary", "by_window", "by_activity"
        print_result({name: getattr(result, name) for name in parts}, as_json)
        return
    for table in (tables.overall(result), tables.by_window(result), tables.by_activity(result)):
        print(table.title)
        print_rows([table.header, *table.rows])
        print()
    print(plain(result.verdict))
