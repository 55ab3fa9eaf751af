from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pytest

import inward_documents
import inward_noop
from inward import internalize
from inward.internalize import Completion
from support import profile


@pytest.fixture
def kernel(make_kernel, quotes):
    return make_kernel(quotes, inward_noop, inward_documents)


@pytest.fixture
def model():
    """A profile `parrot` that notes each question, and says what `reply` holds."""
    model = SimpleNamespace(loads=0, told=[], reply="So it is.", room=10_000)

    def generate(messages, options):
        if len(messages[-1].content) > model.room:
            raise internalize.ContextLengthError("Too long.", recovery="Shorten it.")
        model.told.append(messages[-1].content)
        yield model.reply
        yield Completion(stop_reason="stop", tokens_reused=1, tokens_computed=1, tokens_generated=1)

    @contextmanager
    def load(_model):
        model.loads += 1
        mount = SimpleNamespace(size_bytes=1, generate=generate)
        yield SimpleNamespace(window=None, mount=lambda _: nullcontext(mount))

    model.profile = profile("parrot", load=load, accepts=lambda _: True, default_model="any")
    return model
