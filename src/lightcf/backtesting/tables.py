"""A backtest's tables, as text."""

from lightcf.backtesting.results import COVERAGE, LEAD, NDCG, NOVELTY, RECALL, Backtest, Row, estimate
from lightcf.data.horizons import spoken
from lightcf.evaluation.statistics import spelled
from lightcf.util.tables import Table


def overall(result: Backtest) -> Table:
    rows = [
        [
            row["model"],
            *(spelled(estimate(row, name)) for name in (RECALL, NDCG)),
            "" if row["model"] == result.rival else "+" * (row[LEAD] >= 0) + spelled(estimate(row, LEAD)),
            f"{row[COVERAGE]:.1%}",
            f"{row[NOVELTY]:.1f}",
        ]
        for row in result.summary
    ]
    return Table(result.title, ["model", RECALL, NDCG, f"ndcg less {result.rival}", "coverage", "novelty"], rows)


def by_window(result: Backtest, metric: str = NDCG) -> Table:
    return _across(result, f"{metric} by window", result.by_window, [each.label for each in result.windows], metric)


def by_activity(result: Backtest, metric: str = NDCG) -> Table:
    groups = list(dict.fromkeys(row["past_items"] for row in result.by_activity))
    return _across(result, f"{metric} by the user's past items", result.by_activity, groups, metric)


def windows(result: Backtest) -> Table:
    half_lives = {
        name: [spoken(trial.half_life) for trial in own if trial.half_life]
        for name, own in result.trials.items()
        if own[0].half_life
    }
    rows = [
        [
            window.label,
            *map("{:,}".format, (len(window.holdout.train.events), len(window.holdout), window.new_users)),
            *(each[number] for each in half_lives.values()),
        ]
        for number, window in enumerate(result.windows)
    ]
    header = ["from", "earlier events", "scored users", "new users", *(f"half-life of {name}" for name in half_lives)]
    return Table("Windows", header, rows)


def _across(result: Backtest, title: str, rows: list[Row], columns: list[str], metric: str) -> Table:
    names = [row["model"] for row in result.summary]
    cells = [[name, *(spelled(estimate(row, metric)) for row in rows if row["model"] == name)] for name in names]
    return Table(title, ["model", *columns], cells)
