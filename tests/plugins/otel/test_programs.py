"""Real instrumented programs, which know nothing of inward, against `inward serve`."""

import socket
import sys
from pathlib import Path

import pytest

from support import wait_until
from support.serving import chat, serving_process

INSTRUMENT = Path(sys.executable).with_name("opentelemetry-instrument")
OPENAI = """
import openai, os, subprocess, sys
client = openai.OpenAI(max_retries=0)
messages = [{"role": "user", "content": "When does the gate open?"}]
usage = client.chat.completions.create(model=os.environ["MODEL"], messages=messages).usage
status = [sys.executable, "-E", "-m", "inward", "status"]
lines = (subprocess.check_output(status, text=True) for _ in range(50))
assert any(f"ctx: {usage.prompt_tokens}/" in text for text in lines)
print(usage.prompt_tokens, usage.completion_tokens)
try:
    client.chat.completions.create(model="nothing", messages=messages)
except openai.NotFoundError:
    pass
"""
PYDANTIC_AI = """
import os
from pydantic_ai import Agent
def getcwd():
    return "/srv"
Agent.instrument_all()
Agent("test", tools=[getcwd]).run_sync("Where are we?")
agent = Agent("openai-chat:" + os.environ["MODEL"])
print(agent.run_sync("When does the gate open?").usage.input_tokens)
"""


@pytest.fixture
def run_agent(with_examples, source):
    cli = with_examples
    with serving_process(cli, "--source", source, "--profile=quotes") as server:
        client = server.client
        reach = {"OPENAI_BASE_URL": str(client.base_url), "OPENAI_API_KEY": client.api_key}

        def run(code, *flags, **env):
            variables = reach | {"MODEL": server.names[0]} | env
            done = cli(
                "run", "--otlp", *flags, "--", INSTRUMENT, sys.executable, "-c", code, env=variables
            )
            assert "inward:" not in done.stderr
            record = cli("runs", "show", cli("runs", "list").json[0]["id"]).json
            return list(map(int, done.stdout.split())), record

        yield run


def test_openais_client_makes_calls_and_the_users_endpoint_gets_everything(run_agent, collector):
    counts, run = run_agent(OPENAI, **collector.variables)
    good, bad = run["calls"]
    assert [good["prompt_tokens"], good["output_tokens"]] == counts
    assert (bad["name"], "NotFound" in bad["error"], "prompt_tokens" in bad) == (
        "nothing",
        True,
        False,
    )
    names = [span["name"] for span in collector.spans]
    assert ([name.split()[0] for name in names].count("chat"), names[-1]) == (
        2,
        f"run {run['name']}",
    )
    assert {span["key"] for span in collector.spans} == {"open sesame"}


@pytest.mark.parametrize("flags", [(), ("--keep-text",)])
def test_pydantic_ai_makes_each_call_once_and_its_agent_none(run_agent, flags):
    [tokens], run = run_agent(PYDANTIC_AI, *flags)
    calls = run["calls"]
    assert [call["kind"] for call in calls] == ["model", "tool", "model", "model"]
    assert (calls[1]["name"], calls[3]["prompt_tokens"]) == ("getcwd", tokens)
    assert ("Where are we?" in calls[0].get("prompt", "")) == bool(flags)


def test_a_run_is_exported_with_its_conditions_and_its_calls(cli, collector):
    script = f"{sys.executable} -m inward runs observe --tokens 12 --name m; exit 3"
    cli("run", "--name=job", "--", "sh", "-c", script, code=3, env=collector.variables)
    call, run = collector.spans
    assert (run["name"], run["process.exit.code"], run["span"].status.code) == ("run job", 3, 2)
    assert run["inward.conditions.peak_prompt_tokens"] == call["gen_ai.usage.input_tokens"] == 12
    assert run["inward.conditions.backlog.outbox.waiting"] == 0
    assert (call["span"].trace_id, call["span"].parent_span_id) == (
        run["span"].trace_id,
        run["span"].span_id,
    )


def test_the_servers_requests_go_to_the_endpoint_of_the_config(
    with_examples, configure, collector, source
):
    url, protocol, *_ = collector.variables.values()
    configure(f'[otel]\nendpoint = "{url}"\nprotocol = "{protocol}"')
    with serving_process(with_examples, "--source", source, "--profile=quotes") as server:
        usage = chat(server, "When does the gate open?").usage
        [span] = wait_until(lambda: list(collector.spans))
    assert (span["gen_ai.usage.input_tokens"], span["span"].kind) == (usage.prompt_tokens, 2)
    assert "gate" not in str(span)


def test_an_endpoint_that_is_down_costs_a_warning_and_no_call(cli):
    span = "t.get_tracer('x').start_span('c', attributes={'gen_ai.operation.name': 'chat'}).end()"
    command = INSTRUMENT, sys.executable, "-c", f"from opentelemetry import trace as t; {span}"
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "OTEL_METRICS_EXPORTER": "none"}
        done = cli("run", "--otlp", "--", *command, env=env)
    assert "Some spans did not reach 127.0.0.1" in done.stderr
    assert len(cli("runs", "show", "run").json["calls"]) == 1


@pytest.mark.parametrize("collector", ["grpc"], indirect=True)
def test_a_program_that_can_only_send_by_grpc_is_heard_and_passed_on(cli, collector):
    code = """
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider, export
provider = TracerProvider()
provider.add_span_processor(export.SimpleSpanProcessor(OTLPSpanExporter()))
provider.get_tracer("x").start_span("c", attributes={"gen_ai.operation.name": "chat"}).end()
"""
    done = cli("run", "--otlp", "--", sys.executable, "-c", code, env=collector.variables)
    assert (done.stderr, collector.spans[0]["name"], collector.spans[0]["key"]) == (
        "",
        "c",
        "open sesame",
    )
    assert len(cli("runs", "show", "run").json["calls"]) == 1


def test_a_served_request_joins_its_clients_trace(with_examples, source, collector):
    trace, parent = "ab" * 16, "cd" * 8
    flags = "--source", source, "--profile=quotes"
    with serving_process(with_examples, *flags, env=collector.variables) as server:
        for header in (f"00-{trace}-{parent}-01", "nonsense"):
            chat(server, "When?", extra_headers={"traceparent": header})
        wait_until(lambda: len(collector.spans) == 2)
    joined, alone = (each["span"] for each in collector.spans[:2])
    assert (joined.trace_id.hex(), joined.parent_span_id.hex()) == (trace, parent)
    assert (alone.trace_id.hex() != trace, alone.parent_span_id) == (True, b"")
