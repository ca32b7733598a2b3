"""How a new model falls short of the live one: in the data that it holds, and in its lists."""

from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np

from lightcf.data import Interactions
from lightcf.data.horizons import DAY, default_horizon, last_time, spoken
from lightcf.evaluation.holdout import Holdout, K
from lightcf.recommender import Recommender

USERS, USERS_PER_GROUP, FEWEST_USERS = 2000, 200, 30
STANDARD_ERRORS = 3  # chance then refuses at most one model in 700, of those that are just at the limit


class Scores(NamedTuple):
    """Each user's value of the metric `name`, under the two models."""

    name: str
    live: np.ndarray
    new: np.ndarray

    def fell_by(self, share: float) -> bool:
        """Whether the new model is worse by more than this share, beyond the noise of the sample."""
        gaps = self.new - (1 - share) * self.live
        return bool(gaps.mean() + STANDARD_ERRORS * gaps.std(ddof=1) / np.sqrt(len(gaps)) < 0)

    def __str__(self) -> str:
        return (
            f"{self.name} is {self.new.mean():.4f} against the live model's {self.live.mean():.4f}, "
            f"on {len(self.live):,} users"
        )


def without_erased(live: Interactions, new: Interactions) -> Interactions:
    """The live model's data, less the users and items that were removed from the new one on purpose."""
    users = live.users.where(new.ledger.barred("user", live.users, new.users))
    items = live.items.where(new.ledger.barred("item", live.items, new.items))
    return live.without(users, items) if len(users) or len(items) else live


def losses(live: Interactions, new: Interactions, limit: float) -> Iterator[str]:
    """Yield a sentence for each count that fell by more than the share `limit`."""
    for (name, before), after in zip(_sizes(live).items(), _sizes(new).values(), strict=True):
        if after < (1 - limit) * before:
            yield (
                f"It has {after:,} {name} against the live model's {before:,}: "
                f"{1 - after / before:.0%} fewer, and the limit is {limit:.0%}."
            )


def time_faults(live: Interactions, new: Interactions, limit: float) -> Iterator[str]:
    """Yield a sentence if the new log does not carry on from the live one."""
    if (end := _log_end(live)) is None:
        return
    if (new_end := _log_end(new)) is None:
        yield "Its log has no times, and the live model's has."
        return
    # An export that is cut short loses few events, but they are the ones that matter most.
    if end - new_end > DAY:
        yield f"Its log ends {spoken(end - new_end)} before the live model's."
    # An overlapping export with other ids or another time zone loses nothing: it is added to the true events.
    before, after = (np.count_nonzero(np.less(cast(np.ndarray, each.events.times), end - DAY)) for each in (live, new))
    if after > (1 + limit) * before > 0:
        yield (
            f"It has {after:,} events in the past for which the live model has {before:,}: "
            f"{after / before - 1:.0%} more, and the limit is {limit:.0%}."
        )


def _sizes(data: Interactions) -> dict[str, int]:
    return {
        "events": len(data.events),
        "liked pairs": len(data),
        "users": int(np.count_nonzero(np.diff(data.matrix.indptr))),
        "items": int(np.count_nonzero(data.item_degrees)),
        "catalogue rows": 0 if data.catalogue is None else len(data.catalogue),
        "titles": 0 if data.titles is None else len(data.titles) - data.titles.null_count,
    }


def _log_end(data: Interactions) -> float | None:
    """When the log ends, in seconds, if its times mean anything."""
    times = data.events.times
    return last_time(times) if times is not None and default_horizon(times) else None


def paired_scores(live: Recommender, new: Recommender, data: Interactions) -> Scores | None:
    """Have both models find an item that is hidden from each of some histories. Return None if `data` has too few.

    No event is unseen by both models, and on those that only one has seen it would win by memory. So the questions
    come from the live model's log, which a sound successor has learned too. They name no user, whose stored past
    would give the answer away. The choice is among items that others took at about the same time, since the new
    model would otherwise lose for following newer trends.
    """
    rest, hidden = data.split(1, by="random", seed=0)
    holdout = Holdout.for_validation(hidden, rest).sample(USERS, seed=0)
    if len(holdout) < FEWEST_USERS:
        return None
    if hidden.times is not None:
        holdout = holdout[hidden.times[hidden.matrix.indptr[holdout.rows]].argsort(kind="stable")]
    histories = _histories(rest, holdout.rows)
    groups = np.array_split(np.arange(len(holdout)), max(1, len(holdout) // USERS_PER_GROUP))

    def values(model: Recommender) -> np.ndarray:
        there, back = model.data.items.rows(data.items), np.append(data.items.rows(model.data.items), -1)
        lists = np.full((len(holdout), K), -1, np.int32)
        for group in groups:
            choices = np.isin(back[:-1], holdout.wanted[group].indices)
            for user in group:
                (items,) = model.rank_history(there[histories[user]], K, choices).items
                lists[user, : len(items)] = back[items]
        return holdout.per_user(lists)[holdout.criterion]

    return Scores(holdout.criterion, values(live), values(new))


def _histories(data: Interactions, users: np.ndarray) -> list[np.ndarray]:
    """These users' liked items, oldest first."""
    starts, items, times = data.matrix.indptr, data.matrix.indices, data.times
    spans = (slice(starts[user], starts[user + 1]) for user in users)
    return [items[span] if times is None else items[span][times[span].argsort(kind="stable")] for span in spans]
