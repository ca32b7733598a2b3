"""Making the plain lists of requests that arrive together in one search, which halves the cost of each."""

import asyncio
from dataclasses import dataclass, field

from lightcf.recommender import Recommender
from lightcf.scorers.ranker import Lists

MOST_USERS = 32  # more gain nothing, and would hold up other requests


@dataclass
class _Batch:
    users: list[str] = field(default_factory=list)
    lists: Lists | None = None


class Batcher:
    """Nobody waits for company: a batch holds the requests that one turn of the event loop has read."""

    def __init__(self) -> None:
        self._open: dict[tuple[Recommender, int, bool], _Batch] = {}

    async def list_for(self, model: Recommender, user: str, k: int, repeats: bool) -> Lists:
        """Return one user's list, under no rule."""
        batch = self._open.get(key := (model, k, repeats))
        if batch is None or len(batch.users) == MOST_USERS:
            batch = self._open[key] = _Batch()
        place = len(batch.users)
        batch.users.append(user)
        try:
            await asyncio.sleep(0)
        finally:
            if self._open.get(key) is batch:
                del self._open[key]
        if batch.lists is None:
            _, batch.lists = model._lists(batch.users, None, k, repeats, None, False, {})
        items, scores, fallback = batch.lists
        return Lists(items[place : place + 1], scores[place : place + 1], fallback[place : place + 1])
