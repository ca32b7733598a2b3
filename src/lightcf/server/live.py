"""What a process answers from: the live model, and the events that were posted since it was made."""

from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import numpy as np

from lightcf.data.ids import canonical
from lightcf.data.store import EventStore, Posted
from lightcf.recommender import Recommender
from lightcf.recommender.recent import Recent


@dataclass(frozen=True)
class Status:
    """What is known of the live model besides its arrays. `answers.Health` describes the fields."""

    file: str
    id: str
    written: datetime
    last_time: float  # of its events, in seconds; -inf if none has one
    log_end: float  # likewise, apart from stray times
    loaded: datetime
    reloads: int = 0
    reload_error: str | None = None
    unavailable_error: str | None = None

    @property
    def data_end(self) -> datetime | None:
        try:
            return datetime.fromtimestamp(self.log_end, UTC)
        except OverflowError, ValueError, OSError:
            return None


@dataclass(frozen=True, eq=False)
class Served:
    """A `model` with its status and the rows of the `unavailable` items. Any change makes a new one."""

    model: Recommender
    status: Status
    unavailable: np.ndarray

    @cached_property
    def recommender(self) -> Recommender:
        return self.model.withholding(self.unavailable) if len(self.unavailable) else self.model

    @cached_property
    def headers(self) -> list[tuple[bytes, bytes]]:
        """They tell a client which model answered."""
        headers = [(b"lightcf-model", self.status.id.encode())]
        if end := self.status.data_end:
            headers.append((b"lightcf-data-end", end.isoformat().replace("+00:00", "Z").encode()))
        return headers

    def spelling(self, user: str) -> str | None:
        """Return the id under which a user's events are kept, or None if the user was erased."""
        data = self.model.data
        if (row := data.users.row(user)) >= 0 and data.users.cells[row] == user:
            return user
        if data.ledger.removed and data.ledger.was_removed("user", user):
            return None
        return data.users.cells[row] if row >= 0 else canonical(user)


class LiveModel:
    """A request keeps the model that was live when it came, so a swap never changes it midway.

    Attributes:
        latest: What the next request gets.
        pinned: What the request under way has.
        store: The posted events.
        is_draining: Whether the process is about to stop.
    """

    def __init__(self, served: Served, store: EventStore) -> None:
        self.latest, self.store, self.is_draining = served, store, False
        self.pinned = ContextVar[Served | None]("served", default=None)

    @property
    def served(self) -> Served:
        return self.pinned.get() or self.latest

    @property
    def recommender(self) -> Recommender:
        return self.served.recommender

    def posted(self, user: str, most: int = -1) -> list[Posted]:
        """Return a user's events in the store, oldest first."""
        return [] if (name := self.served.spelling(user)) is None else self.store.of_user(name, most)

    def recent(self, posted: list[Posted]) -> Recent | None:
        """Return those of a user's events that the model lacks, as a history."""
        return Recent.of(posted, self.served.model.data, self.served.status.last_time) if posted else None

    def erase(self) -> bool:
        """Delete the events of the users whom the model has erased, and return whether that worked."""
        return self.store.erase(self.latest.model.data)
