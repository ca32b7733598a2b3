"""What responses hold. The models describe them for OpenAPI; rows are sent without being validated again."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Response
from pydantic import BaseModel, Field
from pydantic_core import to_json

Title = Annotated[str | None, Field(description="Present if the model has titles.")]


def json_response(content: Any, status: int = 200) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), status, media_type="application/json")


class User(BaseModel):
    user: str


class Item(BaseModel):
    item: str
    title: Title = None


class Neighbour(Item):
    score: float
    rank: int = Field(description="From 1.")


class Recommendation(Neighbour):
    user: str | None = Field(description="Null for a history.")
    fallback: bool = Field(description="Nothing is known of this user or history, so these are popular items.")


class Part(BaseModel):
    item: str | None = Field(description="Null in the last row, which is the user's own part.")
    title: Title = None
    contribution: float
    reason: str | None = Field(None, description="The part in words, from the time-aware model.")


class Probe(BaseModel):
    ok: bool


class Health(BaseModel):
    file: str
    id: str = Field(description="The start of the file's SHA-256 sum, as in the header Lightcf-Model.")
    model: str | None
    users: int
    items: int
    data_end: datetime | None = Field(description="When its log ends, apart from stray times, or null.")
    written: datetime = Field(description="When its file was written.")
    loaded: datetime = Field(description="When the live model took over.")
    reloads: int = Field(description="How many replacements have taken over.")
    reload_error: str | None = Field(description="Why the file now on disk is not the live model, or null.")
    unavailable: int = Field(description="How many of its items are listed as unavailable.")
    unavailable_error: str | None = Field(description="Why the list now on disk is not the live one, or null.")


class Refusal(BaseModel):
    detail: str
