"""The real small model behind a server of its own."""

from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from support import SMALL_MODEL
from support.serving import chat, serving_process, text_of

pytestmark = pytest.mark.slow


def test_sixteen_clients_a_conversation_and_an_ask_that_needs_no_torch(cli, tmp_path):
    sources = [tmp_path / f"room-{number}.txt" for number in range(16)]
    for number, source in enumerate(sources):
        source.write_text(f"The code of the safe is {411 + 37 * number}.")
    question, flags = (
        "What is the code of the safe?",
        ["--model", SMALL_MODEL, "--param=dtype=float32"],
    )
    with serving_process(cli, "--source", *sources, *flags, "--max-adapter-bytes=10MB") as server:

        def answer(name):
            return text_of(chat(server, question, model=name, max_tokens=12, stream=True))

        alone = list(map(answer, server.names))
        with ThreadPoolExecutor(16) as pool:
            assert list(pool.map(answer, server.names)) == alone
        assert len(set(alone)) > 12

        system = {"role": "system", "content": "Be brief."}
        first = chat(server, system, {"role": "user", "content": question}, max_tokens=12)
        turns = [{"role": "user", "content": question}, first.choices[0].message.model_dump()]
        second = chat(server, system, *turns, {"role": "user", "content": "Sure?"}, max_tokens=2)
        assert second.usage.prompt_tokens_details.cached_tokens >= first.usage.total_tokens - 1

        stopped = chat(server, question, stop=" is")
        assert " is" not in text_of(stopped)
        assert stopped.usage.completion_tokens < 12
        with pytest.raises(openai.BadRequestError) as refusal:
            chat(server, "why " * 9000, stream=True)
        assert refusal.value.code == "context_length_exceeded"

        command = (
            "ask",
            "--source",
            sources[0],
            *flags,
            "--max-tokens=12",
            "--format=json",
            question,
        )
        done = cli(*command, env={"PYTHONPROFILEIMPORTTIME": "1"})
        assert (done.json["answered_by"], done.json["answer"] in alone) == ("serve", True)
        assert " torch\n" not in done.stderr
