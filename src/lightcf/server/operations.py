"""The endpoints for those who run the service: probes, health and metrics."""

from fastapi import FastAPI, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from lightcf.server.answers import Health, Probe, json_response
from lightcf.server.live import LiveModel
from lightcf.server.metrics import Metrics


def add_operations_endpoints(app: FastAPI, live: LiveModel, metrics: Metrics) -> None:
    @app.get("/livez", response_model=Probe)
    async def liveness() -> Response:
        """Whether the process answers. It needs no token."""
        return json_response({"ok": True})

    @app.get("/readyz", response_model=Probe, responses={503: {"model": Probe, "description": "It is stopping."}})
    async def readiness() -> Response:
        """Whether it should be sent requests: its model is warm, and it is not stopping. It needs no token."""
        return json_response({"ok": not live.is_draining}, 503 if live.is_draining else 200)

    @app.get("/health")
    async def health() -> Health:
        """Which model is live, and whether the last reload failed."""
        model, status = live.served.model, live.served.status
        return Health(
            **vars(status),
            model=model.record.model,
            data_end=status.data_end,
            users=len(model.data.users),
            items=len(model.data.items),
            unavailable=len(live.served.unavailable),
        )

    @app.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    async def prometheus() -> Response:
        """Counts of all workers' requests, and the model's age, in Prometheus's text format."""
        return Response(generate_latest(metrics), media_type=CONTENT_TYPE_PLAIN_0_0_4)
