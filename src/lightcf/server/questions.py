"""What a request may hold, and its limits."""

from typing import Annotated, Any, NotRequired, TypedDict

from fastapi import HTTPException, Request
from pydantic import BaseModel, ConfigDict, Discriminator, Field, GetPydanticSchema, Tag, with_config
from pydantic_core import core_schema

MAX_BODY_BYTES = 2 << 20
MAX_K = 1000
MAX_USERS = 1000
MAX_ROWS = 100_000  # users × k

_TEXT_OR_NUMBER = core_schema.union_schema(
    [core_schema.str_schema(), core_schema.int_schema(), core_schema.float_schema()],
    custom_error_type="id_type",
    custom_error_message="An id should be text or a number",
)
Id = Annotated[Any, GetPydanticSchema(lambda *_: _TEXT_OR_NUMBER)]  # one message, where a plain union gives three
IdList = Annotated[list[Id], Field(fail_fast=True)]
Length = Annotated[int, Field(ge=1, le=MAX_K, description="Length of each list.")]


@with_config(extra="forbid")
class Click(TypedDict):
    """An item of a history, with its time (Unix seconds or ISO text) and its type of event."""

    item: Id
    time: NotRequired[float | str | None]
    event: NotRequired[str | None]


Entry = Annotated[
    Annotated[Id, Tag("id")] | Annotated[Click, Tag("event")],
    Discriminator(lambda entry: "event" if isinstance(entry, dict) else "id"),
]


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt deny list must not pass unnoticed


class Choice(Question):
    k: Length = 10
    only: IdList | None = Field(None, description="List only these items.")
    exclude: IdList | None = Field(None, description="Never list these items.")


class Recommend(Choice):
    users: IdList | None = Field(None, max_length=MAX_USERS, description="Whom the lists are for.")
    history: Annotated[list[Entry], Field(fail_fast=True)] | None = Field(
        None, description="Items liked lately, oldest first: by a new user, or by the one in users."
    )
    repeats: bool = Field(False, description="Allow items that the user already has.")


class Similar(Choice):
    item: Id = Field(description="The item's id.")


class Liked(Question):
    user: str = Field(description="The user's id.")
    k: Length = 100


class Explain(Question):
    user: str = Field(description="The user's id.")
    item: str = Field(description="The recommended item's id.")


class Search(Question):
    q: str = Field("", max_length=200, description="The text to look for, in any letter case.")
    k: Length = 10


# In a query string a list is a repeated parameter: user=a&user=b.
LIST_PARAMETERS = {"users": "user", "history": "history", "only": "only", "exclude": "exclude"}


def from_query[Asked: Question](kind: type[Asked], request: Request) -> Asked:
    """Parse and check a query string. FastAPI's own parsing would take a good part of a recommendation's time."""
    values: dict[str, Any] = dict(request.query_params.multi_items())
    for field, parameter in LIST_PARAMETERS.items():
        if parameter in values and field in kind.model_fields:
            del values[parameter]
            values[field] = request.query_params.getlist(parameter)
    return kind.model_validate(values)


async def from_body[Asked: Question](kind: type[Asked], request: Request) -> Asked:
    body = bytearray()
    _check_size(int(request.headers.get("content-length", 0)))
    async for chunk in request.stream():
        body += chunk
        _check_size(len(body))
    return kind.model_validate_json(body, strict=True)


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise HTTPException(413, f"A body may hold {MAX_BODY_BYTES:,} bytes. Send fewer ids at a time.")


def query_schema(kind: type[Question]) -> dict[str, Any]:
    """What `from_query` reads, for OpenAPI."""
    schema = kind.model_json_schema()
    return {
        "parameters": [
            {
                "name": LIST_PARAMETERS.get(name, name),
                "in": "query",
                "required": name in schema.get("required", ()),
                "description": field["description"],
                "schema": {"type": "array", "items": {"type": "string"}} if name in LIST_PARAMETERS else field,
            }
            for name, field in schema["properties"].items()
        ]
    }


def body_schema(kind: type[Question]) -> dict[str, Any]:
    """What `from_body` reads, for OpenAPI."""
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": kind.model_json_schema()}}}}
