import gzip
import json
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from inward import InwardError
from inward.runs import Run, get_run
from inward.runs._calls import nested
from inward.storage import to_data
from inward_otel._listening import listening
from inward_otel._receiver import MAX_EXPORT_BYTES, MAX_EXPORT_SPANS

JSON = {"Content-Type": "application/json"}
PROTOBUF = {"Content-Type": "application/x-protobuf"}
GZIP = PROTOBUF | {"Content-Encoding": "gzip"}


def span(number, attributes, **fields):
    def value(item):
        return {"stringValue": item} if isinstance(item, str) else {"intValue": str(item)}

    listed = [{"key": key, "value": value(item)} for key, item in attributes.items()]
    return {"traceId": "ab" * 16, "spanId": f"{number:016x}", "attributes": listed, **fields}


def chat(number, tokens, operation="chat", **fields):
    return span(
        number, {"gen_ai.operation.name": operation, "gen_ai.usage.input_tokens": tokens}, **fields
    )


def export(*spans, scope="any"):
    scopes = [{"scope": {"name": scope}, "spans": spans}]
    return json.dumps({"resourceSpans": [{"scopeSpans": scopes}]}).encode()


@pytest.fixture
def receiver(kernel):
    with Run(kernel) as run, ExitStack() as stack:
        variables = stack.enter_context(listening(run, kernel.context()))
        url = urlsplit(variables["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"])

        def post(body, headers=JSON, path=url.path):
            with closing(HTTPConnection(url.netloc)) as connection:
                connection.request("POST", path, body, headers)
                return connection.getresponse().status

        def prompts():
            return [call.prompt_tokens for call in get_run(kernel, run.id).calls]

        yield SimpleNamespace(post=post, prompts=prompts, run_id=run.id, close=stack.close)


def test_only_calls_count_and_each_once(receiver):
    inner = export(chat(1, 10, parentSpanId=f"{2:016x}"))
    inference = span(6, {"openinference.span.kind": "LLM", "llm.token_count.prompt": 20})
    others = chat(2, 10), chat(3, 99, "invoke_agent"), span(4, {}), chat(5, 99, "embeddings")
    for body in (
        inner,
        inner,
        iter([export(*others, inference)]),
        export(chat(7, 99), scope="inward"),
    ):
        assert receiver.post(body) == 200
    assert receiver.prompts() == [10, None, 20]


def test_nonsense_in_a_span_is_unknown(receiver):
    times = {"startTimeUnixNano": str(2**64 - 1), "endTimeUnixNano": "1"}
    assert receiver.post(export(chat(1, -5, **times), chat(2, "many"))) == 200
    assert receiver.prompts() == [None, None]


def test_only_this_runs_address_is_heard(receiver):
    paths = "/v1/traces", "/other/v1/traces", "/%C3%A9/v1/traces"
    assert [receiver.post(export(chat(1, 5)), path=path) for path in paths] == [404] * 3
    assert receiver.prompts() == []


def test_a_bad_export_is_refused_and_told_of_and_the_run_goes_on(receiver):
    bad = [
        (b"\xff\xff", PROTOBUF, 400),
        (b"[]", JSON, 400),
        (b"[" * 100_000, JSON, 400),
        (b'{"resourceSpans": 5}', JSON, 400),
        (export({"spanId": "no hex"}), JSON, 400),
        (b"", {"Content-Type": "text/plain"}, 415),
        (gzip.compress(b"")[:-4], GZIP, 400),
        (gzip.compress(bytes(MAX_EXPORT_BYTES + 1), 1), GZIP, 413),
        (bytes(MAX_EXPORT_BYTES + 1), PROTOBUF, 413),
        (export(*[{}] * (MAX_EXPORT_SPANS + 1)), JSON, 413),
    ]
    assert [receiver.post(body, headers) for body, headers, _ in bad] == [code for *_, code in bad]
    assert (receiver.post(export(chat(1, 5))), receiver.prompts()) == (200, [5])
    with pytest.raises(InwardError, match="was refused: it had more than"):
        receiver.close()


def test_past_the_rate_a_sender_must_come_back(receiver, monkeypatch):
    second = [0]
    monkeypatch.setattr("inward_otel._receiver.time", SimpleNamespace(monotonic=lambda: second[0]))
    many = export(*[{}] * MAX_EXPORT_SPANS)
    assert [receiver.post(many), receiver.post(many)] == [200, 429]
    second[0] = 1
    assert receiver.post(many) == 200
    with pytest.raises(InwardError, match="in a second"):
        receiver.close()


def test_cached_tokens_that_are_counted_apart_are_added(receiver):
    def cached(number, tokens):
        counts = {
            "gen_ai.usage.input_tokens": tokens,
            "gen_ai.usage.cache_read.input_tokens": 93_000,
        }
        return span(number, {"gen_ai.operation.name": "chat", **counts})

    receiver.post(export(cached(1, 12), cached(2, 93_050)))
    assert receiver.prompts() == [93_012, 93_050]


def test_calls_nest_as_their_spans_do_across_exports(receiver, kernel):
    def at(milliseconds, parent):
        start = 1_700_000_000_000_000_000 + milliseconds * 1_000_000
        times = {"startTimeUnixNano": str(start), "endTimeUnixNano": str(start + 1)}
        return times | {"parentSpanId": f"{parent:016x}"}

    tool = span(3, {"gen_ai.tool.name": "delegate"}, **at(120, 9))
    for each in (
        chat(1, 10, **at(250, 2)),
        span(2, {}, **at(130, 3)),
        tool,
        chat(4, 20, **at(200, 9)),
    ):
        receiver.post(export(each))
    calls = get_run(kernel, receiver.run_id).calls
    assert [(depth, call.prompt_tokens) for depth, call in nested(calls)] == [
        (0, None),
        (1, 10),
        (0, 20),
    ]
    assert to_data(calls[0])["at_ms"] == 1_700_000_000_120
