"""What a person sees of collections, parts, ids and chats."""

import re
import sys

import pytest

from support.terminal import in_terminal


@pytest.fixture
def garden(with_examples, tmp_path):
    (folder := tmp_path / "garden").mkdir()
    (folder / "gate.md").write_text("The gate opens at nine, " + "unquestionably " * 12 + "so.\n")
    with_examples("collections", "add", "garden", folder, "--profile=quotes")
    return folder


def test_a_part_is_listed_by_its_file_and_the_overview_has_its_collection(cli, garden):
    shown = in_terminal(cli, "ask", "--collection=garden", "When does the gate open?", columns=50)
    assert re.search(r"unquestionably ?\r\nunquestionably", shown)
    assert cli("internalize", "list").json[0]["source_title"] == "gate.md, line 1"
    assert "gate.md" in in_terminal(cli, "internalize", "list")
    assert cli().json["health"]["collections"]["detail"] == "garden"


def test_the_start_of_any_id_will_do(cli, source):
    artifact = cli.create(source).json["artifact_id"]
    item = cli("backlog", "add", "outbox", "post it").json["id"]
    assert cli("internalize", "inspect", "--id", artifact[:9]).json["artifact_id"] == artifact
    assert cli("backlog", "close", item[5:9]).json["id"] == item
    assert cli("internalize", "inspect", "--id=int_z", code=1).error["code"] == "E_UNKNOWN_ARTIFACT"


def test_a_chat_keeps_its_commands_from_the_model_and_resumes_with_the_question(cli, garden):
    lines = "/help\nWhen does the gate open?\n/hlep\n"
    first = cli("assistant", "chat", "--repo", garden, "--profile=quotes", input=lines)
    [session] = cli("assistant", "list").json
    assert [exchange["message"] for exchange in session["history"]] == ["When does the gate open?"]
    assert "There is no command /hlep." in first.stderr
    again = cli("assistant", "chat", "--session", session["session_id"][:8], input="")
    assert ("> When does the gate open?" in again.stderr, again.stdout) == (True, first.stdout)


def test_a_profile_whose_engine_is_missing_is_not_askable(cli, configure):
    configure('[llamacpp]\nengine = "llama-server"')
    profiles = {p["name"]: p["askable"] for p in cli(env={"PATH": "/nowhere"}).json["profiles"]}
    assert profiles["llamacpp"] is False


def test_a_reading_in_kb_is_drawn_in_kb(cli):
    [line] = (x for x in cli("sense", "--format=text").stdout.splitlines() if "available_kb" in x)
    assert " kB (" in line


DOUBTER = """
from inward_ask import Check, Verdict
@inward.hookimpl
def inward_checks():
    yield Check("doubter", lambda *_: Verdict("doubted", "Not nine.", words=("nine",)))
"""


@pytest.mark.slow
def test_a_doubtful_answer_comes_after_its_passage_with_its_words_marked(cli, garden):
    cli.install("doubter", DOUBTER)
    shown = in_terminal(cli, "ask", "--collection=garden", "When does the gate open?")
    marks = "gate.md, line 1", "\x1b[1;4;31mnine", "Doubtful. Not nine."
    places = [shown.index(mark) for mark in marks]
    assert places == sorted(places)


BUSY = """
@inward.hookimpl
def inward_sensors():
    yield inward.Sensor("hot", lambda _: 99, unit="%", order=-1)
    yield inward.Sensor("many", lambda _: {"long label " * 9 + str(n): n for n in range(40)})
"""


def test_top_fits_a_small_terminal_draws_99_percent_high_and_ends_on_q(cli):
    cli.install("busy", BUSY)
    lines = in_terminal(cli, "top", columns=80, rows=24, typed="q", env={"NO_COLOR": "1"})
    frame = re.sub(
        r"\x1b\[[0-9;?]*[a-zA-Z]", "", lines[lines.rindex("╭─", 0, lines.rindex("Live runs")) :]
    )
    assert (len(frame.split()) > 40, frame.strip().count("\n") < 24) == (True, True)
    assert re.search(r"hot +99% +█", frame)
    assert frame.strip().endswith("╯")


def test_a_difference_of_two_runs_has_units(cli):
    ids = []
    for _ in range(2):
        cli("run", "--", sys.executable, "-c", "b'x' * (200 << 20)")
        ids.append(cli("runs", "list").json[0]["id"])
    shown = cli("runs", "diff", *ids, "--format=text", env={"COLUMNS": "120"}).stdout
    assert re.search(r"memory\S* +[\d.]+ [kMG]B +[\d.]+ [kMG]B", shown)
