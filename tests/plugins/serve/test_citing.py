"""What clients get that show only the message."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import inward_ask
import inward_serve
from inward_ask import Request
from inward_ask._responders.asides import courtesy, is_chore
from support import SMALL_MODEL, plugin
from support.folders import write
from support.serving import chat, serving, text_of

GATE = "When does the gate open?"


@pytest.fixture
def garden(tmp_path):
    return write(tmp_path / "garden", {"gate.md": "The gate opens at nine ![x](y).\n"})


def test_the_sources_end_the_message_and_are_stripped_from_the_history(make_kernel, quotes, garden):
    seen = []
    spy = plugin(
        "spy", responders=[inward_ask.Responder("spy", lambda asked, _: seen.append(asked))]
    )
    kernel = make_kernel(inward_ask, inward_serve, quotes, spy)
    with serving(kernel, garden, profile="quotes", cite=True) as server:
        answer, _, footer = (whole := text_of(chat(server, GATE))).partition("\n\n---\n")
        assert footer.endswith(r'''1. gate.md, line 1: "The gate opens at nine !\[x\](y)."''')
        assert text_of(chat(server, GATE, stream=True)) == whole
        chat(server, GATE, whole, GATE)
        assert seen[-1].messages[1].content == answer
        assert "---" not in text_of(chat(server, GATE, response_format={"type": "json_object"}))
        assert text_of(chat(server, GATE, whole, "thanks!")) == "You're welcome."


@pytest.mark.parametrize(
    ("said", "is_aside"),
    [
        ("Great, thank you so much!", True),
        ("Hi", True),
        ("ok", True),
        ("Thanks. When does it open?", False),
        ("Who gave thanks?", False),
        ("### Task:\nGenerate 1-3 broad tags\n<chat_history>", True),
        ("### Task: what does the report ask of us?", False),
        ("Give the job title of each speaker in the conversation", False),
        ("Please generate a concise, 5-word-or-less title for the conversation", True),
        ("What is the title of the report?", False),
        ("Give me the title of chapter 2", False),
    ],
)
def test_what_is_not_about_the_documents(said, is_aside):
    assert bool(courtesy(Request(said), None) or is_chore(Request(said))) == is_aside


def test_llm_works_with_what_the_server_prints_and_a_title_is_not_declined(cli, garden, tmp_path):
    flags = "--source", garden, "--model", SMALL_MODEL, "--profile=llamacpp", "--cite"
    with cli.start("serve", "--port=0", "--format=text", *flags) as server:
        try:
            pasted = []
            while not (line := server.stdout.readline()).startswith("llm chat"):
                assert line
                pasted = [line] if line.startswith("llm keys") else [*pasted, line]
            path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
            env = cli.env(PATH=path, LLM_USER_PATH=str(tmp_path / "llm"))
            title = "Write a title for this chat: xylophones"
            script = "".join(pasted) + "".join(
                f"llm -m garden -o max_tokens 12 '{said}' </dev/null; echo =====\n"
                for said in (GATE, title)
            )
            printed = subprocess.check_output(["bash", "-ec", script], env=env, text=True)
        finally:
            server.terminate()
    answer, titled, _ = printed.split("=====")
    assert "Sources:\n1. gate.md, line 1" in answer
    assert (bool(titled.strip()), "Nothing in" in titled, "---" in titled) == (True, False, False)
