"""The files that a study leaves."""

import re
from base64 import b64encode
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from lightcf.errors import LightcfError
from lightcf.study import tables
from lightcf.study.figures import colours, figures
from lightcf.study.formats import as_csv, as_latex, as_markdown
from lightcf.study.results import Results
from lightcf.study.runs import READINGS
from lightcf.study.store import FORMAT
from lightcf.study.verdict import verdict
from lightcf.util.files import check_writable, is_vacant, replacing
from lightcf.util.tables import Table

# How each file of a report begins. A table with no rows is an empty line.
OPENINGS = {
    "runs.csv": r"model,sampler,seed,status,",
    "curves.csv": r"model,sampler,seed,(phase,)?epoch,|\s*\Z",
    "comparisons.csv": r"reading,model,sampler,other_model,|\s*\Z",
    "tables.md": r"### Test .*\n\n\| model \|",
    "tables.tex": r"\\begin\{table\}\\centering\\caption\{Test ",
    "report.html": r"(?s)\s*<!doctype html>.*img-src data:.*<title>Comparison",
}


def summary(results: Results) -> dict[str, Any]:
    """The study, ready for JSON."""
    winners = {
        reading: {name: (found := results.winner(name, reading)) and found.cell.label for name in results.columns}
        for reading in READINGS
    }
    return {
        "format": FORMAT,
        "verdict": verdict(results),
        "winners": winners,
        "schedule": results.schedule._asdict(),
        "data": results.split.parts,
        "runs": results.rows,
    }


def check_report_folder(out: Path, overwrite: bool, openings: dict[str, str] = OPENINGS) -> None:
    """Refuse a folder in which the report would replace a file that is not from an earlier one."""
    for name, opening in openings.items():
        if (path := out / name).exists():
            check_writable(path)
        if overwrite or is_vacant(path):
            continue
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            if not re.match(opening, file.read(4096)):
                raise LightcfError(
                    f"{path} exists and is not from an earlier study. "
                    "Choose another folder, or replace it with --overwrite (overwrite=True in Python)."
                )


def write_report(results: Results, out: Path) -> None:
    grids = tables.grids(results)
    files = {
        "runs.csv": as_csv(results.rows),
        "curves.csv": as_csv(list(tables.curves(results))),
        "comparisons.csv": as_csv(tables.comparisons(results)),
        "tables.md": "\n".join(map(as_markdown, grids)),
        "tables.tex": "\n".join(map(as_latex, grids)),
        "report.html": _page(results, grids),
    }
    write_files(files, out)


def write_files(files: dict[str, str], out: Path) -> None:
    for name, text in files.items():
        with replacing(out / name) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace", newline="")


def render(template: str, **values: Any) -> str:
    """Fill in a page. All text is escaped."""
    templates = Environment(loader=PackageLoader("lightcf.study"), autoescape=True, undefined=StrictUndefined)
    templates.filters["base64"] = lambda data: b64encode(data).decode()
    return templates.get_template(template).render(**values)


def _page(results: Results, grids: list[Table]) -> str:
    return render(
        "report.html",
        results=results,
        name=results.plan.data_name,
        verdict=verdict(results),
        grids=grids,
        tables=tables,
        figures=figures(results),
        colours=colours(each.cell.sampler for each in results.series if each.cell.diagnosis),
        versions=sorted({row["versions"] for row in results.rows}),
    )
