"""Whose turn it is, and what stays in memory meanwhile."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

import inward
from inward.internalize import Completion, Message, Options
from inward_ask import Host, find_subject, gather
from support import build_upper, plugin, profile, wait_until


class Gated:
    """A runtime that answers with its document. The answer to `wait` goes on until `go` is set."""

    def __init__(self, **declared):
        self.declared, self.open, self.go = declared, Counter(), threading.Event()

    @contextmanager
    def counting(self, name, value=None):
        self.open[name] += 1
        try:
            yield value
        finally:
            self.open[name] -= 1

    def load(self, model):
        runtime = SimpleNamespace(window=None, mount=self.mount, **self.declared)
        return self.counting(model.name, runtime)

    def mount(self, artifact):
        text = artifact.adapter.read_text()

        def generate(messages, options):
            with self.counting("answers"):
                yield text
                if messages[-1].content == "wait":
                    self.go.wait()
            yield Completion(
                stop_reason="stop", tokens_reused=1, tokens_computed=1, tokens_generated=1
            )

        return self.counting(text, SimpleNamespace(size_bytes=1, generate=generate))

    def build(self, request):
        with self.counting("builds"):
            if request.text == "slow":
                self.go.wait()
        build_upper(request)


@pytest.fixture
def hosted(make_kernel, tmp_path):
    @contextmanager
    def make(runtime, **limits):
        kernel = make_kernel(
            plugin("p", internalizer_profiles=[profile(load=runtime.load, build=runtime.build)])
        )

        def stream(text, question="", model="m", **options):
            if not (source := tmp_path / text).exists():
                source.write_text(text)
            subject = find_subject(kernel, source=source, profile="upper", model=model)
            messages = [Message("user", question)]
            return host.generate_from(subject, messages, Options(**options), session="s")

        with Host(kernel, **limits) as host, ThreadPoolExecutor(8) as pool:
            try:
                yield stream, lambda *args, **options: pool.submit(gather, stream(*args, **options))
            finally:
                runtime.go.set()
        assert not +runtime.open

    return make


@pytest.mark.parametrize(("declared", "most"), [({}, 1), ({"concurrency": 3}, 3)])
def test_a_runtime_gets_as_many_as_it_declares(hosted, declared, most):
    with hosted(runtime := Gated(**declared)) as (_, start):
        answers = [start("a", "wait") for _ in range(5)]
        wait_until(lambda: runtime.open["answers"] == most)
        assert start("a", should_stop=lambda: True).result()[0] == "", "it left the queue"
        assert (runtime.open["answers"], runtime.open["A"], runtime.open["m"]) == (most, 1, 1)
        runtime.go.set()
        assert [answer.result()[0] for answer in answers] == ["A"] * 5


def test_a_mount_in_use_is_never_evicted(hosted):
    with hosted(runtime := Gated(concurrency=2), max_adapter_bytes=1) as (_, start):
        start("a", "wait")
        wait_until(lambda: runtime.open["answers"])
        assert [start(text).result()[0] for text in "bc"] == ["B", "C"]
        assert [runtime.open[text] for text in "ABC"] == [1, 0, 1]


def test_a_model_in_use_stays_and_the_next_waits_for_its_room(hosted):
    with hosted(runtime := Gated(), max_models=1) as (_, start):
        start("a", model="other").result()
        first = start("a", "wait")
        wait_until(lambda: runtime.open["answers"])
        assert start("a", model="other", should_stop=lambda: True).result()[0] == ""
        second = start("a", model="other")
        assert (runtime.open["m"], runtime.open["other"]) == (1, 0)
        runtime.go.set()
        assert (first.result()[0], second.result()[0]) == ("A", "A")
        assert (runtime.open["m"], runtime.open["other"]) == (0, 1)


def test_a_build_holds_up_no_answer(hosted):
    with hosted(runtime := Gated()) as (_, start):
        start("a").result()
        slow = start("slow")
        wait_until(lambda: runtime.open["builds"])
        assert (start("a").result()[0], slow.done()) == ("A", False)


def test_one_thread_may_have_two_answers_under_way(hosted):
    with hosted(Gated(), max_models=1) as (stream, _):
        streams = stream("a"), stream("b"), stream("c", model="other")
        assert next(zip(*streams, strict=True)) == ("A", "B", "C")
        for each in streams:
            each.close()


def test_a_question_past_the_limit_is_refused_before_any_work(hosted):
    with hosted(runtime := Gated()) as (stream, _):
        with pytest.raises(inward.UsageError, match="1,500,000 characters"):
            next(stream("a", "x" * 1_500_000))
        assert not runtime.open
