"""Readers in a child process."""

import os
import sys
import threading

import psutil
import pytest

from inward import DocumentReader
from inward.documents import Document, DocumentError, DocumentText, Section, _isolation
from support import plugin, wait_until

READER = """
import os, signal, time
from inward.documents import DocumentError

def read(path):
    with path.with_suffix(".calls").open("a") as calls:
        print(os.getpid(), file=calls)
    print("noise", flush=True)
    return eval(path.read_text())

def refuse():
    raise DocumentError("It is locked.", recovery="Unlock it.", code="E_LOCKED")
"""


@pytest.fixture
def read(make_kernel, tmp_path, monkeypatch):
    (tmp_path / "odd_reader.py").write_text(READER)
    monkeypatch.syspath_prepend(tmp_path)
    reader = DocumentReader("odd", "odd_reader:read", suffixes=".odd", isolated=True)
    kernel = make_kernel(plugin("p", document_readers=[reader]))

    def read(name, expression=None, **options):
        if expression:
            (tmp_path / f"{name}.odd").write_text(expression)
        return Document(kernel, tmp_path / f"{name}.odd", **options).text

    read.calls = lambda name: [int(n) for n in (tmp_path / f"{name}.calls").read_text().split()]
    return read


def test_one_child_reads_file_after_file_and_then_goes(read, monkeypatch):
    read("a", "'one'")
    with pytest.raises(DocumentError, match="It is locked") as refusal:
        read("b", "refuse()")
    with pytest.raises(DocumentError, match="odd reader cannot read .*c.odd: ZeroDivisionError"):
        read("c", "1 / 0")
    monkeypatch.setattr(_isolation, "IDLE_SECONDS", 0.01)
    assert (read("d", "'two'"), refusal.value.code) == ("two", "E_LOCKED")
    [child] = {pid for name in "abcd" for pid in read.calls(name)}
    assert child != os.getpid()
    wait_until(lambda: not psutil.pid_exists(child))


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("os.abort()", "crashed"),
        ("time.sleep(60)", "made no progress for 1 s"),
        pytest.param(
            "bytearray(2 << 30)",
            "ran out of memory, of which it may take 1.5 GiB",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the limit"),
        ),
    ],
)
def test_a_file_that_ends_its_reader_is_named_and_not_tried_until_it_changes(
    read, tmp_path, monkeypatch, expression, cause
):
    read("warm", "'up'")
    with monkeypatch.context() as patch:
        patch.setattr(_isolation, "SILENT_SECONDS", 1 if "sleep" in expression else 60)
        with pytest.raises(DocumentError, match=f"On .*bad.odd, the odd reader {cause}"):
            read("bad", expression)
    calls = read.calls("bad")
    with pytest.raises(DocumentError, match=cause):
        read("bad")
    assert read.calls("bad") == calls
    assert not any(map(psutil.pid_exists, calls))
    assert read("bad", "'mended'") == "mended"


def test_a_child_that_is_told_to_stop_says_nothing_about_the_file(read):
    for _ in range(2):
        with pytest.raises(DocumentError, match="was stopped") as refusal:
            read("a", "os.kill(os.getpid(), signal.SIGTERM)" if not _ else None)
    assert (isinstance(refusal.value.__cause__, OSError), len(read.calls("a"))) == (True, 2)


def test_a_slow_file_holds_up_no_other(read, tmp_path):
    gate = tmp_path / "gate"
    waiting = (
        f"[time.sleep(0.01) for _ in iter(lambda: os.path.exists({str(gate)!r}), True)] and 'slow'"
    )
    (slow := threading.Thread(target=read, args=("slow", waiting))).start()
    wait_until((tmp_path / "slow.calls").exists)
    assert (read("quick", "'quick'"), slow.is_alive()) == ("quick", True)
    gate.touch()
    slow.join()


def test_only_a_reader_that_a_child_can_import_may_be_isolated():
    with pytest.raises(TypeError, match="module:attribute"):
        DocumentReader("odd", str, suffixes=".odd", isolated=True)


def test_sections_keep_their_places_in_the_cache_and_when_line_ends_change(make_kernel, source):
    found = DocumentText(
        "a\r\nb\r\nc", title="T", sections=[Section(6, inside=["x"], page=2), Section(0)]
    )
    kernel = make_kernel(
        plugin("p", document_readers=[DocumentReader("odd", lambda _: found, suffixes=".txt")])
    )
    for _ in range(2):
        document = Document(kernel, source)
        assert (document.title, document.sections) == (
            "T",
            (Section(0), Section(4, inside=("x",), page=2)),
        )
