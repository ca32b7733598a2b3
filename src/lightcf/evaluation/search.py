"""Choosing a few settings by their score."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any


def coordinate_search(
    start: dict[str, Any],
    grids: Mapping[str, Sequence[float]],
    score: Callable[[dict[str, Any]], float],
    *,
    margin: float = 0,
    deadline: float = math.inf,
    exhaustive: str | None = None,
) -> dict[str, Any]:
    """Move one setting at a time along its grid, for as long as the score does not fall, and return the best values.

    The whole grid of the setting `exhaustive` is tried first. The best must beat the `start` by the share `margin`,
    and nothing new is tried after the `deadline` on the monotonic clock.
    """
    scored = cache(lambda *values: score(dict(zip(start, values, strict=True))))
    best, before = start, None
    if exhaustive is not None and exhaustive in grids:
        values = start[exhaustive], *grids[exhaustive]
        trials = (start | {exhaustive: value} for value in values if time.monotonic() < deadline)
        best = max(trials, key=lambda trial: scored(*trial.values()), default=start)
    while best != before:
        before = best
        for name, grid in grids.items():
            for further in ([v for v in grid if v > best[name]], [v for v in grid if v < best[name]][::-1]):
                for trial in (best | {name: value} for value in further):
                    if time.monotonic() > deadline or (gain := scored(*trial.values()) - scored(*best.values())) < 0:
                        break
                    best = trial if gain else best
    if best == start or scored(*best.values()) - scored(*start.values()) <= margin * abs(scored(*start.values())):
        return start
    return best
