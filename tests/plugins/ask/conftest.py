from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pytest

import inward
import inward_ask
import inward_documents
import inward_noop
from inward import internalize
from inward.internalize import Completion
from support import plugin, profile
from support.folders import write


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
        model.options = options
        yield model.reply
        yield Completion(stop_reason="stop", tokens_reused=1, tokens_computed=1, tokens_generated=1)

    @contextmanager
    def load(_model):
        model.loads += 1
        mount = SimpleNamespace(size_bytes=1, generate=generate)
        yield SimpleNamespace(window=None, mount=lambda _: nullcontext(mount))

    own = {"load": load, "accepts": lambda _: True, "default_model": "any"}
    model.profile = profile("parrot", **own)
    model.strong = profile("parrot", **own, advice=inward.Advice(is_strong=True))
    return model


@pytest.fixture
def answered(make_kernel, model, tmp_path):
    """Asks a folder with these files, of a model that gives that reply."""

    def run(files, question, reply="So it is.", *more, strong=False, name="", **options):
        model.reply, own = reply, model.strong if strong else model.profile
        plugins = inward_ask, inward_documents, plugin("parrot", internalizer_profiles=[own]), *more
        source = write(tmp_path / "docs", files) / name
        return inward_ask.ask(make_kernel(*plugins), question, source=source, **options)

    return run
