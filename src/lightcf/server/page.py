"""The endpoints that the page needs besides the lists. Those under /page are its own, and may change with it."""

import random
from typing import Any

import numpy as np
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from lightcf.server import answers
from lightcf.server.answers import json_response
from lightcf.server.live import LiveModel
from lightcf.server.page_facts import describe_items, describe_model, describe_user, facts_of, named_item
from lightcf.server.questions import MAX_K, IdList, Length, Question, Word, from_body, from_query, query_schema


class Liked(Question):
    user: Word = Field(description="The user's id.")
    k: Length = 100


class Search(Question):
    q: str = Field("", max_length=200, description="Words to look for: in any order or case, with or without accents.")
    k: Length = 10


class Items(Question):
    items: IdList = Field(max_length=MAX_K)


def add_page_endpoints(app: FastAPI, live: LiveModel) -> None:
    def get(path: str, question: type[Question], row: Any) -> Any:
        return app.get(path, response_model=list[row], openapi_extra=query_schema(question))

    def user_of(request: Request) -> dict[str, Any]:
        asked = from_query(Liked, request)
        return describe_user(live.recommender.data, asked.user, asked.k, live.recent(live.posted(asked.user)))

    @get("/history", Liked, answers.Item)
    def history(request: Request) -> Response:
        """What a user liked: latest first, or heaviest first where the data had no times."""
        past = user_of(request)["past"]
        return json_response([{name: row[name] for name in ("item", "title") if name in row} for row in past])

    @get("/users", Search, answers.User)
    def users(request: Request) -> Response:
        """Users whose id holds every word, most active first."""
        model, asked = live.recommender, from_query(Search, request)
        rows = facts_of(model).users.find(asked.q, asked.k)
        return json_response([{"user": name} for name in model.data.users.take(rows).to_pylist()])

    @get("/items", Search, answers.Item)
    def items(request: Request) -> Response:
        """Items whose id and title hold every word: whole words first, and then the most liked."""
        model, asked = live.recommender, from_query(Search, request)
        return json_response([named_item(model.data, row) for row in facts_of(model).items.find(asked.q, asked.k)])

    @app.get("/page/model", include_in_schema=False)
    def page_model() -> Response:
        return json_response(describe_model(live.recommender))

    @app.get("/page/anyone", include_in_schema=False)
    def page_anyone() -> Response:
        model = live.recommender
        return json_response({"user": model.data.users.text[random.choice(np.flatnonzero(model.personal))].as_py()})

    @app.get("/page/user", include_in_schema=False)
    def page_user(request: Request) -> Response:
        return json_response(user_of(request))

    @app.post("/page/items", include_in_schema=False)
    async def page_items(request: Request) -> Response:
        asked = await from_body(Items, request)
        return json_response(await run_in_threadpool(describe_items, live.recommender, asked.items))
