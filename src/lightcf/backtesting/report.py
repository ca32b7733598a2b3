"""The files that a backtest leaves. This module needs the `study` extra."""

from itertools import cycle
from pathlib import Path

from lightcf.backtesting import tables
from lightcf.backtesting.results import LEAD, NDCG, RECALL, Backtest, estimate
from lightcf.errors import LightcfError
from lightcf.study.figures import PALETTE, intervals
from lightcf.study.formats import as_csv
from lightcf.study.report import check_report_folder, render, write_files
from lightcf.util.files import check_writable

OPENINGS = {
    "summary.csv": "model,users,recall@",
    "windows.csv": "window,start,end,model,",
    "activity.csv": "past_items,model,",
    "report.html": r"(?s)\s*<!doctype html>.*img-src data:.*<title>Backtest",
}


def check_folder(out: Path, overwrite: bool) -> None:
    """Refuse, before any fit, a folder that the report could not or should not be written to."""
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise LightcfError(f"{nearest} is a file. The report needs a folder.")
    check_writable(nearest / "report.html")
    check_report_folder(out, overwrite, OPENINGS)


def write_report(result: Backtest, out: Path) -> None:
    colours = dict(zip(result.trials, cycle(PALETTE)))
    starts, groups = (table(result).header[1:] for table in (tables.by_window, tables.by_activity))
    panels = {
        f"{NDCG} less {result.rival}": (result.summary, LEAD, ["overall"]),
        f"{NDCG} by window": (result.by_window, NDCG, starts),
        f"{NDCG} by the user's past items": (result.by_activity, NDCG, groups),
    }
    figures = {}
    for title, (rows, metric, labels) in panels.items():
        lines = [([estimate(row, metric) for row in rows if row["model"] == name], colours[name]) for name in colours]
        figures[title] = intervals(title, labels, lines)
    shown = {"name": Path(result.source).name, "figures": figures, "colours": colours, "recall": RECALL}
    page = render("backtest.html", result=result, tables=tables, **shown)
    out.mkdir(parents=True, exist_ok=True)
    texts = [*map(as_csv, (result.summary, result.by_window, result.by_activity)), page]
    write_files(dict(zip(OPENINGS, texts, strict=True)), out)
