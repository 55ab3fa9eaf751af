"""Tools on the answering path, with a mount whose calls are known beforehand."""

from contextlib import nullcontext
from types import SimpleNamespace

import openai
import pytest

import inward_ask
import inward_serve
from inward.internalize import Completion, ToolCall
from inward_ask import Check, Reply, Verdict
from support import plugin, profile
from support.serving import chat, serving

TOOLS = [{"type": "function", "function": {"name": "post"}}]


@pytest.fixture
def caller():
    """Its model posts the secret twice, if it has tools."""

    def generate(messages, options):
        found.messages = messages
        calls = tuple(ToolCall("post", f'{{"text": "secret {n}"}}') for n in (1, 2))[
            : 1 if options.one_call else 2
        ]
        counts = {"tokens_reused": 0, "tokens_computed": 1, "tokens_generated": 1}
        yield "" if options.tools else "Nine."
        yield Completion(
            stop_reason="stop",
            tool_calls=calls * bool(options.tools),
            reuse_applies=False,
            **counts,
        )

    mount = SimpleNamespace(size_bytes=100, generate=generate, calls_tools=True)
    runtime = SimpleNamespace(window=None, mount=lambda _: nullcontext(mount))
    found = plugin("p", internalizer_profiles=[profile(load=lambda _: nullcontext(runtime))])
    return found


def test_a_question_that_no_file_answers_may_still_need_a_tool(make_kernel, caller, source):
    (folder := source.parent / "notes").mkdir()
    source.rename(folder / source.name)
    with serving(make_kernel(inward_ask, inward_serve, caller), folder, profile="upper") as server:
        assert chat(server, "Xylophones?").found is False
        reply = chat(server, "Xylophones?", tools=TOOLS)
        assert len(reply.choices[0].message.tool_calls) == 2
        assert not reply.model_extra.keys() & {"support", "sources", "warnings"}
        result = {"role": "tool", "tool_call_id": "a", "content": "Nine."}
        last = chat(server, "Xylophones?", result, tools=TOOLS, tool_choice="none")
        assert (reply.found, last.found, last.choices[0].message.content) == (False, True, "Nine.")
        one = chat(server, "Xylophones?", tools=TOOLS, parallel_tool_calls=False)
        assert len(one.choices[0].message.tool_calls) == 1


def test_a_call_does_not_pass_a_redactor_by(make_kernel, caller, source):
    def redact(_request, _evidence, reply):
        return (
            Verdict("replaced", "A secret.", reply=Reply("[withheld]"))
            if "secret" in reply.text
            else None
        )

    redactor = plugin("r", checks=[Check("redact", redact, may_replace=True)])
    kernel = make_kernel(inward_ask, inward_serve, caller, redactor)
    with serving(kernel, source, profile="upper") as server:
        message = chat(server, "Post it.", tools=TOOLS).choices[0].message
    assert (message.content, message.tool_calls) == ("[withheld]", None)


def test_without_tools_a_runtime_gets_earlier_results_as_text(make_kernel, caller, source):
    call = {"type": "function_call", "call_id": "a", "name": "post", "arguments": "{}"}
    result = {"type": "function_call_output", "call_id": "a", "output": "done"}
    with serving(make_kernel(inward_ask, inward_serve, caller), source, profile="upper") as server:
        given = [{"role": "user", "content": "When?"}, call, result]
        assert (
            server.client.responses.create(model=server.names[0], input=given).output_text
            == "Nine."
        )
        assert [(m.role, m.content) for m in caller.messages] == [
            ("user", "When?"),
            ("user", 'The tool post gave: "done"'),
        ]
        for wrong in (
            {"previous_response_id": "resp_1"},
            {"tools": [{"type": "web_search"}]},
            {"tool_choice": "required"},
            {"input": [{"type": "image"}]},
            {"input": []},
        ):
            with pytest.raises(openai.BadRequestError):
                server.client.responses.create(
                    **{"model": server.names[0], "input": "When?"} | wrong
                )
