import pytest

from inward import UsageError
from inward.status import FIELDS, Situation, call_tool, render, tool_definition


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
