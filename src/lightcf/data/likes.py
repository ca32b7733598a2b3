"""From a log to `Interactions`: merging repeated pairs and deciding which are likes."""

import numpy as np

from lightcf.data.interactions import Interactions
from lightcf.data.log import Log
from lightcf.data.options import ReadOptions, hint
from lightcf.data.pairs import Weighting
from lightcf.data.report import Report, counted
from lightcf.errors import LightcfError

LARGEST_RATING_SCALE = 10


def interactions_of(log: Log, options: ReadOptions, report: Report, train: Interactions | None) -> Interactions:
    """`train` is the training part, if this is another: both must read their weights alike."""
    weighting = _weighting(log, options, train)
    pairs = log.pairs.merged(weighting)
    report.merged = len(log.pairs) - len(pairs)
    if pairs.weights is None or log.pairs.weights is None:
        if options.min_rating is not None and train is None:
            raise LightcfError(f"{hint('min_rating')} needs ratings. Name their column with {hint('weight')}.")
        return Interactions.from_pairs(log.users, log.items, pairs, pairs[np.arange(0)], report=report)

    is_liked = pairs.weights.astype(np.float32) > 0
    rule = "have a weight of zero or less"
    if weighting == "rating":
        report.min_rating = options.min_rating
        if report.min_rating is None:
            report.min_rating = (
                train.report.min_rating if train and train.weighting == "rating" else _above_half(log.pairs.weights)
            )
        if report.min_rating is None:
            top = log.pairs.weights.max()
            report.remarks.append(
                f"Ratings reach {top:g}, so any above 0 is a like. {hint('min_rating')} changes that."
            )
    if report.min_rating is not None and report.min_rating > 0:
        is_liked &= pairs.weights >= report.min_rating
        rule = (
            f"are rated below {report.min_rating:g}"
            if options.min_rating
            else f"are rated {report.min_rating:g} or less"
        )
    if dislikes := np.count_nonzero(~is_liked):
        remedy = hint("min_rating") if weighting == "rating" else hint("weight", "none")
        report.remarks.append(f"Seen but not liked: {counted(dislikes, 'pair')} that {rule}. {remedy} changes that.")
    return Interactions.from_pairs(
        log.users, log.items, pairs[is_liked], pairs[~is_liked], weighting=weighting, report=report
    )


def _weighting(log: Log, options: ReadOptions, train: Interactions | None) -> Weighting:
    weights = log.pairs.weights
    if weights is None or not len(weights):
        return "none"
    if options.min_rating is not None:
        return "rating"
    if log.weighting != "unnamed":
        return log.weighting
    if train and train.weighting != "none":
        return train.weighting
    # Ratings crowd at the top of a short scale, and counts at the bottom of theirs.
    top = weights.max()
    return "rating" if 0 < top <= LARGEST_RATING_SCALE and np.median(weights[weights > 0]) > top / 2 else "amount"


def _above_half(ratings: np.ndarray) -> float | None:
    top = ratings.max()
    return float(np.nextafter(top / 2, np.inf)) if 0 < top <= LARGEST_RATING_SCALE else None
