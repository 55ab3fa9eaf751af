"""One suite for both engines. Temporal is its real development server, on loopback."""

import json
import os
import re
import subprocess
import time

import pytest

import inward
import inward_ask
import inward_assistant
import inward_backlog
import inward_models
import inward_serve
import inward_temporal
from inward_assistant import Assistant, Definition, Rounds
from inward_assistant._commands import working
from support import wait_until
from support.temporal import temporal_server
from support.weights import write_gguf

PARROT = """
import contextlib, os, time, types
from inward.internalize import Completion, ContextLengthError

def generate(messages, options):
    text = messages[-1].content
    while text[:9] == "wait for " and not os.path.exists(text[9:]) and not options.should_stop():
        open(text[9:] + f".{os.getpid()}", "w").close()
        time.sleep(0.02)
    if text.startswith("need ") and not os.path.exists(text[5:]):
        raise RuntimeError("not yet")
    if (size := sum(len(m.content) for m in messages)) > 1000:
        raise ContextLengthError("Too long.", recovery="")
    yield from (text, " ", "|".join(m.content[:9] for m in messages[:-1]))
    yield Completion(stop_reason="stop", tokens_reused=1, tokens_computed=size, tokens_generated=1)

@inward.hookimpl
def inward_internalizer_profiles():
    mount = contextlib.nullcontext(types.SimpleNamespace(size_bytes=1, generate=generate))
    runtime = types.SimpleNamespace(window=None, mount=lambda artifact: mount)
    yield inward.Profile("parrot", version="1", adapter_format="x", determinism="deterministic",
                         accepts=lambda model: bool(model.id), build=lambda r: r.adapter.touch(),
                         load=lambda model: contextlib.nullcontext(runtime))
"""


@pytest.fixture(scope="session")
def temporal_address():
    with temporal_server() as address:
        yield address


@pytest.fixture(params=["embedded", "temporal"])
def engine(request, monkeypatch, configure, tmp_path):
    configure(f"[assistant]\nengine = '{request.param}'\nallowed_roots = ['{tmp_path}/repo']")
    if request.param == "temporal":
        monkeypatch.setenv("TEMPORAL_ADDRESS", request.getfixturevalue("temporal_address"))
        monkeypatch.setenv("TEMPORAL_NAMESPACE", namespace := f"n{os.urandom(4).hex()}")
        subprocess.run(["temporal", "operator", "namespace", "create", "-n", namespace], check=True)
    return request.param


@pytest.fixture
def weights(tmp_path):
    """The profiles of these tests never read them; a node needs a model to be given work."""
    return write_gguf(tmp_path / "weights.gguf")


@pytest.fixture
def kernel(engine, home, cli, quotes, weights, monkeypatch):
    """`parrot` repeats a message and what came before it. It can be made to wait or to fail."""
    cli.install("parrot", PARROT)
    monkeypatch.syspath_prepend(cli.site)
    ours = (
        inward_ask,
        inward_assistant,
        inward_backlog,
        inward_models,
        inward_serve,
        inward_temporal,
    )
    kernel = inward.Kernel([*ours, quotes, __import__("parrot")], home=home)
    inward_models.adopt(kernel, weights, name="m")
    return kernel


@pytest.fixture
def edited():
    """The shipped document for the model `m`, with more changes."""

    def edit(profile="parrot", **changes):
        text = f'profile = "{profile}"\n{Definition.shipped().text}'
        for key, value in ({"model": "m", "briefing": "Brief."} | changes).items():
            text = re.sub(f"(?m)^{key} = .*", f"{key} = {json.dumps(value)}", text)
        return Definition.parse(text)

    return edit


@pytest.fixture
def assistant(kernel, edited):
    assistant = Assistant(kernel)
    assistant.engine.deploy(edited())
    return assistant


@pytest.fixture
def worker(kernel, assistant):
    with working(Assistant(kernel), Rounds(kernel)) as running:
        yield
    running.result()


@pytest.fixture
def rested(assistant):
    """Waits until a session has done that many rounds, and has nothing to do."""

    def wait(session, rounds):
        def is_resting():
            time.sleep(0.03)
            now = assistant.session(getattr(session, "id", session))
            return now.round >= rounds and now.phase in ("awaiting_operator", "settled") and now

        return wait_until(is_resting)

    return wait


@pytest.fixture
def repo(tmp_path):
    (folder := tmp_path / "repo").mkdir()
    files = {
        "README.md": "A garden.",
        "bees.md": "Honey is harvested in August.",
        "secret.env": "Honey is honey.",
    }
    for name, text in (files | {".gitignore": "*.env"}).items():
        (folder / name).write_text(text)
    return folder
