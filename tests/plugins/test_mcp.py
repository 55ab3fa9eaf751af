"""The server as a process of its own, under the SDK's real client."""

import json
import signal
import subprocess
import sys

import anyio
import pytest

from inward.runs import Run
from inward.status import Situation
from support.folders import write
from support.serving import chat, serving_process, text_of

pytestmark = pytest.mark.slow


def with_client(cli, scenario, **env):
    import mcp

    async def main():
        command, *args = cli.command
        server = mcp.StdioServerParameters(command=command, args=[*args, "mcp"], env=cli.env(**env))
        async with mcp.Client(server) as client:

            async def call(name, *, fails=False, **arguments):
                result = await client.call_tool(name, arguments)
                assert result.is_error == fails, result
                assert json.loads(result.content[0].text) == result.structured_content
                return result.structured_content

            await scenario(client, call)

    anyio.run(main)


def test_the_reading_tools_are_live_and_a_noisy_plugin_breaks_nothing(cli, kernel):
    cli.install(
        "noisy",
        """
        import os
        @inward.hookimpl
        def inward_sensors():
            yield inward.Sensor("noisy", lambda _: os.write(1, b"{noise") and "caf\\udce9")
        """,
    )

    async def scenario(client, call):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == [
            "status",
            "conditions",
            "capabilities",
            "artifacts",
            "ask",
            "search",
            "surroundings",
        ]
        assert tools["status"].annotations.read_only_hint
        for tokens in (10, 20):
            run.observe(tokens)
            assert (await call("status"))["text"].splitlines()[3] == f"ctx: {tokens}/100"
        assert {"load_avg_1m", "noisy"} <= set(await call("conditions"))
        assert "os.linux" in [c["id"] for c in (await call("capabilities"))["capabilities"]]
        refusal = await call("get_status", fails=True)
        assert (refusal["code"], "status" in refusal["recovery"]) == ("E_INVALID_ARGS", True)
        for name in tools:
            assert (await call(name, fails=True, path="/"))["code"] == "E_INVALID_ARGS"

    with Run(kernel, situation=Situation(ctx_limit=100)) as run:
        with_client(cli, scenario, **run.environment)


def test_only_a_leased_artifact_can_be_asked(with_examples, source):
    cli = with_examples
    artifact_id = cli.create(source, "--profile=quotes").json["artifact_id"]
    question = {"artifact_id": artifact_id, "question": "Where is the key?"}

    async def scenario(client, call):
        for change, is_leased in (("attach", True), ("detach", False)):
            cli("internalize", change, "--id", artifact_id, "--session", "mcp")
            assert [a["leased"] for a in (await call("artifacts"))["artifacts"]] == [is_leased]
            result = await call("ask", fails=not is_leased, **question)
            assert result.get("answer", result.get("code")) == (
                "The key hangs by the door." if is_leased else "E_NOT_ATTACHED"
            )
        cli("collections", "add", "notes", source, "--profile=quotes")
        assert (await call("artifacts"))["collections"] == [
            {"name": "notes", "paths": [str(source)]}
        ]
        result = await call("ask", collection="notes", question="Where is the key?")
        place = {"path": str(source), "lines": [1, 2], "quote": source.read_text().strip()}
        place["quote_lines"] = [1, 2]
        assert (result["sources"], result["found"]) == ([place], True)
        [passage] = (await call("search", collection="notes", query="key"))["passages"]
        assert passage.items() >= place.items()
        await call("search", collection=str(source), query="key", fails=True)
        around = await call("surroundings", collection="notes", path=str(source), quote="key")
        assert [each["text"] for each in around["passages"]] == [passage["text"]]
        for tool, words in (("search", {"query": "key"}), ("ask", {"question": "Key?"})):
            refusal = await call(tool, collection="notes", only=["*.pdf"], fails=True, **words)
            assert refusal["message"] == "No file of notes fits *.pdf."
        forced = await call("ask", collection="notes", question="Zeppelins?", force=True)
        assert (forced["found"], bool(forced["artifact_id"])) == (False, True)
        with serving_process(cli):
            served = await call("ask", collection="notes", question="Where is the key?")
        assert (result["answered_by"], served["answered_by"]) == (None, "serve")
        assert served["answer"] == result["answer"]

    with_client(cli, scenario)


def test_a_served_folder_is_offered_for_as_long_as_it_is_served(with_examples, tmp_path):
    cli = with_examples
    write(tmp_path, {"docs/key.md": "The key hangs by the door.", "private/pay.md": "It is much."})
    cli("ask", "--source", tmp_path / "private", "--profile=quotes", "much")

    async def scenario(client, call):
        with serving_process(cli, "--source", tmp_path / "docs", "--profile=quotes"):
            assert [c["name"] for c in (await call("artifacts"))["collections"]] == ["docs"]
            result = await call("ask", collection="docs", question="Where is the key?")
            assert result["answer"] == "The key hangs by the door."
            assert (await call("search", collection="docs", query="key"))["found"]
        assert (await call("artifacts"))["collections"] == []

    with_client(cli, scenario)


REDACTING = """
from attrs import evolve
from inward_ask import Check, Verdict

def judge(request, evidence, reply):
    text = reply.text.replace("nine", "****")
    return Verdict("replaced", "An hour was hidden.", reply=evolve(reply, text=text, sources=[]))

@inward.hookimpl
def inward_checks():
    yield Check("redact", judge, may_replace=True)
"""


def test_a_replacing_check_applies_whoever_asks(with_examples, source, tmp_path):
    cli, question, hidden = with_examples, "When does the gate open?", "The gate opens at ****."
    cli.install("redact", REDACTING)
    docs = write(tmp_path / "docs", {"notes.txt": source.read_text()})
    cli("collections", "add", "notes", docs, "--profile=quotes")
    artifact_id = cli.create(source, "--profile=quotes").json["artifact_id"]
    cli("internalize", "attach", "--id", artifact_id, "--session=mcp")

    async def scenario(client, call):
        for about in ({"collection": "notes"}, {"artifact_id": artifact_id}):
            result = await call("ask", question=question, **about)
            assert (result["answer"], "nine" in str(result)) == (hidden, False)

    with_client(cli, scenario)
    assert cli("ask", "--collection=notes", question).stdout == f"{hidden}\n"
    chatted = cli("assistant", "chat", "--repo", docs, "--profile=quotes", input=f"{question}\n")
    assert chatted.stdout == f"{hidden}\n"
    with serving_process(cli, "--source", source, "--profile=quotes") as server:
        for name in (*server.names, source.name):
            assert text_of(chat(server, question, model=name, stream=True)) == hidden
            assert chat(server, question, model=name).verdicts[0]["outcome"] == "replaced"


@pytest.mark.parametrize("number", [None, signal.SIGINT])
def test_it_ends_with_its_input_or_on_ctrl_c(cli, number):
    with cli.start("mcp", stdin=subprocess.PIPE) as server:
        print(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=server.stdin, flush=True
        )
        assert json.loads(server.stdout.readline())["id"] == 1
        server.send_signal(number) if number else server.stdin.close()
        assert server.wait() == (130 if number else 0)
    assert not cli.home.exists()


AGENT = """
import anyio, mcp, sys
async def main():
    server = mcp.StdioServerParameters(command=sys.executable, args=["-m", "inward", "mcp"])
    async with mcp.Client(server) as client:
        print((await client.call_tool("status", {})).structured_content["text"])
anyio.run(main)
"""


def test_the_enclosing_run_is_found_although_a_client_passes_on_few_variables(cli, tmp_path):
    elsewhere = {"HOME": str(tmp_path / "user")}
    flags = "--who=alice", "--ctx-limit=100"
    status = cli("run", *flags, "--", sys.executable, "-c", AGENT, env=elsewhere).stdout
    assert ("who: alice\n" in status, "ctx: 0/100\n" in status, "run: none" in status) == (
        True,
        True,
        False,
    )


def test_a_host_in_python_is_found_too_and_no_run_is_said_plainly(cli, kernel):
    texts = []

    async def scenario(_client, call):
        texts.append((await call("status"))["text"])

    with Run(kernel, situation=Situation(who="bob")):
        with_client(cli, scenario)
    with_client(cli, scenario)
    assert texts[0].startswith("who: bob\n")
    assert texts[1].splitlines()[-1].startswith("run: none")
