"""The parts of the OpenAPI description that no endpoint knows: the token, the refusals, the headers and examples."""

from typing import Any

from lightcf.server.answers import Refusal
from lightcf.server.guard import PROBES

DESCRIPTION = (
    "Recommendations from one model file. If the service has a token, send the header `Authorization: Bearer TOKEN` "
    "with every request but the probes. Without one it answers only on loopback. Ids are text. A refusal is "
    '`{"detail": "message"}`.'
)
REFUSALS = {
    401: "The token is missing or wrong.",
    403: "There is no token, and the request was not addressed to loopback or was posted by another site's page.",
    404: "The model does not know an id that the question is about.",
    413: "The body is too large.",
    422: "A parameter is unknown, missing, malformed or over its limit, or this kind of model cannot answer.",
    503: "The event store cannot be read or written. Nothing was stored.",
    507: "The event store's disk is full. Nothing was stored.",
}
HEADERS = {
    "Lightcf-Model": "The id of the model that answered.",
    "Lightcf-Data-End": "The time of the last event that it learned from, if its data had times.",
}
# The schema is public, so these are no model's ids.
PARAMETERS = {"user": "c17", "item": "p3", "history": "p9", "k": 5, "q": "kettle"}
BODIES = {
    "/recommend": {"users": ["c17"], "history": ["p3", "p9"], "exclude": ["p15"], "k": 5},
    "/similar": {"item": "p3", "k": 5},
    "/explain": {"user": "c17", "item": "p5"},
    "/basket": {"items": ["p3", "p9"], "k": 5},
    "/audience": {"items": ["p3"], "k": 100},
    "/events": [{"user": "c17", "item": "p3", "event": "view"}, {"user": "c17", "item": "p9", "event": "purchase"}],
}


def completed(schema: dict[str, Any], has_token: bool) -> dict[str, Any]:
    """Add those parts to FastAPI's description, and return it."""
    components = schema["components"]
    components["schemas"]["Refusal"] = Refusal.model_json_schema()
    scheme = {"type": "http", "scheme": "bearer", "description": "What the service has in LIGHTCF_TOKEN or --token."}
    components["securitySchemes"] = {"token": scheme}
    schema["security"] = [{"token": []}] if has_token else [{}, {"token": []}]
    for path, methods in schema["paths"].items():
        for operation in methods.values():
            if path in PROBES:
                operation["security"] = []
            else:
                _describe_responses(path, operation)
                _add_examples(path, operation)
    return schema


def _describe_responses(path: str, operation: dict[str, Any]) -> None:
    has_body = "requestBody" in operation
    statuses = [401, 403] + [404, 422] * (has_body or "parameters" in operation) + [413] * has_body
    statuses += [503] * (path in ("/recommend", "/explain", "/history", "/events")) + [507] * (path == "/events")
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}}
    responses = operation["responses"]
    responses |= {str(status): {"description": REFUSALS[status], "content": content} for status in sorted(statuses)}
    headers = {name: {"description": text, "schema": {"type": "string"}} for name, text in HEADERS.items()}
    responses.get("200", {})["headers"] = headers


def _add_examples(path: str, operation: dict[str, Any]) -> None:
    for parameter in operation.get("parameters", ()):
        if example := PARAMETERS.get(parameter["name"]):
            parameter["example"] = [example] if parameter["schema"].get("type") == "array" else example
    if "requestBody" in operation and path in BODIES:
        operation["requestBody"]["content"]["application/json"]["example"] = BODIES[path]
