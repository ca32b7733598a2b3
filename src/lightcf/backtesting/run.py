"""`backtest`: fit every contender before each window, and score it within."""

import logging
import time
from collections.abc import Iterable
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from lightcf.backtesting.results import DEFAULT, Backtest, Trial
from lightcf.backtesting.rivals import BUY_AGAIN, SIMPLE, simple_rival
from lightcf.backtesting.windows import Window, rolling_windows
from lightcf.data import Interactions, read
from lightcf.data.horizons import DAY
from lightcf.errors import LightcfError, whole_number
from lightcf.evaluation.holdout import K
from lightcf.fitting import fit
from lightcf.fitting.limits import check_limits
from lightcf.kernels.threads import limit_threads
from lightcf.scorers.ranker import Ranker
from lightcf.training.config import configure

MODELS = DEFAULT, "ease", "lightgcn"

log = logging.getLogger("lightcf")


def backtest(
    data: Any,
    *,
    items: Any = None,
    windows: int = 3,
    horizon: str | timedelta | float | None = None,
    repeats: bool = False,
    models: str | Iterable[str] | None = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: bool = True,
) -> Backtest:
    """Replay the end of a log: for each window, learn from the events before it and predict those in it.

    Args:
        data: Anything that `read` takes. It must have times.
        items: The item catalogue, as for `fit`. Models may then list items that had no event before a window.
        windows: How many windows to test. They adjoin, and the last ends with the log.
        horizon: A window's length, such as "14d" or "36h". A number is days. The default is the span of the last
            tenth of the events.
        repeats: Whether lists may hold what the user already had, and taking it again counts.
        models: Names of models, where "default" is what `fit` delivers when given none. The default is "default",
            "ease" and "lightgcn". Best sellers, trending and, with `repeats`, buy-again always run.
        out: A folder for CSV files and an HTML report. It needs the `study` extra.
        overwrite: Whether to replace files in `out` that are not from a backtest.
        seed: For the fits and the intervals.
        threads: How many CPU threads to use. The default is all.
        progress: Whether fits show a progress bar.

    Returns:
        The scores, their intervals and a verdict.
    """
    count, seed = whole_number("windows", windows, 1, 1000), whole_number("seed", seed, 0)
    names = _contenders(models, repeats)
    if out is not None:
        from lightcf.backtesting import report  # only this part needs the extra

        report.check_folder(Path(out), overwrite)
    data = read(data, items=items)
    before, tested = rolling_windows(data, count, horizon, repeats)
    skipped = {name: why for name in names if (why := _past_limits(name, tested[-1].holdout.train))}
    notes = [f"Skipped {name}: {why}" for name, why in skipped.items()]
    for note in notes:
        log.warning("%s", note)
    trials: dict[str, list[Trial]] = {name: [] for name in names if name not in skipped}
    with limit_threads(threads):
        for number, window in enumerate(tested, 1):
            for name, own in trials.items():
                log.info("Window %d of %d, from %s: %s", number, count, window.label, name)
                own.append(_trial(name, window, before, seed, progress))
            before = window
        result = Backtest(tested, trials, seed, notes, data.report.source)
        if out is not None:
            report.write_report(result, Path(out))
    return result


def _trial(name: str, window: Window, before: Window | None, seed: int, progress: bool) -> Trial:
    holdout, past, began, half_life = window.holdout, window.holdout.train, time.perf_counter(), None
    if name in SIMPLE:
        scorer, half_life = simple_rival(name, window, before)
        ranker = Ranker(past, scorer)
    elif name == DEFAULT:
        ranker = fit(past, horizon=window.horizon / DAY, seed=seed, progress=progress)
    else:
        ranker = fit(past, name, seed=seed, progress=progress)
    seconds = time.perf_counter() - began
    return Trial.of(holdout, ranker.rank(holdout.rows, K, repeats=holdout.repeats).items, seconds, half_life)


def _contenders(models: str | Iterable[str] | None, repeats: bool) -> list[str]:
    """The models that were asked for, checked, and then the simple rivals."""
    asked = MODELS if models is None else models.split(",") if isinstance(models, str) else models
    asked = list(asked) if isinstance(asked, Iterable) else [asked]
    if not all(isinstance(name, str) for name in asked):
        raise LightcfError(f"models takes names, such as ['default', 'ease'], not {models!r}.")
    names = []
    for name in map(str.strip, asked):
        own = name.lower().replace("_", "-").replace(" ", "-")
        if own == BUY_AGAIN and not repeats:
            raise LightcfError("buy-again lists what users already had. Pass --repeats (repeats=True in Python).")
        try:
            names.append(own if own in (DEFAULT, *SIMPLE) else configure(name, None, {}).model.name)
        except LightcfError as error:
            raise LightcfError(f"{error} A backtest also takes {', '.join([DEFAULT, *SIMPLE])}.") from None
    return list(dict.fromkeys([*names, *(name for name in SIMPLE if repeats or name != BUY_AGAIN)]))


def _past_limits(name: str, data: Interactions) -> str | None:
    """Why a model cannot be fitted to so much data, if it cannot."""
    try:
        if name not in (DEFAULT, *SIMPLE):
            check_limits(data.without_new_items(), configure(name, None, {}).model, torch.device("cpu"))
    except LightcfError as error:
        return str(error)
    return None
