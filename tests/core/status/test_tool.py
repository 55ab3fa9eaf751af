import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from inward import UsageError
from inward.status import FIELDS, Situation, call_tool, render, tool_definition
from support import ROOT


@pytest.mark.slow
def test_each_definition_has_the_shape_that_its_client_declares():
    from anthropic.types import ToolParam
    from openai.types.chat import ChatCompletionFunctionTool
    from openai.types.responses import FunctionTool

    chat = ChatCompletionFunctionTool.model_validate(tool_definition("openai")).function
    responses = FunctionTool.model_validate(tool_definition("openai-responses"))
    assert (chat.name, chat.parameters) == (responses.name, responses.parameters)
    anthropic = tool_definition("anthropic")
    assert {"name", "input_schema"} <= set(anthropic) <= set(ToolParam.__annotations__)
    assert anthropic["input_schema"]["properties"] == {}


def test_the_description_lists_the_lines(cli):
    definition = cli("status", "--tool-definition", "anthropic").json
    assert definition["name"] == "status"
    assert [line for line in FIELDS if f" {line}" not in definition["description"]] == []


@pytest.mark.parametrize("arguments", [None, {}, "", " {} ", "null"])
def test_a_call_gives_the_text(kernel, tmp_path, arguments):
    status = render(kernel, Situation(worktree=tmp_path))
    assert call_tool("status", arguments, lambda: status) == {"text": status.text}


@pytest.mark.parametrize(
    ("name", "arguments", "recovery"),
    [("get_status", {}, "`status`"), ("status", {"a": 1}, "{}"), ("status", "{", "{}")],
)
def test_another_call_is_refused_with_the_way_to_make_it(name, arguments, recovery):
    with pytest.raises(UsageError) as refusal:
        call_tool(name, arguments, pytest.fail)
    assert (refusal.value.code, recovery in refusal.value.recovery) == ("E_INVALID_ARGS", True)


@pytest.mark.slow
def test_the_example_agent_answers_its_models_calls(cli):
    """The model is scripted, since none that is small enough for a test calls tools."""
    names, results = ["get_status", "status"], []

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            results[:] = [
                json.loads(m["content"]) for m in asked["messages"] if m["role"] == "tool"
            ]
            calls = [
                {"id": "1", "type": "function", "function": {"name": n, "arguments": "{}"}}
                for n in names[len(results) :][:1]
            ]
            message = {"role": "assistant", "content": "done", "tool_calls": calls}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            reply = {
                "choices": [{"message": message}],
                "usage": {"prompt_tokens": 100 * len(asked["messages"])},
            }
            self.wfile.write(json.dumps(reply).encode())

    with HTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        cli.command = [sys.executable, ROOT / "examples" / "agent.py"]
        env = {
            "OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}",
            "OPENAI_API_KEY": "none",
        }
        assert cli("model", 1000, "task", env=env).stdout == "done\n"
        server.shutdown()
    assert results[0]["code"] == "E_INVALID_ARGS"
    assert "ctx: 300/1000" in results[1]["text"]
