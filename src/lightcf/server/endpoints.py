"""The JSON endpoints. FastAPI runs those that are not `async` on a thread."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool

from lightcf.data.ids import id_text
from lightcf.data.store import Posted
from lightcf.errors import LightcfError
from lightcf.recommender.arguments import history_events
from lightcf.recommender.listing import list_rows, named_table, shown_columns
from lightcf.recommender.rules import RuleKeywords
from lightcf.scorers.ranker import Lists
from lightcf.server import answers
from lightcf.server.answers import json_response
from lightcf.server.batching import Batcher
from lightcf.server.front import Endpoint
from lightcf.server.live import LiveModel
from lightcf.server.metrics import Route
from lightcf.server.questions import (
    MAX_ROWS,
    Explain,
    Question,
    Recommend,
    RecommendBatch,
    Similar,
    body_schema,
    from_body,
    from_query,
    query_schema,
)

# Up to these sizes the work is too short to hold up other requests, and handing it to a thread would double it.
QUICK_USERS = 4
QUICK_IDS = 500
FEW_ROWS = 100  # of one list, are made faster without Arrow
PLAIN = {"users", "k", "repeats", "columns"}  # the parameters of a question with no history and no rule


def add_endpoints(app: FastAPI, live: LiveModel) -> dict[Route, Endpoint]:
    """Add the endpoints, and return those that are worth calling directly."""

    def get(path: str, question: type[Question], row: Any) -> Any:
        return app.get(path, response_model=list[row], openapi_extra=query_schema(question))

    def post(path: str, question: type[Question], row: Any) -> Any:
        return app.post(path, response_model=list[row], openapi_extra=body_schema(question))

    batcher = Batcher()

    async def lists(asked: Recommend, request: Request) -> Response:
        model, k, names = live.recommender, asked.k, [id_text(user) for user in asked.users or ()]
        if len(names) * k > MAX_ROWS:
            raise LightcfError(f"Users × k may be {MAX_ROWS:,}, not {len(names) * k:,}. Send fewer users at a time.")

        def search(posted: Iterable[list[Posted]]) -> tuple[Sequence[str | None], Lists]:
            recent = {name: past for name, own in zip(names, posted, strict=True) if (past := live.recent(own))}
            rules: Any = {name: getattr(asked, name) for name in RuleKeywords.__optional_keys__}
            # Items arrive in lists, whose text never names a file. `warn` would put a request's ids in the log.
            return model._lists(asked.users, asked.history, k, asked.repeats, pairs, False, rules, recent)

        def answer(whom: Sequence[str | None], found: Lists) -> Response:
            request.scope["tally"] = len(whom), found.fallback.tolist().count(True), 0
            if len(whom) == 1 and asked.columns is None and k <= FEW_ROWS:
                return json_response(list_rows(model.data, whom[0], found))
            shown = shown_columns(model.data, asked.columns)
            return json_response(named_table(model.data, whom, found, shown).to_pylist())

        pairs = asked.exclude_pairs if type(asked) is RecommendBatch else None
        ids = (len(names) or 1) * k + len(asked.history or ()) + len(asked.only or ()) + len(asked.exclude or ())
        ids += sum(map(len, pairs.values())) if pairs else 0
        if model.scorer.quick and len(names) <= QUICK_USERS and ids <= QUICK_IDS:
            posted = [live.posted(name, QUICK_IDS) for name in names]
            if posted == [[]] and asked.__pydantic_fields_set__ <= PLAIN:
                return answer(names, await batcher.list_for(model, names[0], k, asked.repeats))
            if sum(map(len, posted)) < QUICK_IDS:
                return answer(*search(posted))
        return await run_in_threadpool(lambda: answer(*search(map(live.posted, names))))

    def neighbours(asked: Similar) -> Response:
        return json_response(live.recommender.similar(**vars(asked), warn=False).to_pylist())

    def parts(asked: Explain) -> Response:
        model, history = live.recommender, cast(Any, asked.history)
        if asked.user is not None and (past := live.recent(live.posted(id_text(asked.user)))):
            history = history_events(history or [], model.data, False).after(past, model.data)
        return json_response(model.explain(asked.user, asked.item, history=history, warn=False).to_pylist())

    @get("/recommend", Recommend, answers.Recommendation)
    async def recommend(request: Request) -> Response:
        """The best items for users, or for a new user's history. An unknown user gets popular items."""
        return await lists(from_query(Recommend, request), request)

    @post("/recommend", RecommendBatch, answers.Recommendation)
    async def recommend_batch(request: Request) -> Response:
        """The same from a JSON body, for batches and long lists of items."""
        return await lists(await from_body(RecommendBatch, request), request)

    @get("/similar", Similar, answers.Neighbour)
    def similar(request: Request) -> Response:
        """The items most like an item."""
        return neighbours(from_query(Similar, request))

    @post("/similar", Similar, answers.Neighbour)
    async def similar_among(request: Request) -> Response:
        """The same from a JSON body, for long lists of items."""
        return await run_in_threadpool(neighbours, await from_body(Similar, request))

    @get("/explain", Explain, answers.Part)
    def explain(request: Request) -> Response:
        """Each history item's part of a user's score for an item, largest first. The parts add up to the score."""
        return parts(from_query(Explain, request))

    @post("/explain", Explain, answers.Part)
    async def explain_history(request: Request) -> Response:
        """The same from a JSON body, for long histories and those with times."""
        return await run_in_threadpool(parts, await from_body(Explain, request))

    return {("GET", "/recommend"): recommend, ("POST", "/recommend"): recommend_batch}
