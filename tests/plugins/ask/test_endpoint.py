"""The profile `endpoint`: on real Ollama and llama-server, and on a server that misbehaves."""

import json
import shutil
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import urlopen

import pytest

import inward
import inward_ask
from inward import internalize
from inward.internalize import Options, Tool
from inward_ask import ask
from inward_ask._endpoint import _client
from inward_ask._endpoint._runtime import _joined
from support import HANDBOOK, need, snapshot, wait_until
from support.folders import write
from support.stores import free_port, running_ollama

GATE, KEY, WINDOW = "When does the gate open?", "sk-zebrawood", 512


@pytest.fixture
def asked(make_kernel, source, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)

    def asked(url, *, source=source, announce=pytest.fail, tools=None, **params):
        return ask(
            make_kernel(inward_ask),
            GATE,
            source=source,
            profile="endpoint",
            model="smol",
            params={"url": url, **params},
            options=Options(max_tokens=24, announce=announce, tools=tools),
        )

    return asked


@contextmanager
def ollama(store, folder):
    with running_ollama(folder, OLLAMA_MODELS=store, OLLAMA_CONTEXT_LENGTH=WINDOW) as options:
        yield f"http://{options['env']['OLLAMA_HOST']}/v1"


@contextmanager
def llama_server(store, _folder):
    def is_ready():
        with suppress(OSError), urlopen(f"{url}/health"):
            return True
        return False

    need(shutil.which("llama-server"), "llama-server")
    weights = max((store / "blobs").iterdir(), key=lambda blob: blob.stat().st_size)
    url = f"http://127.0.0.1:{(port := free_port())}"
    flags = "--model", weights, "--port", port, "--ctx-size", WINDOW, "--api-key", KEY
    flags += "--parallel", 1, "--threads", 1
    with subprocess.Popen(["llama-server", *map(str, flags)], stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(is_ready)
            yield url
        finally:
            server.terminate()


@pytest.mark.slow
@pytest.mark.parametrize("server", [ollama, llama_server])
def test_a_real_server_answers_and_never_gets_to_cut_the_prompt(
    server, ollama_store, asked, tmp_path, home
):
    long = write(tmp_path, {"long.md": HANDBOOK.read_text() * 2}) / "long.md"
    with server(ollama_store, tmp_path) as url:
        first, again = asked(url), asked(url)
        with pytest.raises(internalize.ContextLengthError, match="too long for the model at"):
            asked(url, source=long)
        if server is ollama:
            assert "cannot call tools" in asked(url, tools=(Tool("open"),)).warnings[0]
    assert ("nine" in first.answer, again.cache_hit) == (True, True)
    assert [warning.partition(":")[0] for warning in first.warnings] == ["The model is unverified"]
    assert server is ollama or again.tokens_reused > again.tokens_computed
    assert not any(KEY.encode() in (content or b"") for content in snapshot(home).values())


def test_calls_are_joined_from_their_fragments():
    fragments = [
        {"index": 0, "id": "a", "function": {"name": "open", "arguments": '{"a"'}},
        {"index": 1, "id": "b", "function": {"name": "shut"}},
        {"index": 0, "function": {"name": "open", "arguments": ": 1}"}},
        {"index": 0, "id": "c", "function": {"name": "lock"}},
    ]
    assert [(c.name, c.arguments) for c in _joined(fragments)] == [
        ("open", '{"a": 1}'),
        ("shut", "{}"),
        ("lock", "{}"),
    ]


def chunk(text="", finish=None, **more):
    choices = [{"delta": {"content": text}, "finish_reason": finish}]
    return f"data: {json.dumps({'choices': choices, **more})}\n\n"


WHOLE = chunk("At nine.") + chunk(finish="stop") + "data: [DONE]\n\n"


@pytest.fixture
def faulty():
    """It gives its `replies` in turn, each a status, a body and headers; then a whole answer."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.seen.append((body, self.headers["Authorization"]))
            status, content, headers = (server.replies or [(200, WHOLE, {})]).pop(0)
            if not status:
                time.sleep(0.5)
                return
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.replies = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ((0, "", {}), "was silent for 0.2 seconds"),
        ((429, '{"error": {"message": "Slow."}}', {"Retry-After": "7"}), "Slow. Ask again in 7"),
        ((401, f'{{"error": "Bad {KEY}"}}', {}), "Bad [the key] Put a valid key in OPENAI_API"),
        ((200, chunk("At ni"), {}), "its stream was cut off"),
        ((200, chunk("At ni", "abort"), {}), "its stream was cut off"),
        ((200, chunk("At ni")[:30], {}), "what it sent is cut off"),
        ((200, 'data: {"error": {"message": "Out of memory"}}\n', {}), "Out of memory"),
        ((200, "<html>", {}), "it sent no answer"),
        ((200, chunk("No.", "stop", usage={"prompt_tokens": 3}), {}), "cut the prompt: it read 3"),
        ((307, "", {"Location": "/elsewhere"}), "use the URL that it names: /elsewhere"),
    ],
)
def test_each_failure_gets_a_clear_error_without_the_key(asked, faulty, home, reply, said):
    faulty.replies.append(reply)
    with pytest.raises(inward.InwardError) as raised:
        asked(faulty.url, timeout=0.2 if not reply[0] else 60)
    assert (said in f"{raised.value.message} {raised.value.recovery}", len(faulty.seen)) == (
        True,
        1,
    )
    assert not any(KEY.encode() in (content or b"") for content in snapshot(home).values())


def test_the_document_leads_and_the_key_comes_from_the_named_variable(
    asked, faulty, source, configure, monkeypatch
):
    configure('[ask]\nkey_variable = "MINE"')
    monkeypatch.setenv("MINE", "other\n")
    faulty.replies.append((400, '{"error": {"message": "No.", "param": "max_tokens"}}', {}))
    assert asked(faulty.url).answer == "At nine."
    body, authorization = faulty.seen[1]
    assert body["messages"] == [
        {"role": "user", "content": f"Document:\n{source.read_text()}\n\n{GATE}"}
    ]
    assert (authorization, body["max_completion_tokens"]) == ("Bearer other", 24)


def test_it_says_where_text_goes_before_any_leaves(asked, faulty, monkeypatch):
    monkeypatch.setattr(_client, "_is_loopback", lambda _: False)
    monkeypatch.setenv("no_proxy", "*")
    told = []
    asked(faulty.url, announce=lambda sentence: told.append((sentence, len(faulty.seen))))
    where = faulty.url.removesuffix("/v1")
    assert told == [(f"Questions and documents' text go to {where}, unencrypted.", 0)]


@pytest.mark.parametrize(
    "url", ["", "localhost:11434", "file:///v1", "http://me:pw@localhost", "http://localhost?key=1"]
)
def test_an_address_that_cannot_be_used_is_wrong_usage(asked, url):
    with pytest.raises(inward.UsageError, match="URL"):
        asked(url)


def test_the_config_can_make_it_the_default_and_a_long_file_goes_in_parts(
    make_kernel, faulty, configure
):
    params = f'{{ url = "{faulty.url}", window = 400 }}'
    configure(f'[ask]\nprofile = "endpoint"\nmodel = "smol"\nparams = {params}')
    answer = ask(make_kernel(inward_ask), "When do backups run?", source=HANDBOOK)
    assert (answer.answer, answer.collection) == ("At nine.", "handbook.md")
