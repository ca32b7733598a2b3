"""What a log's weights and event types mean, and how that is told from the log."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from lightcf.data.event_types import PURCHASE, RATING_TYPES, type_name, type_weights
from lightcf.data.events import Events, Labels
from lightcf.data.ids import Ids, text_array
from lightcf.data.io.names import AMOUNTS, RATINGS, plain
from lightcf.data.options import ReadOptions, hint
from lightcf.data.report import Report, counted
from lightcf.errors import LightcfError

type Weighting = Literal["none", "amount", "rating"]

SCALES = 5, 10  # the tops of the rating scales on which the lower half are dislikes
STRAY_SHARE, FEWEST_RATINGS = 0.05, 5  # of this many ratings or more, one and this share may lie above their scale


@dataclass(frozen=True)
class Feedback:
    """The rules that turn events into likes.

    `weighting` says what the weights are. A rating of `min_rating` or more is a like, or any above 0 if that is None,
    and one above `top_rating` counts as that. `event_weights` has each event type's weight, and
    `untyped_weight` is that of an event with no type among others that have one.
    """

    weighting: Weighting = "none"
    min_rating: float | None = None
    top_rating: float | None = None
    event_weights: dict[str, float | None] = field(default_factory=dict)
    column: str = ""  # the plain name of the weights
    untyped_weight: float = PURCHASE
    given: ReadOptions = field(default=ReadOptions(), compare=False, repr=False)  # the rules that were set by hand

    @property
    def posted_weighting(self) -> Weighting:
        """What the weights of events are that are posted to a model with these rules."""
        return "rating" if self.weighting == "rating" else "amount"

    def extended(self, later: Feedback) -> Feedback:
        """These rules, with those of `later` data for the weights and types that they do not cover."""
        if {self.weighting, later.weighting} == {"amount", "rating"}:
            raise LightcfError(
                f"The earlier data has {self.weighting}s and the new data has {later.weighting}s, which cannot be "
                f"merged. Name the right column with {hint('weight')}, or read none with {hint('weight', 'none')}."
            )
        weights = later.event_weights | self.event_weights
        rules = later if self.weighting == "none" else self
        return replace(rules, event_weights=weights, untyped_weight=self.untyped_weight)

    def changed(self, given: ReadOptions) -> Feedback:
        """These rules, with the lowest like and the weights of types that were `given`."""
        rules = self
        if given.min_rating is not None:
            if self.weighting != "rating":
                raise LightcfError(f"{hint('min_rating')} needs ratings. Name their column with {hint('weight')}.")
            rules = replace(rules, min_rating=float(given.min_rating), top_rating=None)
        if given.event_weights:
            if not self.event_weights:
                raise LightcfError(
                    f"{hint('event_weights')} needs event types. Name their column with {hint('event')}."
                )
            rules = replace(rules, event_weights=type_weights([], self.event_weights, given.event_weights, ""))
        return rules


def interpret(
    events: Events, options: ReadOptions, report: Report, earlier: Feedback | None = None
) -> tuple[Events, Feedback]:
    """Settle the rules for these events, and drop those that the rules leave out.

    `earlier` holds the rules of the training data, which later data follows unless an option says otherwise.
    """
    given = ReadOptions(min_rating=options.min_rating, event_weights=options.event_weights)
    feedback = replace(earlier or Feedback(), given=given)
    if events.types is not None:
        events, feedback = _with_types(events, feedback, options, report)
    elif options.event_weights and earlier is None:
        raise LightcfError(f"{hint('event_weights')} needs event types. Name their column with {hint('event')}.")
    if events.weights is None or np.isnan(events.weights).all():
        if options.min_rating is not None and earlier is None:
            raise LightcfError(f"{hint('min_rating')} needs ratings. Name their column with {hint('weight')}.")
        return replace(events, weights=None), replace(feedback, weighting="none")
    weighting = _weighting(events, feedback, options, report)
    if weighting == "rating":
        ratings = without_filler(events.weights, events.types)
        if np.isnan(ratings).all():
            return replace(events, weights=None), replace(feedback, weighting="none")
        events = replace(events, weights=ratings)
        feedback = _with_scale(ratings[~np.isnan(ratings)], feedback, options, report)
    return events, replace(feedback, weighting=weighting, column=plain(report.columns.get("weight", "")))


def just_above(rating: float) -> float:
    return float(np.nextafter(np.float32(rating), np.float32(np.inf)))


def _with_types(events: Events, feedback: Feedback, options: ReadOptions, report: Report) -> tuple[Events, Feedback]:
    assert events.types is not None
    spelled = events.types.compact()
    names, rows = np.unique([type_name(text) for text in spelled.ids], return_inverse=True)
    weights = type_weights(names.tolist(), feedback.event_weights, options.event_weights or {}, report.source)
    types = Labels(Ids(text_array(names.tolist())), np.append(rows, -1).astype(np.int32)[spelled.rows])
    counts = np.bincount(types.rows + 1, minlength=len(names) + 1)
    report.drop("rows with no event type", counts[0])
    for name, count in zip(types.ids, counts[1:], strict=True):
        if weights[name] is None:
            report.drop(f"events of the type {name!r}", count)
    for name in {*map(type_name, options.event_weights or ())} - {*types.ids, *feedback.event_weights}:
        report.remarks.append(f"A weight was given to the type {name!r}, which no event in {report.source} has.")
    kept = np.array([*(weights[name] is not None for name in types.ids), False])[types.rows]
    return replace(events, types=types)[kept], replace(feedback, event_weights=weights)


def _weighting(events: Events, earlier: Feedback, options: ReadOptions, report: Report) -> Weighting:
    assert events.weights is not None
    name = plain(report.columns.get("weight", ""))
    if options.weighting or options.min_rating is not None:
        return "amount" if options.weighting == "amount" else "rating"
    is_rating = (name in RATINGS or "rating" in name) and "score" not in name
    is_amount = name in AMOUNTS or report.format in ("matrix", "pickle")
    if earlier.weighting != "none" and (name == earlier.column or not (is_rating or is_amount)):
        return earlier.weighting
    if is_rating or is_amount:
        return "rating" if is_rating else "amount"
    if events.types is not None and _follows(events.weights, events.types):
        return "amount"
    values = events.weights[~np.isnan(events.weights)]
    top, is_score = _top_of_scale(values), "score" in name
    if top is None:
        return "rating" if is_score else "amount"
    # Ratings crowd at the top of a short scale, and counts at the bottom of theirs.
    is_high, levels = np.median(values[values > 0]) > top / 2, np.unique(values[values <= top])
    if is_score and 0 < levels[0] <= top / 2 and (not is_high or (1 < len(levels) < 5 and np.diff(levels).max() > 1)):
        raise LightcfError(
            f"{report.source} has scores of {', '.join(f'{level:g}' for level in levels[:6])}. They could be ratings, "
            f"of which the low ones are dislikes, or points for acts such as viewing and buying. Pass "
            f"{hint('weighting', 'rating')} or {hint('weighting', 'amount')}."
        )
    return "rating" if is_high or is_score else "amount"


def _follows(weights: np.ndarray, types: Labels) -> bool:
    """Whether each type of event has a weight of its own."""
    some = np.zeros(len(types.ids), np.float32)
    some[types.rows] = weights
    return bool((some[types.rows] == weights).all())


def without_filler(ratings: np.ndarray, types: Labels | None) -> np.ndarray:
    """Exports put 0 for the rating of a view or a purchase, which means none."""
    if types is None:
        return ratings
    is_other = np.array([*(name not in RATING_TYPES for name in types.ids), False])[types.rows]
    return np.where(is_other & (ratings == 0), np.float32(np.nan), ratings)


def _top_of_scale(ratings: np.ndarray, scales: tuple[int, ...] = SCALES) -> float | None:
    """The highest rating but for a few strays, or None if the scale is not a short one."""
    positive = np.count_nonzero(ratings > 0)
    allowed = 1 + STRAY_SHARE * positive if len(ratings) >= FEWEST_RATINGS else 0
    for scale in scales:
        if (strays := np.count_nonzero(ratings > scale)) <= allowed and 2 * strays < positive:
            return float(ratings.max(where=ratings <= scale, initial=0))
    return None


def _with_scale(ratings: np.ndarray, earlier: Feedback, options: ReadOptions, report: Report) -> Feedback:
    if options.min_rating is not None:
        return replace(earlier, min_rating=float(options.min_rating), top_rating=None)
    if earlier.weighting == "rating":
        return earlier
    if (top := _top_of_scale(ratings, (1, *SCALES) if ratings.min() < 1 else SCALES)) is None:
        report.remarks.append(
            f"Ratings reach {ratings.max():g}, so any above 0 is a like. {hint('min_rating')} changes that."
        )
        return earlier
    if strays := np.count_nonzero(ratings > top):
        report.remarks.append(
            f"The ratings go up to {top:g}, but for {counted(strays, 'stray')} of up to {ratings.max():g}, "
            f"read as {top:g}. {hint('min_rating')} changes that."
        )
    return replace(earlier, min_rating=just_above(top / 2), top_rating=top if strays else None)
