"""The endpoints that the page needs besides the lists. FastAPI runs them on a thread."""

from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic import Field

from lightcf.server import answers, search
from lightcf.server.answers import json_response
from lightcf.server.live import LiveModel
from lightcf.server.questions import Length, Question, from_query, query_schema


class Liked(Question):
    user: str = Field(description="The user's id.")
    k: Length = 100


class Search(Question):
    q: str = Field("", max_length=200, description="The text to look for, in any letter case.")
    k: Length = 10


def add_page_endpoints(app: FastAPI, live: LiveModel) -> None:
    def get(path: str, question: type[Question], row: Any) -> Any:
        return app.get(path, response_model=list[row], openapi_extra=query_schema(question))

    @get("/history", Liked, answers.Item)
    def history(request: Request) -> Response:
        """What a user liked: latest first, or heaviest first where the data had no times."""
        asked = from_query(Liked, request)
        return json_response(search.liked_items(live.recommender.data, asked.user, asked.k))

    @get("/users", Search, answers.User)
    def users(request: Request) -> Response:
        """Users whose id contains the text, most active first."""
        asked = from_query(Search, request)
        return json_response(search.find_users(live.recommender.data, asked.q, asked.k))

    @get("/items", Search, answers.Item)
    def items(request: Request) -> Response:
        """Items whose id or title contains the text, most liked first."""
        asked = from_query(Search, request)
        return json_response(search.find_items(live.recommender.data, asked.q, asked.k))
