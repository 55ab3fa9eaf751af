"""The real small model under a grammar, through the server and real clients."""

import json
import re

import pydantic
import pytest
from pydantic_ai import Agent, NativeOutput
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import inward
from inward_ask import Host, Request, gather
from inward_ask._choosing import Recipe
from support import SMALL_MODEL
from support.serving import serving_process

pytestmark = pytest.mark.slow

MODEL = f"--model={SMALL_MODEL}", "--profile=llamacpp"


class Gate(pydantic.BaseModel):
    is_locked: bool
    hour: int = pydantic.Field(ge=0, le=24)


def test_every_way_of_asking_gets_json_of_its_schema(cli, source, tmp_path):
    (schema := tmp_path / "gate.json").write_text(json.dumps(Gate.model_json_schema()))
    with serving_process(cli, "--source", source, *MODEL) as server:
        asked = {"model": server.names[0], "messages": [{"role": "user", "content": "When?"}]}
        parse = server.client.chat.completions.parse
        reply = parse(**asked, response_format=Gate, frequency_penalty=0.5)
        assert isinstance(reply.choices[0].message.parsed, Gate)

        provider = OpenAIProvider(
            base_url=str(server.client.base_url), api_key=server.client.api_key
        )
        agent = Agent(
            OpenAIChatModel(server.names[0], provider=provider), output_type=NativeOutput(Gate)
        )
        assert isinstance(agent.run_sync("When?").output, Gate)

        wrong = {
            "type": "json_schema",
            "json_schema": {"name": "x", "schema": {"type": "nonsense"}},
        }
        free = server.client.chat.completions.create(**asked, response_format=wrong, max_tokens=4)
        assert free.support == "doubtful"

        done = cli("ask", "--schema", schema, "--source", source, *MODEL, "When?")
        assert json.loads(done.stdout).keys() == {"is_locked", "hour"}


def test_even_a_poor_model_writes_a_query_of_real_columns(home, tmp_path, monkeypatch):
    from inward_ask._responders import table

    written, query_in = [], table.query_in
    monkeypatch.setattr(Recipe, "is_strong", True)
    monkeypatch.setattr(table, "query_in", lambda text: written.append(text) or query_in(text))
    (crates := tmp_path / "crates.csv").write_text("Crate,Weight\na,3\nb,4\nc,5\n")
    request = Request(
        "What is the total weight?", sources=crates, model=SMALL_MODEL, profile="llamacpp"
    )
    with Host(inward.Kernel.load(home=home)) as host:
        gather(host.answer(request))
    assert re.match(r"(```sql\n)?SELECT \(?(SELECT |DISTINCT )*(crate|weight|[A-Z]+\()", written[0])
