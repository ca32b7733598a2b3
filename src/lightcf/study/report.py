"""The files that a study leaves."""

from base64 import b64encode
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from lightcf.files import replacing
from lightcf.study import tables
from lightcf.study.figures import COLOURS, figures
from lightcf.study.formats import as_csv, as_latex, as_markdown
from lightcf.study.results import Results
from lightcf.study.running import READINGS
from lightcf.study.store import FORMAT
from lightcf.study.verdict import verdict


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
    for name, text in files.items():
        with replacing(out / name) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace", newline="")


def _page(results: Results, grids: list[tables.Table]) -> str:
    templates = Environment(loader=PackageLoader("lightcf.study"), autoescape=True, undefined=StrictUndefined)
    templates.filters["base64"] = lambda data: b64encode(data).decode()
    used = {each.cell.sampler for each in results.series}
    return templates.get_template("report.html").render(
        results=results,
        name=Path(results.plan.data).name if results.plan.data else None,
        verdict=verdict(results),
        grids=grids,
        tables=tables,
        figures=figures(results),
        colours={name: colour for name, colour in COLOURS.items() if name in used},
        versions=sorted({row["versions"] for row in results.rows}),
    )
