"""Counts requests, pages and documents for Prometheus."""

from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from pss_fast import __version__
from pss_fast.manifest import Manifest
from pss_fast.splitting.splitter import Splitter

_SECONDS = 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300


class Metrics(Collector):
    def __init__(self, splitter: Splitter, in_progress: Callable[[], float]) -> None:
        self._network = splitter.network
        self.registry = own = CollectorRegistry()
        own.register(self)
        ProcessCollector(registry=own)
        facts = {"version": __version__, "model": splitter.model, "device": splitter.device}
        Info("pss_fast", "What is running", registry=own).info(facts)
        Gauge("pss_fast_requests_in_hand", "Requests in progress", registry=own).set_function(
            in_progress
        )
        self._requests = Counter("pss_fast_requests", "Requests to split", ["status"], registry=own)
        self._seconds = Histogram(
            "pss_fast_request_seconds", "Time of a successful split", registry=own, buckets=_SECONDS
        )
        self._pages = Counter("pss_fast_pages", "Pages split", ["role"], registry=own)
        self._documents = Counter("pss_fast_documents", "Documents found", registry=own)

    def count_request(self, status: int, seconds: float) -> None:
        self._requests.labels(status).inc()
        if status == 200:
            self._seconds.observe(seconds)

    def count_split(self, manifest: Manifest) -> None:
        self._documents.inc(len(manifest["documents"]))
        roles = [page["role"] for page in manifest["pages"]]
        for role in set(roles):
            self._pages.labels(role).inc(roles.count(role))

    def collect(self) -> Iterator[CounterMetricFamily]:
        batcher = self._network.batcher
        yield CounterMetricFamily("pss_fast_encoder_batches", "Batches encoded", batcher.batches)
        yield CounterMetricFamily("pss_fast_encoder_pages", "Pages encoded", batcher.pictures)
