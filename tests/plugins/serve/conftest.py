import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

import inward_ask
import inward_serve
from inward.internalize import Completion
from support import plugin, profile


@pytest.fixture
def probe():
    """A profile `endless` that shows what is loaded, and talks until it is stopped."""
    seen = SimpleNamespace(loaded=0, mounted=0, talking=threading.Event())

    @contextmanager
    def counted(name, value):
        vars(seen)[name] += 1
        try:
            yield value
        finally:
            vars(seen)[name] -= 1

    def generate(messages, options):
        seen.talking.set()
        try:
            while messages[-1].content == "talk" and not threading.Event().wait(0.01):
                yield "and on "
            if messages[-1].content == "fail":
                yield "so far "
                raise RuntimeError("out of memory")
            yield Completion(
                stop_reason="stop", tokens_reused=1, tokens_computed=1, tokens_generated=0
            )
        finally:
            seen.talking.clear()

    mount = SimpleNamespace(size_bytes=100, generate=generate)
    runtime = SimpleNamespace(window=50, mount=lambda _: counted("mounted", mount))
    seen.plugin = plugin(
        "probe",
        internalizer_profiles=[profile("endless", load=lambda _: counted("loaded", runtime))],
    )
    return seen


@pytest.fixture
def kernel(make_kernel, quotes, probe):
    return make_kernel(quotes, inward_ask, inward_serve, probe.plugin)
