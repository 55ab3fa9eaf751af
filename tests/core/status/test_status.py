import os
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import inward
from inward import StatusField
from inward._support.folders import measure_folder
from inward.status import BackgroundWork, Child, Situation, render
from support import plugin, problems


def test_every_line_has_its_fixed_form(kernel, tmp_path, clock):
    (tmp_path / "a.txt").write_bytes(bytes(48213))
    situation = Situation(
        who="alice",
        addr="work",
        prompt_tokens=1200,
        ctx_limit=8000,
        trust="trusted",
        write_domain="work",
        locks=("work/a.txt", "work/b.txt"),
        worktree=tmp_path,
        signals_pending=2,
        children=(Child("work/helper"), Child("work/review", resident=True)),
        now=clock(),
        neighbours=3,
        backlog=(
            BackgroundWork("bg-1", "pytest -x", kind="command"),
            BackgroundWork("bg-2", "sum"),
        ),
    )
    assert render(kernel, situation).text.splitlines() == [
        "who: alice",
        "addr: work",
        "mode: work (write full, admit standing, landing ordinary)",
        "ctx: 1200/8000",
        "trust: trusted",
        "write_domain: work (locks: work/a.txt, work/b.txt)",
        f"worktree: {tmp_path} (48213 bytes)",
        "signals_pending: 2",
        "children: work/helper (ephemeral); work/review (resident)",
        "now: 2026-08-01T12:00:07Z",
        "provider_mode: normal",
        "neighbours: 3",
        "backlog: bg-1 pytest -x (command); bg-2 sum (run)",
    ]


def test_what_is_unknown_says_so(kernel, tmp_path):
    lines = render(kernel, Situation(worktree=tmp_path / "gone")).lines
    assert lines["ctx"] == "0/unknown"
    assert lines["now"] == "not stamped"
    assert lines["write_domain"] == "gone (locks: none)"
    assert lines["worktree"].endswith("(size unreadable: No such file or directory)")
    assert (lines["children"], lines["backlog"]) == ("none", "none")


@given(st.text(st.one_of(st.characters(), st.sampled_from("\n\r\x1b\x85\u2028\x0c"))))
def test_no_value_adds_a_line_or_an_escape(text):
    situation = Situation(who=text, trust=text, locks=(text,), worktree=Path("/no/such/folder"))
    status = render(inward.Kernel(), situation).text
    assert len(status.splitlines()) == 13
    assert "\x1b" not in status


@pytest.mark.parametrize("addr", ["", "a//b", "a/../b", "./a", "/a", "a/"])
def test_an_address_has_only_real_segments(addr):
    with pytest.raises(inward.UsageError):
        Situation(addr=addr)


def test_plugins_append_lines_and_replace_none(make_kernel, tmp_path):
    fields = [
        StatusField("who", lambda _: "mallory", order=-1),
        StatusField("branch", lambda situation: f"{situation.who}\nmain", order=-1),
        StatusField("broken", lambda _: 1 / 0),
        StatusField("odd", lambda _: [1]),
    ]
    kernel = make_kernel(plugin("p", status_fields=fields))
    lines = render(kernel, Situation(who="alice", worktree=tmp_path)).text.splitlines()
    assert lines[0] == "who: alice"
    assert lines[13:] == [
        r"branch: alice\nmain",
        "broken: unreadable: ZeroDivisionError: division by zero",
        "odd: unreadable: TypeError: gave a list, not a line of text",
    ]
    assert "field who: a fixed line cannot be replaced" in problems(kernel)["p"]


def test_the_size_leaves_out_links_pipes_and_inwards_own_folders(kernel, tmp_path, home):
    for folder, size in [(tmp_path / "a" / "b", 7), (tmp_path / "a" / ".inward", 50), (home, 900)]:
        folder.mkdir(parents=True)
        (folder / "file").write_bytes(bytes(size))
    (tmp_path / "to-folder").symlink_to(tmp_path / "a")
    (tmp_path / "to-file").symlink_to(tmp_path / "a" / "b" / "file")
    os.mkfifo(tmp_path / "pipe")
    assert render(kernel, Situation(worktree=tmp_path)).lines["worktree"].endswith("(7 bytes)")


def test_a_walk_that_runs_out_of_time_gives_a_lower_bound(kernel, source):
    status = render(kernel, Situation(worktree=source.parent), worktree_seconds=0)
    assert status.lines["worktree"].endswith("(at least 0 bytes)")


def test_a_file_that_vanishes_is_skipped(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / name).write_bytes(b"12345")
    with os.scandir(tmp_path) as found:
        entries = list(found)
    (tmp_path / "a").unlink()
    monkeypatch.setattr(os, "scandir", lambda _: nullcontext(entries))
    assert measure_folder(tmp_path) == (5, True)
