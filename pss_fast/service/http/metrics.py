"""Counts requests, pages, documents and doubts for Prometheus."""

from collections.abc import Callable, Iterator, Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from pss_fast import __version__
from pss_fast.manifest import Manifest
from pss_fast.splitting.splitter import Splitter

_SECONDS = 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300


class Metrics(Collector):
    def __init__(self, splitters: Sequence[Splitter], in_progress: Callable[[], float]) -> None:
        """The first of `splitters` is that of the default profile."""
        splitter, self._networks = splitters[0], {one.network for one in splitters}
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
        self._doubts = Counter("pss_fast_doubtful_cuts", "Cuts that deserve a look", registry=own)

    def count_request(self, status: int, seconds: float) -> None:
        self._requests.labels(status).inc()
        if status == 200:
            self._seconds.observe(seconds)

    def count_split(self, manifest: Manifest, doubts: int) -> None:
        self._doubts.inc(doubts)
        self._documents.inc(len(manifest["documents"]))
        roles = [page["role"] for page in manifest["pages"]]
        for role in set(roles):
            self._pages.labels(role).inc(roles.count(role))

    def collect(self) -> Iterator[CounterMetricFamily]:
        batchers = [network.batcher for network in self._networks]
        batches, pages = sum(b.batches for b in batchers), sum(b.pictures for b in batchers)
        yield CounterMetricFamily("pss_fast_encoder_batches", "Batches encoded", batches)
        yield CounterMetricFamily("pss_fast_encoder_pages", "Pages encoded", pages)
