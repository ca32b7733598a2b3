"""Whom the re-ranker learns from at one moment: users who come back after it, and visitors with fresh clicks."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from lightcf.data import Interactions
from lightcf.scorers.temporal.timeline import Timelines

MOST_CLICKS = 12


@dataclass
class Cases:
    """For each person: what is known of them, the items that they dislike, and those that they went on to take."""

    people: Timelines
    disliked: csr_array
    wanted: csr_array

    def __len__(self) -> int:
        return self.wanted.shape[0]


def returning(past: Interactions, timelines: Timelines, later: Interactions, most: int, seed: int) -> Cases:
    """Up to `most` of the users of `past`, whose `timelines` these are, and what they took `later`."""
    wanted = later.aligned(past.users, past.items).matrix.astype(bool)
    users = np.flatnonzero((np.diff(wanted.indptr) > 0) & (np.diff(timelines.starts) > 0))
    users = np.random.default_rng(seed).permutation(users)[:most]
    return Cases(timelines.take(users), past.disliked[users].astype(bool), wanted[users])


def visitors(past: Interactions, timelines: Timelines, later: Interactions, now: float, most: int, seed: int) -> Cases:
    """People whose first few `later` events are fresh clicks, and who want the rest. Half come without their past."""
    rng, ahead = np.random.default_rng(seed), Timelines.of(later.aligned(later.users, past.items), np.inf)
    people = rng.permutation(np.flatnonzero(np.diff(ahead.starts) > 1))[:most]
    ahead, rows = ahead.take(people), past.users.rows(later.users)[people]
    owners, is_known = ahead.users(), (rows >= 0) & (rng.random(len(rows)) < 0.5)
    places = np.arange(len(owners)) - ahead.starts[owners]
    is_fresh = places < rng.integers(1, np.minimum(np.diff(ahead.starts), MOST_CLICKS + 1))[owners]
    stored, clicks = timelines.take(np.maximum(rows, 0)), ahead._replace(times=now + 1 + places).where(is_fresh)
    wanted = ahead.where(~is_fresh).matrix(len(past.items))
    return Cases(
        stored.where(is_known[stored.users()]).followed_by(clicks), csr_array(wanted.shape, dtype=bool), wanted
    )
