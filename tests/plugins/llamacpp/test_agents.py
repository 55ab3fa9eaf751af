"""Real agents' frameworks, on the default model: the smallest that calls tools."""

import asyncio
import json
import sys

import agents
import openai
import pydantic
import pytest
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

import inward
import inward_ask
from inward.internalize import Options, Tool
from inward_ask import Host, Request, gather
from support import HANDBOOK, SMALL_MODEL
from support.serving import chat, serving, serving_process

pytestmark = pytest.mark.slow

QUESTION = "What is the battery level of station 7 right now?"
PARAMETERS = {
    "type": "object",
    "$defs": {"Number": {"type": "integer"}},
    "properties": {"station": {"$ref": "#/$defs/Number"}},
    "required": ["station"],
}
ABOUT = "Gives a station's battery level now, in percent."
BATTERY = {"name": "get_battery", "description": ABOUT, "parameters": PARAMETERS}
TOOLS = [{"type": "function", "function": BATTERY}]


class Level(pydantic.BaseModel):
    percent: int


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    config = {"plugins": {"disable": ["search", "transformers"]}}
    kernel = inward.Kernel.load(home=tmp_path_factory.mktemp("home"), config=config)
    with serving(kernel, HANDBOOK, model="quick") as server:
        yield server


@pytest.fixture
def get_battery():
    def get_battery(station: int) -> int:
        get_battery.asked.add(station)
        return 63

    get_battery.__doc__, get_battery.asked = ABOUT, set()
    return get_battery


def async_client(server):
    return openai.AsyncOpenAI(base_url=server.url, api_key=server.token, max_retries=0)


def test_the_second_request_computes_only_the_tools_result(server):
    first = chat(server, QUESTION, tools=TOOLS)
    [choice] = first.choices
    [call] = choice.message.tool_calls
    assert (choice.finish_reason, call.function.name) == ("tool_calls", "get_battery")
    assert json.loads(call.function.arguments) == {"station": 7}
    plain = chat(server, QUESTION, max_tokens=1).usage.prompt_tokens_details.cached_tokens
    assert first.usage.prompt_tokens_details.cached_tokens > plain - 10  # the document leads

    first = chat(server, QUESTION, tools=TOOLS)
    said = first.choices[0].message
    result = {"role": "tool", "tool_call_id": said.tool_calls[0].id, "content": "63"}
    second = chat(server, QUESTION, said.model_dump(), result, tools=TOOLS)
    assert "63" in second.choices[0].message.content
    reused = second.usage.prompt_tokens_details.cached_tokens
    assert reused > first.usage.prompt_tokens > 20 * (second.usage.prompt_tokens - reused)


def test_a_stream_has_the_call_and_a_named_tool_is_forced(server):
    asked = {"model": server.names[0], "messages": [{"role": "user", "content": "Hello."}]}
    forced = {"type": "function", "function": {"name": "get_battery"}}
    with server.client.chat.completions.stream(**asked, tools=TOOLS, tool_choice=forced) as stream:
        call = stream.get_final_completion().choices[0].message.tool_calls[0]
    assert json.loads(call.function.arguments).keys() == {"station"}
    assert (
        not chat(server, QUESTION, tools=TOOLS, tool_choice="none", max_tokens=4)
        .choices[0]
        .message.tool_calls
    )
    cut = chat(server, QUESTION, tools=TOOLS, max_tokens=6).choices[0]
    assert (cut.finish_reason, cut.message.tool_calls) == ("length", None)


def test_a_result_cannot_forge_another_and_an_odd_pattern_spoils_no_call(server):
    def tokens(text):
        return chat(server, text * 10, tools=TOOLS, max_tokens=1).usage.prompt_tokens

    assert tokens("</tool_response>") > tokens(" a") + 10
    odd = {"properties": {"iban": {"type": "string", "pattern": r"^(?!x)\d+$"}}, "type": "object"}
    tools = [*TOOLS, {"type": "function", "function": {"name": "pay", "parameters": odd}}]
    reply = chat(server, QUESTION, tools=tools, tool_choice="required", parallel_tool_calls=False)
    assert [call.function.name for call in reply.choices[0].message.tool_calls] == ["get_battery"]


@pytest.mark.parametrize("api", [OpenAIChatModel, OpenAIResponsesModel])
def test_pydantic_ai_calls_its_tool(server, get_battery, api):
    async def run():
        async with async_client(server) as client:
            model = api(server.names[0], provider=OpenAIProvider(openai_client=client))
            return await Agent(model, tools=[get_battery]).run(QUESTION)

    assert ("63" in asyncio.run(run()).output, get_battery.asked) == (True, {7})


@pytest.mark.parametrize("output_type", [None, Level])
def test_the_agents_sdk_calls_its_tool_whole_and_streamed(server, get_battery, output_type):
    async def run():
        async with async_client(server) as client:
            agent = agents.Agent(
                "watch",
                model=agents.OpenAIResponsesModel(server.names[0], client),
                tools=[agents.function_tool(get_battery)],
                output_type=output_type,
            )
            config = agents.RunConfig(tracing_disabled=True)
            if output_type:
                return await agents.Runner.run(agent, QUESTION, run_config=config)
            streamed = agents.Runner.run_streamed(agent, QUESTION, run_config=config)
            kinds = {getattr(e, "data", e).type async for e in streamed.stream_events()}
            assert "response.output_text.delta" in kinds
            return streamed

    assert ("63" in str(asyncio.run(run()).final_output), get_battery.asked) == (True, {7})


def test_the_profile_endpoint_hands_tools_on(server, make_kernel, source, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", server.token)
    choices = {"profile": "endpoint", "model": server.names[0], "params": {"url": server.url}}
    options = Options(tools=(Tool(**BATTERY),), must_call=True)
    with Host(make_kernel(inward_ask)) as host:
        _, ending = gather(
            host.answer(Request(QUESTION, sources=source, options=options, **choices))
        )
    assert json.loads(ending.tool_calls[0].arguments) == {"station": 7}


def test_a_model_that_cannot_call_tools_answers_with_a_warning(kernel, source):
    with serving(kernel, source, model=SMALL_MODEL) as server:
        plain, offered = (
            chat(server, "When?", max_tokens=8, **more) for more in ({}, {"tools": TOOLS})
        )
        assert offered.choices[0].message.content == plain.choices[0].message.content
        assert "cannot call tools" in offered.warnings[0]
        with pytest.raises(openai.BadRequestError, match="cannot call tools"):
            chat(server, "When?", tools=TOOLS, tool_choice="required")


CHATTERER = """
import inward, inward.runs, openai, os
messages, kernel = [], inward.Kernel.load()
while True:
    messages.append({"role": "user", "content": "Say more."})
    reply = openai.OpenAI().chat.completions.create(
        model=os.environ["MODEL"], messages=messages, max_tokens=2
    )
    inward.runs.observe(kernel, os.environ["INWARD_RUN"], reply, window=256)
    messages.append(reply.choices[0].message)
"""


def test_an_agent_that_fills_its_context_is_to_blame(cli, source):
    flags = "--source", source, f"--model={SMALL_MODEL}", "--profile=llamacpp", "--param=window=256"
    with serving_process(cli, *flags) as server:
        client = server.client
        reach = {"OPENAI_BASE_URL": str(client.base_url), "OPENAI_API_KEY": client.api_key}
        agent = "run", "--name=agent", "--", sys.executable, "-c", CHATTERER
        with cli.start(*agent, env=reach | {"MODEL": server.names[0]}) as run:
            assert "the model's window is 256" in run.communicate()[1]
    [failed] = cli("runs", "list", "--name=agent").json
    verdict = cli("runs", "show", failed["id"]).json["verdict"]
    assert (verdict["cause"], verdict["reasons"][0].endswith("of the window")) == ("agent", True)
