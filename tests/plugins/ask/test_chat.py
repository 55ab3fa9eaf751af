"""`inward chat`, an answer's view, and `inward open`."""

import io
import json
import re
import signal

import psutil
import pytest
from fpdf import FPDF
from PIL import Image, ImageChops
from rich.console import Console

from inward_ask._cli.markdown import as_markdown
from inward_documents._pdf.picture import picture
from support import SMALL_MODEL, snapshot, wait_until
from support.folders import write
from support.terminal import Typist

GATE = "When does the gate open?"
ECHO = """
import contextlib, time, types
from inward.internalize import Completion
def generate(messages, options):
    while "talk" in messages[-1].content:
        yield "and on "
        time.sleep(0.01)
    yield f"turn {len(messages) // 2}"
    yield Completion(stop_reason="stop", tokens_reused=1, tokens_computed=1, tokens_generated=1)
mount = types.SimpleNamespace(size_bytes=0, generate=generate)
runtime = types.SimpleNamespace(window=None, mount=lambda _: contextlib.nullcontext(mount))
@inward.hookimpl
def inward_internalizer_profiles():
    yield inward.Profile(
        "echo", version="1", adapter_format="text", determinism="deterministic",
        build=lambda request: request.adapter.touch(),
        load=lambda _: contextlib.nullcontext(runtime),
    )
"""


@pytest.fixture
def garden(with_examples, tmp_path):
    texts = {
        "gate.md": "A lane.\n\n# Gate\n\nThe gate opens at nine.\n",
        "hive.md": "Honey is sweet.\n",
    }
    return write(tmp_path / "my garden", texts)


def test_in_a_pipe_it_takes_a_question_a_line(cli, garden):
    lines = f"\ufeff{GATE}\r\n\n/hlep\nthanks!\n/sources\nIs honey sweet?\nexit\nnever asked\n"
    done = cli("chat", "--source", garden, "--profile=quotes", input=lines)
    answer, thanked, *sources, last = done.stdout.splitlines()
    assert (answer, thanked, last) == (
        "The gate opens at nine.",
        "You're welcome.",
        "Honey is sweet.",
    )
    assert answer in "".join(sources)
    assert "There is no command /hlep." in done.stderr
    done = cli(
        "chat", "--source", garden, "--profile=quotes", "--format=json", input=f"{GATE}\n" * 2
    )
    assert [json.loads(line)["found"] for line in done.stdout.splitlines()] == [True, True]
    assert "no file or folder" in cli("chat", "--source", "nowhere", input="", code=1).stderr


def test_a_person_stops_one_answer_recalls_a_line_and_starts_anew(cli, source, home):
    cli.install("echo", ECHO)
    with Typist(cli, "chat", "--source", source, "--profile=echo") as chat:
        chat.prompt()
        assert "turn 0" in chat.say("first")
        chat.type("talk\r")
        chat.until("and on")
        chat.process.send_signal(signal.SIGINT)
        assert "Stopped." in chat.prompt()
        assert "turn 1" in chat.say("second")
        chat.say("/new")
        assert "turn 0" in chat.say("\x1b[A\x1b[A")  # the line before the last
        chat.type("\x04")
        assert chat.process.wait() == 0
    history = home / "chat" / "history"
    assert ("+second" in history.read_text(), history.stat().st_mode & 0o77) == (True, 0)


def test_the_model_loads_while_nobody_has_asked(cli, source):
    with Typist(
        cli, "chat", "--source", source, "--model", SMALL_MODEL, "--profile=llamacpp"
    ) as chat:
        chat.prompt()
        wait_until(
            lambda: list(cli.home.glob("generated/artifacts/internalizations/*/seal.json")), 200
        )
        before = psutil.Process(chat.process.pid).children()
        assert "nine" in chat.say(GATE)
        after = psutil.Process(chat.process.pid).children()
        assert set() < set(after) <= set(before), "the engine ran before the question"
        chat.type("\x04")
        assert chat.process.wait() == 0
        wait_until(lambda: not any(child.is_running() for child in after))


def test_a_source_is_a_link_and_opens_at_its_lines(cli, garden):
    assert cli("open", "--format=json", code=1).error["code"] == "E_NO_SOURCE"
    with Typist(cli, "chat", "--source", garden, "--profile=quotes") as chat:
        chat.prompt()
        assert f"{(garden / 'gate.md').as_uri()}#5" in chat.say(GATE)
        assert "A lane." in chat.say("/sources")
    (garden / "gate.md").write_text("New.\n" * 20 + "The gate\nopens at nine.\n")
    assert re.search(r"21 +The gate *\n22 +opens", cli("open").stdout)
    (garden / "gate.md").write_text("Shut for good.\n")
    assert "no longer has that quote" in cli("open", 1).stdout
    (garden / "gate.md").unlink()
    cli("internalize", "gc")
    assert not [p for p, content in snapshot(cli.home / "last").items() if content]


def test_a_pdfs_page_opens_as_a_picture_with_only_the_quote_marked(cli, garden):
    pdf = FPDF()
    pdf.set_font("helvetica")
    for texts in (["Nothing here."], ["The shed is locked.", "The orchard has forty pear trees."]):
        pdf.add_page()
        for number, text in enumerate(texts):
            pdf.text(20, 30 + 200 * number, text)
    pdf.output(garden / "report.pdf")
    cli("ask", "--source", garden, "--profile=quotes", "How many pear trees has the orchard?")
    with Image.open(cli("open", "--format=json").json["picture"]) as page:
        assert yellow_box(page)[3] > 0.7 * page.height
    with Image.open(io.BytesIO(picture(garden / "report.pdf", 2, "has forty pear-trees"))) as page:
        _, top, _, bottom = yellow_box(page)
        assert 0.7 < top / page.height < bottom / page.height < 0.8


def yellow_box(page):
    red, _, blue = page.split()
    return ImageChops.subtract(red, blue).getbbox()


def test_a_files_warning_is_told_once_and_when_it_bears_on_the_answer(cli, garden):
    old = "Die Brücke über den Fluß ist schön, und die Bäume sind grün. The bridge is old.\n"
    (garden / "bridge.txt").write_bytes(old.encode("cp1252") * 3)

    def is_warned(question, *flags):
        return (
            "bridge.txt:"
            in cli("ask", "--source", garden, "--profile=quotes", question, *flags).stderr
        )

    assert [is_warned(GATE), is_warned(GATE), is_warned(GATE, "--verbose")] == [True, False, True]
    assert [is_warned("Is the bridge old?"), is_warned("Xylophones?")] == [True, True]
    assert cli("ask", "--source", garden, "--profile=quotes", GATE, "--format=json").json[
        "warnings"
    ]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("**Run** `ls`", "Run ls"),
        ("`a` 2*3*4 and __init__", "a 2*3*4 and __init__"),
        ("`a` <file> C:\\_x &#27; [b](c)", "a <file> C:\\_x &#27; [b](c)"),
        ("`a`\n3. c\n7. d", "a\n3. c\n7. d"),
        ("- \x1b[2J", "• \\x1b[2J"),
        ("2**3 and 4**5, f(**a,**b)", "2**3 and 4**5, f(**a,**b)"),
        ("+ 5 degrees\n- 3 degrees", "+ 5 degrees\n- 3 degrees"),
        ("4. **Go**\n   - far\n5. Stop", "4. Go\n   • far\n5. Stop"),
        ("`a`\n\n    if b:\n        c", "a\n\n    if b:\n        c"),
    ],
)
def test_markdown_loses_no_character_that_may_mean_something(written, shown):
    assert as_markdown(written, Console(file=io.StringIO(), width=60)).plain == shown


def test_a_tables_long_cell_is_folded_and_not_cut():
    drawn = as_markdown(
        f"| a | b |\n| - | - |\n| {'x' * 90} | y |", Console(file=io.StringIO(), width=40)
    )
    assert drawn.plain.count("x") == 90
