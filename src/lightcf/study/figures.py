"""Learning curves, gradient norms and scores with their intervals, as SVG."""

import io
from collections.abc import Callable, Iterable
from itertools import cycle, zip_longest
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from lightcf.evaluation.statistics import Estimate
from lightcf.samplers import SAMPLERS
from lightcf.study.results import Results, Series

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = "#0072b2", "#e69f00", "#cc79a7", "#009e73", "#d55e00", "#56b4e9", "#000000", "#f0e442"
MOST_LABELS = 4  # along an axis
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "lightcf",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}

type Panel = tuple[str, Callable[[dict[str, Any]], float]]  # the series of a run's facts, and the value of a point


def colours(used: Iterable[str]) -> dict[str, str]:
    """A colour for each of these samplers. A built-in one always has the same."""
    names = dict.fromkeys([*SAMPLERS.built_in, *(used := list(used))])
    return {name: colour for name, colour in zip(names, cycle(PALETTE)) if name in used}


def figures(results: Results) -> dict[str, dict[str, bytes]]:
    """By model and by panel. Panels are separate images, so that a narrow screen can stack them."""
    criterion, palette = results.criterion, colours(each.cell.sampler for each in results.series if each.cell.diagnosis)
    panels: dict[str, Panel] = {
        f"validation {criterion}": ("curve", lambda point: point.get("valid", {}).get(criterion, np.nan)),
        f"training {criterion}": ("curve", lambda point: point["train"][criterion]),
        "log10 of the largest gradient norm": (
            "history",
            lambda line: np.log10(line["largest_gradient_norm"] or np.nan),
        ),
    }
    if not any("valid" in point for each in results.series for run in each.runs for point in run.facts["curve"]):
        panels = {
            f"test {criterion}": ("curve", lambda point: point["test"][criterion]),
            **dict(list(panels.items())[1:]),
        }
    models: dict[str, list[Series]] = {}
    for each in (each for each in results.series if each.cell.diagnosis):
        models.setdefault(each.cell.label, []).append(each)
    with rc_context(STYLE):
        # Building axes costs more than drawing them, so all panels share one.
        figure = Figure(figsize=(3.6, 2.4))
        axes = figure.add_axes((0.15, 0.19, 0.81, 0.69), xlabel="updates")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(4))
            axis.set_minor_locator(NullLocator())
        return {
            label: {title: _panel(figure, axes, title, panel, row, palette) for title, panel in panels.items()}
            for label, row in models.items()
        }


def _panel(figure: Figure, axes: Axes, title: str, panel: Panel, row: list[Series], palette: dict[str, str]) -> bytes:
    """A line for the mean over seeds, for as long as all of them ran, and a faint one for each seed."""
    source, value = panel
    for line in list(axes.lines):
        line.remove()
    for series in row:
        runs = [[(point["steps"], value(point)) for point in run.facts[source]] for run in series.runs]
        if points := list(zip_longest(*filter(None, runs), fillvalue=(np.nan, np.nan))):
            steps, values = np.transpose(points, (2, 0, 1))
            colour = palette[series.cell.sampler]
            axes.plot(steps, values, color=colour, alpha=0.3, linewidth=0.7)
            axes.plot(steps.mean(1), values.mean(1), color=colour, marker="." if len(points) < 4 else "")
    axes.set_title(title, fontsize=9)
    axes.relim()
    axes.autoscale_view()
    return _svg(figure)


def intervals(title: str, labels: list[str], lines: list[tuple[list[Estimate], str]]) -> bytes:
    """A panel of coloured lines, each with an estimate and its interval at every label."""
    places, step = np.arange(len(labels)), -(-len(labels) // MOST_LABELS)
    with rc_context(STYLE):
        figure = Figure(figsize=(3.6, 2.6), layout="constrained")
        axes = figure.add_subplot()
        for shift, (points, colour) in zip(np.linspace(-0.15, 0.15, len(lines)), lines, strict=True):
            means, margins = [each.mean for each in points], [each.margin or 0 for each in points]
            axes.errorbar(places + shift, means, margins, color=colour, marker=".", linewidth=1)
        axes.set_xticks(places[::step], [label.replace(" ", "\n") for label in labels[::step]])
        axes.axhline(0, color="grey", linewidth=0.5)
        axes.set_title(title, fontsize=9)
        return _svg(figure)


def _svg(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return image.getvalue()
