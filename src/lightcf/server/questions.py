"""What a request may hold, and its limits."""

from collections.abc import Callable
from typing import Annotated, Any, NotRequired, TypedDict
from urllib.parse import unquote_plus

from fastapi import Request
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    GetPydanticSchema,
    Tag,
    WithJsonSchema,
    with_config,
)
from pydantic_core import core_schema, to_json

from lightcf.errors import LightcfError
from lightcf.recommender.rules.syntax import boost_clauses, cap_clauses, where_clauses

MAX_BODY_BYTES = 2 << 20
MAX_K = 1000
MAX_USERS = 1000
MAX_ROWS = 100_000  # users × k
MAX_RULES = 32  # tests, or columns
MAX_CAPS = 4
MAX_BOOSTS = 6  # each may double the number of searches
MAX_RULE_BYTES = 16 << 10  # of the tests, the boosts or the caps, as JSON
MAX_ID = 512  # characters; an answer repeats a user's id in each of its rows
MAX_EVENTS = 10_000
MAX_WEIGHT = 1e12

_TEXT_OR_NUMBER = core_schema.union_schema(
    [
        core_schema.str_schema(max_length=MAX_ID),
        core_schema.int_schema(ge=-(10**100), le=10**100, strict=True),
        core_schema.float_schema(ge=-1e100, le=1e100, strict=True),
    ],
    custom_error_type="id_type",
    custom_error_message=f"An id should be text or a number, of at most {MAX_ID} characters",
)
_ID_SCHEMA = WithJsonSchema({"anyOf": [{"type": "string", "maxLength": MAX_ID}, {"type": "number"}]})
# One message, where a plain union gives three.
Id = Annotated[Any, GetPydanticSchema(lambda *_: _TEXT_OR_NUMBER), _ID_SCHEMA]
Word = Annotated[str, Field(max_length=MAX_ID)]
IdList = Annotated[list[Id], Field(fail_fast=True)]
Length = Annotated[int, Field(ge=1, le=MAX_K, description="Length of each list.")]


@with_config(extra="forbid")
class Click(TypedDict):
    """An item of a history, with its time (Unix seconds or ISO text) and its type of event."""

    item: Id
    time: NotRequired[float | Word | None]
    event: NotRequired[Word | None]


Entry = Annotated[
    Annotated[Id, Tag("id")] | Annotated[Click, Tag("event")],
    Discriminator(lambda entry: "event" if isinstance(entry, dict) else "id"),
]
History = Annotated[
    Annotated[list[Entry], Field(fail_fast=True)] | None,
    Field(description="Items liked lately, oldest first: by a new user, or by the one user who is named."),
]


def _limited(count: Callable[[Any], int], most: int) -> AfterValidator:
    def check(rules: Any) -> Any:
        if len(to_json(rules)) > MAX_RULE_BYTES:
            raise LightcfError(f"These rules may take {MAX_RULE_BYTES:,} bytes. Send long lists of items as only")
        if count(rules) > most:
            raise LightcfError(f"There may be {most} of these rules, not {count(rules)}")
        return rules

    return AfterValidator(check)


_RULE = [{"type": "string"}, {"type": "object"}]
Rule = Annotated[Any, WithJsonSchema({"anyOf": [*_RULE, {"type": "array", "items": {"anyOf": _RULE}}]})]


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt deny list must not pass unnoticed


class Choice(Question):
    k: Length = 10
    only: IdList | None = Field(None, description="List only these items.")
    exclude: IdList | None = Field(None, description="Never list these items.")
    where: Annotated[Rule, _limited(lambda rules: len(where_clauses(rules)), MAX_RULES)] = Field(
        None, description="Tests of the catalogue's columns that items must pass, such as price=10..50."
    )
    boost: Annotated[
        Rule, _limited(lambda rules: sum(len(each) or 1 for each, _ in boost_clauses(rules)), MAX_BOOSTS)
    ] = Field(None, description="Factors for the scores of the items that pass a test, such as brand=acme:2.")
    max_per: Annotated[Rule, _limited(lambda rules: len(cap_clauses(rules)), MAX_CAPS)] = Field(
        None, description="The most items of a list that may share a value, such as category=2."
    )
    diversity: float | None = Field(None, ge=0, le=1, description="How much to prefer items unlike earlier ones.")
    columns: list[Word] | None = Field(None, max_length=MAX_RULES, description="Catalogue columns to return too.")


class Recommend(Choice):
    users: IdList | None = Field(None, max_length=MAX_USERS, description="Whom the lists are for.")
    history: History = None
    repeats: bool = Field(False, description="Allow items that the user already has.")


class RecommendBatch(Recommend):
    exclude_pairs: dict[Word, IdList] | None = Field(
        None, max_length=MAX_USERS, description="For each user's id, the items that they must not get."
    )


class Similar(Choice):
    item: Id = Field(description="The item's id.")


class Explain(Question):
    user: Id | None = Field(None, description="The user's id.")
    item: Id = Field(description="The recommended item's id.")
    history: History = None


# In a query string a list is a repeated parameter: user=a&user=b.
LIST_PARAMETERS = {"users": "user", "items": "item", "columns": "column"} | {
    name: name for name in ("history", "only", "exclude", "where", "boost", "max_per", "only_users", "exclude_users")
}
LIST_FIELDS = {parameter: field for field, parameter in LIST_PARAMETERS.items()}


class TooLarge(LightcfError):
    """A body that is over the limit."""


def from_query[Asked: Question](kind: type[Asked], request: Request) -> Asked:
    """Parse and check a query string. FastAPI's own parsing would take a good part of a recommendation's time."""
    values: dict[str, Any] = {}
    for pair in filter(None, request.scope["query_string"].decode("latin-1").split("&")):
        name, _, value = map(unquote_plus, pair.partition("=")) if "%" in pair or "+" in pair else pair.partition("=")
        if (field := LIST_FIELDS.get(name)) in kind.__pydantic_fields__:
            values.setdefault(f"{field}", []).append(value)
        elif name in LIST_PARAMETERS and name in kind.__pydantic_fields__:
            raise LightcfError(f"In a query, repeat {LIST_PARAMETERS[name]} in place of {name}. See /docs.")
        else:
            values[name] = value
    return kind.model_validate(values)


async def from_body[Asked: BaseModel](kind: type[Asked], request: Request) -> Asked:
    body = bytearray()
    _check_size(int(request.headers.get("content-length", 0)))
    async for chunk in request.stream():
        body += chunk
        _check_size(len(body))
    return kind.model_validate_json(body, strict=True)


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise TooLarge(f"A body may hold {MAX_BODY_BYTES:,} bytes. Send fewer ids at a time.")


def query_schema(kind: type[Question]) -> dict[str, Any]:
    """What `from_query` reads, for OpenAPI."""
    schema, ids = _schema(kind), {"type": "array", "items": {"type": "string"}}
    return {
        "parameters": [
            {
                "name": LIST_PARAMETERS.get(name, name),
                "in": "query",
                "required": name in schema.get("required", ()),
                "description": field["description"],
                "schema": ids if name in LIST_PARAMETERS else field,
            }
            for name, field in schema["properties"].items()
        ]
    }


def body_schema(kind: type[BaseModel]) -> dict[str, Any]:
    """What `from_body` reads, for OpenAPI."""
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": _schema(kind)}}}}


def _schema(kind: type[BaseModel]) -> dict[str, Any]:
    """The schema with its definitions written out, since a reference to one would lead nowhere in OpenAPI."""
    schema = kind.model_json_schema()
    definitions = schema.pop("$defs", {})

    def whole(part: Any) -> Any:
        if not isinstance(part, dict):
            return list(map(whole, part)) if isinstance(part, list) else part
        if "$ref" in part:
            return whole(definitions[part["$ref"].rpartition("/")[2]])
        return {name: whole(value) for name, value in part.items()}

    return whole(schema)
