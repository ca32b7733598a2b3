"""Counts of requests, summed over all workers and written for Prometheus.

The client library's own mode for several processes is switched on by the environment, for the whole interpreter.
"""

import time
from bisect import bisect_left
from collections.abc import Buffer, Iterator
from itertools import accumulate

import numpy as np
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from lightcf.server.live import LiveModel

BOUNDS = 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0  # seconds
STATUSES = 200, 400, 401, 403, 404, 405, 413, 422, 500, 503, 507  # any other counts as the one before it
# The columns of a route's row. One for each bound and one beyond follow, and then one for each status.
SECONDS, LISTS, FALLBACKS, EVENTS, BUCKETS = range(5)
ANSWERS = BUCKETS + len(BOUNDS) + 1
WIDTH, ROUTES = ANSWERS + len(STATUSES), 128
WORKER_BYTES = 8 * WIDTH * ROUTES
OTHER = "other", "other"

type Route = tuple[str, str]  # a method and a path
type Tally = tuple[int, int, int]  # what an endpoint leaves in its scope: lists, fallbacks among them, and events


class Metrics(Collector):
    """Each worker writes its own part of `memory`, from its event loop alone. Its replacement counts on there.

    Attributes:
        routes: The number of each route that is counted on its own, which is the same in every worker.
    """

    def __init__(self, live: LiveModel, memory: Buffer | None = None, worker: int = 0) -> None:
        self._live, self._all = live, np.frombuffer(memory or bytearray(WORKER_BYTES)).reshape(-1, ROUTES, WIDTH)
        self._own = self._all[worker].reshape(-1).data
        self.routes: dict[Route, int] = {OTHER: 0}

    def add_route(self, route: Route) -> None:
        if len(self.routes) < ROUTES:
            self.routes.setdefault(route, len(self.routes))

    def count(self, route: Route, status: int, seconds: float, tally: Tally | None) -> None:
        own, row = self._own, WIDTH * self.routes[route]
        own[row + SECONDS] += seconds
        own[row + BUCKETS + bisect_left(BOUNDS, seconds)] += 1
        own[row + ANSWERS + bisect_left(STATUSES, status + 1, 1) - 1] += 1
        if tally:
            own[row + LISTS] += tally[0]
            own[row + FALLBACKS] += tally[1]
            own[row + EVENTS] += tally[2]

    def collect(self) -> Iterator[Metric]:
        totals, labels = self._all.sum(0), ["method", "path"]
        requests = CounterMetricFamily("lightcf_requests", "Requests answered.", labels=[*labels, "status"])
        latency = HistogramMetricFamily("lightcf_request_duration_seconds", "Time to answer.", labels=labels)
        lists = CounterMetricFamily("lightcf_lists", "Lists made by /recommend.", totals[:, LISTS].sum())
        for route, row in zip(self.routes, totals.tolist(), strict=False):
            for status, count in zip(STATUSES, row[ANSWERS:], strict=True):
                if count:
                    requests.add_metric([*route, str(status)], count)
            if any(row[ANSWERS:]):
                buckets = zip([*map(str, BOUNDS), "+Inf"], accumulate(row[BUCKETS:ANSWERS]), strict=True)
                latency.add_metric(route, list(buckets), row[SECONDS])
        yield from (requests, latency, lists)
        made, fallbacks, events = totals[:, [LISTS, FALLBACKS, EVENTS]].sum(0).tolist()
        yield CounterMetricFamily("lightcf_fallbacks", "Those of the lists that were fallbacks.", fallbacks)
        yield GaugeMetricFamily("lightcf_fallback_ratio", "Their share since the start.", fallbacks / (made or 1))
        yield CounterMetricFamily("lightcf_events", "Events acknowledged, counting repeats.", events)
        yield from self._of_model()

    def _of_model(self) -> Iterator[Metric]:
        served, now = self._live.served, time.time()
        status = served.status
        info = GaugeMetricFamily("lightcf_model_info", "The live model.", labels=["id", "model"])
        info.add_metric([status.id, served.model.record.model], 1)
        yield info
        age = now - status.written.timestamp()
        yield GaugeMetricFamily("lightcf_model_age_seconds", "Time since its file was written.", age)
        if status.data_end:
            yield GaugeMetricFamily("lightcf_data_age_seconds", "Time since its log ends.", now - status.log_end)
        yield CounterMetricFamily("lightcf_reloads", "Replacements that took over.", status.reloads)
        has_failed = bool(status.reload_error or status.unavailable_error)
        yield GaugeMetricFamily("lightcf_reload_failed", "1 while a file on disk could not take over.", has_failed)
        yield GaugeMetricFamily("lightcf_unavailable_items", "Items that no list holds.", len(served.unavailable))
