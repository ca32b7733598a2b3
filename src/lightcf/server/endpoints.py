"""The JSON endpoints. FastAPI runs those that are not `async` on a thread."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool

from lightcf.errors import LightcfError
from lightcf.server import answers
from lightcf.server.answers import json_response
from lightcf.server.live import LiveModel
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


def add_endpoints(app: FastAPI, live: LiveModel) -> None:
    def get(path: str, question: type[Question], row: Any) -> Any:
        return app.get(path, response_model=list[row], openapi_extra=query_schema(question))

    def post(path: str, question: type[Question], row: Any) -> Any:
        return app.post(path, response_model=list[row], openapi_extra=body_schema(question))

    # Items arrive in lists, whose text never names a file. `warn` would put a request's ids in the log.
    async def lists(asked: Recommend) -> Response:
        def answer() -> Response:
            return json_response(live.recommender.recommend(**vars(asked), warn=False).to_pylist())

        users = len(asked.users) if asked.users else 1
        if users * asked.k > MAX_ROWS:
            raise LightcfError(f"Users × k may be {MAX_ROWS:,}, not {users * asked.k:,}. Send fewer users at a time.")
        ids = users * asked.k + len(asked.history or ()) + len(asked.only or ()) + len(asked.exclude or ())
        if isinstance(asked, RecommendBatch) and asked.exclude_pairs:
            ids += sum(map(len, asked.exclude_pairs.values()))
        quick = live.recommender.scorer.quick and users <= QUICK_USERS and ids <= QUICK_IDS
        return answer() if quick else await run_in_threadpool(answer)

    def neighbours(asked: Similar) -> Response:
        return json_response(live.recommender.similar(**vars(asked), warn=False).to_pylist())

    def parts(asked: Explain) -> Response:
        return json_response(live.recommender.explain(**vars(asked), warn=False).to_pylist())

    @get("/recommend", Recommend, answers.Recommendation)
    async def recommend(request: Request) -> Response:
        """The best items for users, or for a new user's history. An unknown user gets popular items."""
        return await lists(from_query(Recommend, request))

    @post("/recommend", RecommendBatch, answers.Recommendation)
    async def recommend_batch(request: Request) -> Response:
        """The same from a JSON body, for batches and long lists of items."""
        return await lists(await from_body(RecommendBatch, request))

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

    @app.get("/health")
    async def health() -> answers.Health:
        """Which model is live, and whether the last reload failed."""
        recommender = live.recommender
        return answers.Health(
            file=str(live.path),
            model=recommender.record.model,
            users=len(recommender.data.users),
            items=len(recommender.data.items),
            loaded=live.loaded,
            reloads=live.reloads,
            reload_error=live.reload_error,
        )
