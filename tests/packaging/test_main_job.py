"""The main job, with the real small model, from wheels and from a git URL."""

import shlex

import pytest

from support import SMALL_MODEL

pytestmark = pytest.mark.slow


def ask(environment, source):
    flags = "--source", source, "--model", SMALL_MODEL, "--max-tokens=12", "--format=json"
    return environment.cli("ask", *flags, "When does the gate open?", cwd=source.parent)


def test_from_wheels(environment, wheels, torch_wheel, source):
    environment.uv_install(torch_wheel, *wheels.values())
    assert "pluggy" in environment.asked
    answer = ask(environment, source).json
    assert ("nine" in answer["answer"], answer["tokens_reused"] > 0) == (True, True)


def test_from_a_git_url_and_the_command_that_ask_suggests(environment, clone, source):
    environment.pip_install(f"git+{clone.as_uri()}")
    assert "pluggy" in environment.asked
    refusal = environment.cli("ask", "--source", source, "When?", "--format=json", code=1).error
    environment.install(*shlex.split(refusal["recovery"].partition("install: ")[2]))
    assert "nine" in ask(environment, source).json["answer"]


def test_the_local_extra_answers_with_no_torch_no_compiler_and_no_program(
    environment, clone, source, monkeypatch
):
    environment.pip_install("--only-binary=xllamacpp,tokenizers,numpy", f"{clone}[local]")
    assert not (environment.folder / "bin" / "torchrun").exists()
    monkeypatch.setenv("PATH", "")
    answer = ask(environment, source).json
    assert (answer["profile"], "nine" in answer["answer"]) == ("llamacpp", True)
    [passage] = environment.cli("search", "entrance hours", "--source", source).json
    assert passage["path"] == str(source)


def test_uv_takes_a_git_url_with_an_extra(environment, clone):
    environment.uv_install(f"inward[serve] @ git+{clone.as_uri()}")
    assert "serve" in [plugin["name"] for plugin in environment.cli("plugins", "--strict").json]
    environment.uv_install(
        environment.cli("plugins", "new", "pack", cwd=environment.folder).json["path"], "--no-deps"
    )
    assert environment.cli("plugins", "check", "pack").json["passed"]
