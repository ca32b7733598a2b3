"""The endpoints for baskets and audiences. They run on threads, since the first request may have to make tables."""

from typing import Annotated, Any

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from lightcf.errors import LightcfError
from lightcf.server.answers import Neighbour, json_response
from lightcf.server.live import LiveModel
from lightcf.server.questions import (
    MAX_ROWS,
    MAX_USERS,
    Choice,
    IdList,
    Question,
    body_schema,
    from_body,
    from_query,
    query_schema,
)


class Basket(Choice):
    items: IdList = Field([], description="What is in the cart, in the order in which it was added.")


class Audience(Question):
    items: IdList = Field(max_length=MAX_USERS, description="The items that each want an audience.")
    k: Annotated[int, Field(ge=1, le=MAX_ROWS, description="Users for each item.")] = 100
    repeats: bool = Field(True, description="Allow those who already have the item, if people take things again.")
    only_users: IdList | None = Field(None, description="List only these users.")
    exclude_users: IdList | None = Field(None, description="Never list these users.")


class Addition(Neighbour):
    fallback: bool = Field(description="Nothing is known of the cart's items, so these are popular items.")


class Prospect(BaseModel):
    item: str
    user: str
    score: float = Field(description="The chance that the user takes the item within the horizon.")
    rank: int = Field(description="From 1.")


def add_shop_endpoints(app: FastAPI, live: LiveModel) -> None:
    def basket(asked: Basket) -> Response:
        """What goes with the items in a cart. An empty or unknown cart gets popular items."""
        return json_response(live.recommender.basket(**vars(asked), warn=False).to_pylist())

    def audience(asked: Audience) -> Response:
        """The users most likely to take each item."""
        if (rows := len(asked.items) * asked.k) > MAX_ROWS:
            raise LightcfError(f"Items × k may be {MAX_ROWS:,}, not {rows:,}. Send fewer items at a time.")
        return json_response(live.recommender.audience(**vars(asked), warn=False).to_pylist())

    _add(app, basket, Basket, Addition)
    _add(app, audience, Audience, Prospect)


def _add(app: FastAPI, answer: Any, question: type[Question], row: Any) -> None:
    """Answer a question from a query string, and from a JSON body."""
    path, route = f"/{answer.__name__}", {"name": answer.__name__, "response_model": list[row]}

    @app.get(path, description=answer.__doc__, openapi_extra=query_schema(question), **route)
    def get(request: Request) -> Response:
        return answer(from_query(question, request))

    @app.post(path, description="The same from a JSON body.", openapi_extra=body_schema(question), **route)
    async def post(request: Request) -> Response:
        return await run_in_threadpool(answer, await from_body(question, request))
