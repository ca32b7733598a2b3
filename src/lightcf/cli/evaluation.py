"""Reading test data for a model, and saying what could not be scored."""

from typing import TYPE_CHECKING, Any

from lightcf.cli.display import note

if TYPE_CHECKING:
    from lightcf import Interactions, Recommender

CAVEATS = {
    "unknown_users": "Test users with no liked item in training, scored on popular items",
    "unknown_items": "Test items that nobody liked in training, counted as misses",
    "seen_pairs": "Test pairs already seen in training, counted as misses",
}


def read_part(source: str | list[str], train: Interactions, part: str, reading: dict[str, Any]) -> Interactions:
    """A file, or that part of a folder."""
    from lightcf.data import read_later

    return read_later(source, train, part, **reading)


def score(
    recommender: Recommender, test: Interactions, ks: list[int] | None, metrics: list[str], repeats: bool = False
) -> dict[str, Any]:
    result = recommender.evaluate(test, k=ks or 20, metrics=metrics, repeats=repeats)
    note(*(f"{text}: {result.counts[name]:,}." for name, text in CAVEATS.items() if result.counts[name]))
    return {"metrics": result, "test": result.counts}
