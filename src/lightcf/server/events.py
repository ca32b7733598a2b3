"""The endpoint that takes events."""

import re
import time
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, Discriminator, Field, RootModel, Tag

from lightcf.data.event_types import is_usual, type_name
from lightcf.data.horizons import spoken
from lightcf.data.ids import cleaned, id_text
from lightcf.data.store import Posted
from lightcf.errors import LightcfError
from lightcf.recommender.arguments import seconds
from lightcf.server.answers import json_response
from lightcf.server.guard import foreign_page
from lightcf.server.live import LiveModel, Served
from lightcf.server.questions import MAX_EVENTS, MAX_WEIGHT, Id, Question, Word, body_schema, from_body

STEP = 1e-6  # seconds between the events of one request that have no time, which keeps their order
CLOCK_ALLOWANCE = 300  # seconds by which a sender's clock may be ahead
MILLISECONDS = re.compile(r"\d{13}(\.\d*)?")  # as Date.now() gives


class Event(Question):
    user: Id = Field(description="Who did it. The model need not know them.")
    item: Id = Field(description="An item that the model lacks counts once an update has added it.")
    time: float | Word | None = Field(
        None, description="Unix seconds or ISO text, not in the future. By default, when it arrives."
    )
    event: Word | None = Field(None, description="Its type, such as view or purchase.")
    weight: float | None = Field(
        None, ge=-MAX_WEIGHT, le=MAX_WEIGHT, description="A rating if the model has ratings, and otherwise a quantity."
    )


Batch = Annotated[list[Event], Field(max_length=MAX_EVENTS, fail_fast=True)]
OneOrMany = Annotated[
    Annotated[Event, Tag("event")] | Annotated[Batch, Tag("events")],
    Discriminator(lambda body: "events" if isinstance(body, list) else "event"),
]


class Events(RootModel[OneOrMany]):
    """One event, or an array of them."""


class Receipt(BaseModel):
    accepted: int = Field(
        description="How many of the events are now on disk, counting repeats, which are stored once."
    )
    erased: int = Field(description="How many were left out because their user was erased.")


def add_events_endpoint(app: FastAPI, live: LiveModel) -> None:
    writers = CapacityLimiter(1)  # so that a slow disk never takes up the threads that make lists

    def write(events: list[Event]) -> int:
        now, served = time.time(), live.latest  # a model that took over meanwhile may have erased somebody
        kept = [each for n, event in enumerate(events) if (each := _posted(event, served, now + n * STEP))]
        live.store.add(kept)
        return len(kept)

    @app.post("/events", response_model=Receipt, openapi_extra=body_schema(Events))
    async def post_events(request: Request) -> Response:
        """Store an event or an array of them, all or none. Once acknowledged they are on disk, and change lists."""
        if refused := foreign_page(request):
            return refused
        body = (await from_body(Events, request)).root
        events = body if isinstance(body, list) else [body]
        accepted = await to_thread.run_sync(write, events, limiter=writers)
        request.scope["tally"] = 0, 0, accepted
        return json_response({"accepted": accepted, "erased": len(events) - accepted})


def _posted(event: Event, served: Served, now: float) -> Posted | None:
    data, (user, item) = served.model.data, map(id_text, (event.user, event.item))
    if not (cleaned(user) and cleaned(item)):
        raise LightcfError("An event needs a user and an item that are not blank.")
    kind = None if event.event is None else type_name(event.event)
    if kind is not None and kind not in data.feedback.event_weights and not is_usual(kind):
        raise LightcfError(
            f"The event type {kind!r} has no weight. Use one of the model's, {list(data.feedback.event_weights)}, or "
            "a usual one such as view, cart or purchase."
        )
    moment = now if event.time is None else _past_time(event.time, now)
    if (name := served.spelling(user)) is None:
        return None
    item = data.items.cells[row] or item if (row := data.items.row(item)) >= 0 else cleaned(item)
    return Posted(name, item, moment, kind, event.weight, event.time is None)


def _past_time(given: float | str, now: float) -> float:
    if MILLISECONDS.fullmatch(str(given)):
        raise LightcfError(
            f"The time {float(given):.0f} looks like milliseconds, as Date.now() gives. Divide it by 1000."
        )
    if (moment := seconds(given)) > now + CLOCK_ALLOWANCE:
        raise LightcfError(
            f"The time {given!r} is {spoken(moment - now)} in the future, and the limit is {spoken(CLOCK_ALLOWANCE)}. "
            "Check the sender's clock, give text its time zone unless that is UTC, or leave the time out."
        )
    return moment
