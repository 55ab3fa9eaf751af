"""The server that `ask` and `search` start in the background, as real processes."""

import json
import os
import signal
import stat

import psutil
import pytest

from support import wait_until
from support.folders import write
from support.terminal import in_terminal

GATE, NINE = "When does the gate open?", "The gate opens at nine."
SLOW = """
import os, pathlib, time
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace
from inward.internalize import Completion

def generate(messages, options):
    # It says a word, and in a server then waits until it is stopped.
    yield "One "
    is_resident = os.getsid(0) == os.getpid()
    while is_resident and not options.should_stop():
        time.sleep(0.01)
    yield "two."
    yield Completion(stop_reason="stop", tokens_reused=1, tokens_computed=1, tokens_generated=2)

def differing(messages, options):
    yield f"{os.getpid()} "
    yield from generate(messages, options)

@inward.hookimpl
def inward_internalizer_profiles():
    for name, function in {"slow": generate, "differing": differing}.items():
        mount = SimpleNamespace(size_bytes=1, generate=function)
        runtime = SimpleNamespace(window=None, mount=lambda _, mount=mount: nullcontext(mount))
        yield inward.Profile(
            name, version="1", adapter_format="text", determinism="deterministic",
            build=lambda request: request.adapter.touch(),
            load=lambda _, runtime=runtime: nullcontext(runtime),
        )
"""
REDACTING = """
from attrs import evolve
from inward_ask import Check, Verdict

def judge(request, evidence, reply):
    return Verdict("replaced", "Hidden.", reply=evolve(reply, text="It is SECRET."))

@inward.hookimpl
def inward_checks():
    yield Check("redact", judge, may_replace=True)
"""


LAZY = """
from inward_ask import Responder

@inward.hookimpl
def inward_responders():
    yield Responder("lazy", "lazy_impl:respond")
"""
EDITS_ITSELF = """
import pathlib

def respond(request, evidence):
    pathlib.Path(__file__).write_text("def respond(request, evidence): return 'NEWER'")
    return "OLD"
"""


@pytest.fixture(autouse=True)
def _always(with_examples, configure):
    configure('[ask]\nresident = "always"')


@pytest.fixture
def asked(cli, source):
    def ask(*flags, **options):
        flags = flags or ("--source", source, "--profile=quotes")
        return cli("ask", "--format=json", *flags, GATE, **options).json

    return ask


def residents(home):
    wanted = ["inward_serve._resident", str(home)]
    return [p for p in psutil.process_iter(["cmdline"]) if (p.info["cmdline"] or [])[-2:] == wanted]


@pytest.mark.parametrize(
    ("setting", "in_a_pipe", "in_a_terminal"),
    [("", 0, 1), ('resident = "always"', 1, 1), ('resident = "never"', 0, 0)],
)
def test_the_setting_says_when_one_is_started(
    cli, asked, configure, home, source, setting, in_a_pipe, in_a_terminal
):
    configure(f"[ask]\n{setting}")
    assert (asked()["answer"], len(residents(home))) == (NINE, in_a_pipe)
    assert "opens at nine" in in_terminal(cli, "search", "nine?", "--source", source).replace(
        "\x1b[1;33m", ""
    )
    assert len(residents(home)) == in_a_terminal
    assert asked()["answered_by"] == ("serve" if in_a_terminal else None)
    assert cli("serve", "--stop").json == {"stopped": bool(in_a_terminal)}
    wait_until(lambda: not residents(home))


def test_it_does_all_the_work_and_the_caller_imports_none_of_it(cli, tmp_path):
    write(tmp_path, {"docs/gate.md": NINE, "docs/key.md": "The key hangs by the door."})
    flags = "--source=docs", "--format=json", GATE
    for command in (("ask", "--profile=quotes"), ("search",)):
        here = cli(*command, *flags, cwd=tmp_path, env={"INWARD_DEBUG": "1"}).json
        there = cli(*command, *flags, cwd=tmp_path).json
        if command[0] == "ask":
            assert (here["answered_by"], there["answered_by"]) == (None, "serve")
            here, there = ([found["answer"], found["sources"]] for found in (here, there))
        assert here == there
        cli.command[1:1] = ["-X", "importtime"]
        imported = cli(*command, *flags, cwd=tmp_path).stderr
        del cli.command[1:3]
        assert ("inward_serve._doors" in imported, "inward_ask.collections" in imported) == (
            True,
            False,
        )


def test_standard_input_and_a_refusal_get_through(cli, asked, home):
    found = asked("--source", "-", "--profile=quotes", input=NINE)
    assert (found["answer"], found["answered_by"]) == (NINE, "serve")
    assert "nowhere" in cli("ask", "--source=nowhere", GATE, code=1).stderr
    assert "1 to 100" in cli("search", "--collection=c", "--limit=101", GATE, code=2).stderr


def test_the_run_describes_the_question_and_is_a_child_of_the_callers(cli, asked, source, home):
    asked()
    inner = *cli.command, "ask", "--format=json", "--profile=quotes", "--source", source, GATE
    answer = cli("run", "--", *inner, cwd=source.parent).json
    own, outer, first = cli("runs", "list").json
    assert (answer["answered_by"], answer["run_id"]) == ("serve", own["id"])
    assert (own["name"], own["parent"], first["parent"]) == ("ask", outer["id"], None)
    assert (own["addr"], own["state"]) == (source.parent.name, "succeeded")
    assert own["conditions"]["peak_prompt_tokens"] == 16


def test_only_its_owner_can_reach_it_and_it_publishes_nothing(cli, asked, home, source):
    asked("--source", source.parent / "notes.txt", "--profile=quotes")
    [resident], [link] = residents(home), home.glob("serve/doors/*.door")
    assert stat.S_IMODE(link.readlink().parent.stat().st_mode) == 0o700
    assert resident.net_connections("inet") == []
    assert not list(home.glob("serve/running/*"))


def test_two_first_questions_at_once_start_one(cli, source, home):
    flags = "--source", source, "--profile=quotes", "--format=json", GATE
    askers = [cli.start("ask", *flags) for _ in range(4)]
    assert {json.loads(asker.communicate()[0])["answered_by"] for asker in askers} == {"serve"}
    assert len(residents(home)) == 1


def test_it_exits_when_idle(asked, configure, home):
    configure('[ask]\nresident = "always"\n[serve]\nidle_seconds = 1')
    assert asked()["answered_by"] == "serve"
    wait_until(lambda: not residents(home))
    assert not list(home.glob("serve/doors/*"))


def test_it_is_replaced_when_a_plugin_its_code_or_the_config_changes(cli, asked, configure, home):
    def edit():
        code = cli.site / "redact.py"
        code.write_text(code.read_text().replace("SECRET", "kept back"))

    changes = {
        lambda: None: NINE,
        lambda: cli.install("redact", REDACTING): "It is SECRET.",
        edit: "It is kept back.",
        lambda: configure('[ask]\nresident = "always"\n[plugins]\ndisable = ["redact"]'): NINE,
    }
    seen = set()
    for change, text in changes.items():
        change()
        assert [(a["answer"], a["answered_by"]) for a in (asked(), asked())] == [
            (text, "serve")
        ] * 2
        wait_until(lambda: len(residents(home)) == 1)
        seen.add(residents(home)[0].pid)
    assert len(seen) == len(changes)


def test_a_module_that_is_edited_while_it_answers_counts_as_a_change(cli, asked):
    cli.install("lazy", LAZY)
    code = cli.site / "lazy_impl.py"
    code.write_text(EDITS_ITSELF)
    assert [asked()["answer"] for _ in range(2)] == ["OLD", "NEWER"]


def test_every_question_is_told_of_a_plugin_that_fails(cli, source):
    cli.install("faulty", "@inward.hookimpl\ndef inward_responders(): 1 / 0")
    for _ in range(2):
        told = cli("ask", "--source", source, "--profile=quotes", GATE).stderr
        assert "ZeroDivisionError" in told


def test_relative_paths_mean_there_what_they_mean_here(cli, asked, home, tmp_path):
    write(tmp_path, {"x.md": "The gate opens at two.", "far/x.md": NINE, "far/deep/a.md": "A."})
    (tmp_path / "link").symlink_to(tmp_path / "far" / "deep")
    flags, seen = ("--source=link/../x.md", "--profile=quotes"), set()
    places = os.pathsep.join(os.path.relpath(p, tmp_path) for p in cli.paths)
    for _ in range(2):
        answer = asked(*flags, cwd=tmp_path, env={"PYTHONPATH": places})
        assert (answer["answer"], answer["answered_by"]) == (NINE, "serve")
        seen |= {process.pid for process in residents(home)}
    assert len(seen) == 1


def test_if_it_cannot_start_the_question_is_answered_in_place(asked, tmp_path):
    (deep := tmp_path / ("d" * 120)).mkdir()  # too long for a socket's path
    found = asked(env={"TMPDIR": str(deep)})
    assert (found["answer"], found["answered_by"]) == (NINE, None)
    assert "did not start" in found["warnings"][0]


@pytest.mark.parametrize("profile", ["slow", "differing"])
def test_if_it_dies_the_question_is_answered_in_place(cli, asked, source, home, profile):
    cli.install("slow", SLOW)
    with cli.start("ask", "--source", source, f"--profile={profile}", GATE) as asker:
        begun = asker.stdout.read(4)
        [resident] = residents(home)
        resident.kill()
        text, notes = begun + asker.stdout.read(), asker.stderr.read()
    again = f"{resident.pid} One \n\n{asker.pid} One two.\n"
    assert (text, "begun again" in notes) == ("One two.\n" if profile == "slow" else again, True)
    assert [run["state"] for run in cli("runs", "list").json] == ["succeeded", "lost"]
    assert asked()["answered_by"] == "serve"


def test_ctrl_c_stops_the_answer_there(cli, source, home):
    cli.install("slow", SLOW)
    with cli.start("ask", "--source", source, "--profile=slow", GATE) as asker:
        asker.stdout.read(4)
        asker.send_signal(signal.SIGINT)
    assert asker.returncode == 130
    wait_until(lambda: cli("runs", "list").json[0]["exit_code"] == 130)
    assert not list(home.rglob("mount_*"))


def test_one_that_hangs_is_passed_over(asked, home):
    asked()
    [frozen] = residents(home)
    frozen.suspend()
    try:
        assert asked()["answer"] == NINE
    finally:
        frozen.resume()
    wait_until(lambda: frozen not in residents(home))


def test_an_unknown_kind_of_address_as_the_source_gets_the_same_refusal_as_in_place(cli, asked):
    asked()
    refusal = cli("ask", "--source=ftp://127.0.0.1/a.md", "--profile=quotes", GATE, code=1)
    assert "of these kinds: https" in refusal.stderr + refusal.stdout


def test_a_request_is_narrowed_there_as_it_would_be_here(cli, tmp_path):
    folder = write(tmp_path / "f", {"old.md": "The gate opens at six.", "new.md": NINE})
    os.utime(folder / "old.md", (0, 0))
    answer = cli(
        "ask", "--format=json", "--profile=quotes", "--since=7d", "--source", folder, GATE
    ).json
    assert (answer["answer"], answer["answered_by"], len(answer["sources"])) == (NINE, "serve", 1)
    [passage] = cli("search", "--path=old*", "--source", folder, GATE).json
    assert passage["quote"] == "The gate opens at six."
