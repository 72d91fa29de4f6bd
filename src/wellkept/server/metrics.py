"""Prometheus metrics. No label's value comes from a caller, so their number is bounded."""

import math
import time
from http import HTTPMethod

import prometheus_client as prometheus
from starlette.types import Scope

from wellkept import limits
from wellkept.items.reindex import count_backlog
from wellkept.items.store import Store

CONTENT_TYPE = prometheus.CONTENT_TYPE_PLAIN_0_0_4

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


class Metrics:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._counted_at = -math.inf
        self._registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        self._requests = prometheus.Counter(
            "wellkept_requests",
            "Requests answered.",
            ["method", "route", "status"],
            registry=registry,
        )
        self._seconds = prometheus.Histogram(
            "wellkept_request_seconds",
            "How long requests took.",
            ["method", "route"],
            buckets=_BUCKETS,
            registry=registry,
        )
        self._backlog = prometheus.Gauge(
            "wellkept_passages_without_vectors",
            "Passages that are found by keyword alone until they are embedded.",
            registry=registry,
        )

    def record(self, scope: Scope, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        # Only FastAPI's routes leave their template here. The others that match have a fixed path.
        fixed = scope["path"] if "endpoint" in scope else "none"
        route = getattr(scope.get("route"), "path_format", fixed)
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(method, route).observe(seconds)

    def render(self) -> bytes:
        # Counting reads the whole store, so it isn't done for every scrape.
        if time.monotonic() - self._counted_at > limits.METRICS_COUNT_SECONDS:
            self._counted_at = time.monotonic()
            self._backlog.set(count_backlog(self._store))
        return prometheus.generate_latest(self._registry)
