"""OpenAI's API, through the third-party `quotes` profile and the official client."""

import json
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

import inward
import inward_serve
from inward.internalize import Message, Options
from inward_ask._pipeline.stop_sequences import StopFilter
from support import plugin, wait_until
from support.serving import chat, client_for, serving, serving_process, text_of

pytestmark = pytest.mark.slow

GATE = "When does the gate open?"


@pytest.fixture
def server(kernel, source):
    with serving(kernel, source, profile="quotes") as running:
        yield running


def request(server, path, body=None, **headers):
    connection = HTTPConnection(server._address.host, server._address.port)
    headers = {"Authorization": f"Bearer {server.token}"} | headers
    connection.request("POST" if body else "GET", path, body, headers)
    return connection


def fetch(*args, **headers):
    with request(*args, **headers).getresponse() as response:
        return response.status, json.load(response)


def test_only_what_is_on_offer_can_be_searched(server, source):
    def search(collection, **more):
        body = {"collection": collection, "query": "key"} | more
        return fetch(server, "/search", json.dumps(body))

    status, result = search("notes.txt")
    assert (status, result["found"], result["passages"][0]["path"]) == (200, True, str(source))
    assert (search(str(source))[0], search("notes.txt", limit=0)[0]) == (404, 400)
    assert search("notes.txt", only=["*.txt"], since="1d")[1] == result
    assert "fits *.pdf" in str(search("notes.txt", only=["*.pdf"])[1])
    assert search("notes.txt", since="soon")[0] == 400
    asked = {"model": "notes.txt", "messages": [{"role": "user", "content": GATE}], "since": "1d"}
    assert "cannot be narrowed" in str(fetch(server, "/v1/chat/completions", json.dumps(asked)))


def test_a_completion_whole_and_streamed(server):
    assert [(m.id, m.name) for m in server.client.models.list()] == [(server.names[0], "notes.txt")]
    assert server.client.models.retrieve(server.names[0]).owned_by == "inward"
    parts = {"role": "user", "content": [{"type": "text", "text": GATE}]}
    whole = chat(server, {"role": "developer", "content": "Be brief."}, parts, seed=None, user="x")
    assert (text_of(whole), whole.choices[0].finish_reason) == ("The gate opens at nine.", "stop")
    usage = whole.usage
    assert (usage.prompt_tokens, usage.prompt_tokens_details.cached_tokens, usage.total_tokens) == (
        16,
        11,
        21,
    )
    chunks = list(chat(server, GATE, stream=True, stream_options={"include_usage": True}))
    assert (text_of(chunks), chunks[-1].usage) == (text_of(whole), usage)
    assert (chunks[0].choices[0].delta.role, chunks[-2].choices[0].finish_reason) == (
        "assistant",
        "stop",
    )
    cut = chat(server, GATE, max_completion_tokens=2)
    assert (text_of(cut), cut.choices[0].finish_reason) == ("The gate", "length")
    assert text_of(chat(server, GATE, stop=["never", "s at"], stream=True)) == "The gate open"
    assert fetch(server, "/status")[1]["text"].splitlines()[3] == "ctx: 16/unknown"


@given(
    st.lists(st.text("ab", max_size=3)), st.lists(st.text("ab", min_size=1, max_size=3), max_size=1)
)
def test_a_stop_sequence_is_found_however_the_text_is_cut(pieces, stops):
    cut, text = StopFilter(stops), "".join(pieces)
    assert "".join(map(cut.feed, pieces)) + cut.held == (text.split(stops[0])[0] if stops else text)


def test_every_error_has_openais_shape(server):
    for options in (
        {"n": 2},
        {"temperature": -1},
        {"max_tokens": 0},
        {"stop": [5]},
        {"top_p": "1"},
    ):
        with pytest.raises(openai.BadRequestError) as refusal:
            chat(server, GATE, **options)
        assert refusal.value.type == "invalid_request_error"
    image = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "file:///x"}}]}
    for turns in ((), (GATE, "mine"), (image,), ({"role": "tool", "content": "x"},)):
        with pytest.raises(openai.BadRequestError):
            chat(server, *turns)
    for name in ("gpt-4", "../../config.toml", __file__):
        with pytest.raises(openai.NotFoundError) as refusal:
            chat(server, GATE, model=name, stream=True)
        assert refusal.value.code == "model_not_found"
    route = "/v1/chat/completions"
    answers = [
        *(
            fetch(server, route, body)
            for body in ("{", "[]", '{"model": "\\ud800"}', "[" * 100_000)
        ),
        fetch(server, route, "{}", **{"Content-Length": str(5 << 20)}),
        fetch(server, route, iter([b" " * (1 << 20)] * 4 + [b" "])),
        fetch(server, route),
        fetch(server, "/nowhere"),
    ]
    assert [status for status, _ in answers] == [400, 400, 400, 400, 413, 413, 405, 404]
    assert {tuple(body["error"]) for _, body in answers} == {("message", "type", "param", "code")}


def test_the_token_guards_every_route_but_health_and_outlasts_a_restart(kernel, home):
    with serving(kernel) as server:
        with pytest.raises(openai.AuthenticationError):
            client_for(server.url, "wrong").models.list()
        paths = "/status", "/conditions", "/capabilities", "/v1/models"
        assert [fetch(server, path)[0] for path in paths] == [200] * 4
        assert [fetch(server, path, Authorization="Bearer é")[0] for path in paths] == [401] * 4
        assert fetch(server, "/health", Authorization="")[1]["status"] == "ok"
        with (
            pytest.raises(inward.InwardError, match="running in this home already"),
            serving(kernel),
        ):
            pass
    with serving(kernel) as again:
        assert (again.token, again._address.host) == (server.token, "127.0.0.1")
    assert (home / "serve" / "token").stat().st_mode & 0o077 == 0


def test_without_a_token_no_web_page_is_answered(kernel):
    with serving(kernel, auth=False) as server:
        cases = {}, {"Origin": "https://example.org"}, {"Host": "example.org"}
        assert [fetch(server, "/status", **headers)[0] for headers in cases] == [200, 403, 403]


def test_another_plugins_routes(make_kernel):
    async def echo(request, server):
        return {"said": request.path_params["word"], "session": server.settings.session}

    routes = [
        inward_serve.Route("echo", echo, path="/echo/{word}"),
        inward_serve.Route("bad", lambda *_: 1 / 0, path="/bad"),
    ]
    with serving(make_kernel(inward_serve, plugin("p", http_routes=routes))) as server:
        assert fetch(server, "/echo/hi") == (200, {"said": "hi", "session": "serve"})
        assert fetch(server, "/echo/hi", Authorization="")[0] == 401
        assert fetch(server, "/bad")[1]["error"]["type"] == "server_error"


def test_another_plugins_routes_can_generate(make_kernel, quotes, source):
    messages = [Message("user", GATE)]

    async def pieces(request, server):
        items = server.stream(request.path_params["name"], messages, Options(max_tokens=2))
        return [item async for item in items if isinstance(item, str)]

    routes = [
        inward_serve.Route("pieces", pieces, path="/pieces/{name}"),
        inward_serve.Route("whole", lambda _, s: s.answer("notes.txt", messages), path="/whole"),
    ]
    kernel = make_kernel(quotes, inward_serve, plugin("p", http_routes=routes))
    with serving(kernel, source, profile="quotes") as server:
        assert fetch(server, "/pieces/notes.txt") == (200, ["The", " gate"])
        assert fetch(server, "/pieces/other")[0] == 404
        text, ending = fetch(server, "/whole")[1]
        assert (text, ending["artifact_id"]) == ("The gate opens at nine.", server.names[0])


def test_a_question_past_the_limit_is_refused(server):
    with pytest.raises(openai.BadRequestError, match="1,500,000 characters"):
        chat(server, "gate " * 300_000)


def test_clients_that_hang_up_leave_nothing_in_the_log(with_examples, source):
    source.write_text("gate " * 5000)
    with serving_process(with_examples, "--source", source, "--profile=quotes") as server:
        for _ in range(20):
            chat(server, GATE, stream=True, max_tokens=5000).close()
        assert text_of(chat(server, GATE, max_tokens=1)) == "gate"
        server.terminate()
        assert server.communicate()[1] == ""


@pytest.mark.parametrize("stream", [True, False])
def test_a_client_that_hangs_up_stops_its_generation_or_leaves_the_queue(
    kernel, source, probe, stream
):
    with serving(kernel, source, profile="endless", max_queue=1) as server:
        body = {
            "model": server.names[0],
            "messages": [{"role": "user", "content": "talk"}],
            "stream": stream,
        }
        talker, waiter = (request(server, "/v1/chat/completions", json.dumps(body)) for _ in "12")
        wait_until(lambda: server._answering.requests == 2 and probe.talking.is_set())
        with pytest.raises(openai.RateLimitError):
            chat(server, "brief")
        waiter.close(), talker.close()
        wait_until(lambda: not server._answering.requests and not probe.talking.is_set())
        assert chat(server, "brief").usage.prompt_tokens == 2


def test_a_failure_in_mid_stream_is_an_error_and_the_next_request_works(kernel, source):
    with serving(kernel, source, profile="endless") as server:
        with pytest.raises(openai.APIError, match="out of memory"):
            text_of(chat(server, "fail", stream=True))
        assert chat(server, "brief").choices[0].finish_reason == "stop"


def test_a_server_that_stops_in_mid_answer_says_so(kernel, source):
    with serving(kernel, source, profile="endless") as server, ThreadPoolExecutor() as pool:
        answer = pool.submit(text_of, chat(server, "talk", stream=True))
        server.stop()
        assert "is stopping" in str(answer.exception())
