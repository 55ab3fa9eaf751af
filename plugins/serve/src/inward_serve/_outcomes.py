"""How each request went: as a call of the server's run, and in the counts for Prometheus."""

import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Self

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from inward import InwardError
from inward.internalize import Message
from inward.runs import Call
from inward_ask import Ending, Text
from inward_serve._errors import as_inward_error

_BUCKETS = 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300
_GAUGES = {
    "requests": ("requests_in_progress", "Requests that are being answered or waiting"),
    "models": ("models", "Models in memory"),
    "adapters": ("adapters", "Adapters in memory"),
    "adapter_bytes": ("adapter_bytes", "The size of the adapters in memory"),
    "concurrency": ("concurrency", "How many answers the loaded models can generate at once"),
}


class Outcome:
    """One request for the model `name`, from its arrival on. `error` is a code, or `cancelled`."""

    def __init__(
        self, name: str, messages: Sequence[Message], now: datetime, traceparent: str | None = None
    ) -> None:
        self._traceparent = traceparent
        self._name, self._began, self._started = name, now, time.perf_counter()
        self._question = messages[-1].content if messages else None
        self._pieces: list[str] = []
        self.seconds = 0.0
        self.first_token_seconds: float | None = None
        self.ending: Ending | None = None
        self.error: str | None = None

    def add(self, event: Text | Ending) -> None:
        if isinstance(event, Ending):
            self.ending = event
            return
        if not self._pieces:
            self.first_token_seconds = time.perf_counter() - self._started
        self._pieces.append(event.text)

    def ended(self, failure: Exception | None) -> Self:
        """With neither a failure nor an ending, the client has hung up."""
        self.seconds = round(time.perf_counter() - self._started, 4)
        if not self.ending:
            self.error = as_inward_error(failure).code if failure else "cancelled"
        return self

    def as_call(self) -> Call:
        call = Call(
            at=self._began,
            name=self._name,
            seconds=self.seconds,
            error=self.error,
            prompt=self._question,
            answer="".join(self._pieces),
            origin="served",
            traceparent=self._traceparent,
        )
        return self.ending.counted_in(call) if self.ending else call


class Metrics:
    """No label holds a client's text, so their number is bounded."""

    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        common: dict[str, Any] = {"namespace": "inward_server", "registry": self._registry}
        self._requests = Counter("requests", "Requests for an answer", ["outcome"], **common)
        self._tokens = Counter("tokens", "Tokens of answered requests", ["kind"], **common)
        self._seconds = Histogram(
            "request_duration_seconds", "The time of a whole answer", buckets=_BUCKETS, **common
        )
        self._first_token = Histogram(
            "first_token_seconds", "The wait for an answer to begin", buckets=_BUCKETS, **common
        )
        self._gauges = {key: Gauge(*described, **common) for key, described in _GAUGES.items()}
        self._requests.labels("ok")

    def count_refusal(self, error: InwardError) -> None:
        """Of a request that never got as far as an answer."""
        self._requests.labels(error.code).inc()

    def count(self, outcome: Outcome) -> None:
        self._requests.labels(outcome.error or "ok").inc()
        if outcome.first_token_seconds is not None:
            self._first_token.observe(outcome.first_token_seconds)
        if ending := outcome.ending:
            self._seconds.observe(outcome.seconds)
            self._tokens.labels("reused").inc(max(ending.tokens_reused, 0))
            self._tokens.labels("computed").inc(max(ending.tokens_computed, 0))
            self._tokens.labels("generated").inc(max(ending.tokens_generated, 0))

    def text(self, usage: Mapping[str, int]) -> str:
        for key, gauge in self._gauges.items():
            gauge.set(usage[key])
        return generate_latest(self._registry).decode()
