import os
import shutil
from datetime import timedelta

import pytest

import inward
import inward_backlog as backlog
from inward.conditions import as_record, sense
from inward.runs import Run, get_run
from inward.status import Situation
from support import plugin, problems
from support.terminal import in_terminal

EMPTY = {store: {"waiting": 0} for store in backlog.STORES}


@pytest.fixture
def kernel(make_kernel):
    return make_kernel(backlog)


@pytest.fixture
def add(kernel, clock):
    def add(store, count=1, hours=0):
        at = clock() - timedelta(hours=hours)
        return [backlog.add(kernel, store, "text", at=at) for _ in range(count)]

    return add


@pytest.fixture
def spoil(home):
    def spoil(store):
        shutil.rmtree(path := home / "backlog" / store, ignore_errors=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        return path

    return spoil


def reading(kernel):
    return as_record(sense(kernel))["backlog"]


def recorded(kernel, tokens=50, during=lambda: None):
    with Run(kernel, situation=Situation(ctx_limit=100)) as run:
        run.observe(tokens)
        during()
    return get_run(kernel, run.id).conditions


def test_each_store_stands_alone(kernel, add, spoil, home):
    assert (reading(kernel), home.exists()) == (EMPTY, False)
    add("outbox", 2)
    [old] = add("outbox", hours=24)
    spoil("proposals")
    outbox = {"waiting": 3, "oldest": "2026-07-31T12:00:07Z"}
    assert reading(kernel) == EMPTY | {"outbox": outbox, "proposals": None}
    assert backlog.close(kernel, old.id) == "outbox"
    assert reading(kernel)["outbox"] == {"waiting": 2, "oldest": "2026-08-01T12:00:07Z"}
    for unknown in (old.id, "../config"):
        with pytest.raises(inward.InwardError, match="No item"):
            backlog.close(kernel, unknown)


@pytest.mark.slow
def test_a_folder_and_another_plugin_add_to_a_store(make_kernel, configure, tmp_path, clock, hang):
    (drafts := tmp_path / "drafts").mkdir()
    for name in ("a.eml", ".DS_Store"):
        (drafts / name).touch()
        os.utime(drafts / name, (0, 0))
    configure(
        f"[plugins]\ndeadline_seconds = 3\n[backlog]\noutbox = '{drafts}'\nfrontdoor = 'not yet'"
    )
    sources = [
        backlog.BacklogSource("chat", lambda _: [backlog.Item("1", "?", clock())], store="outbox"),
        backlog.BacklogSource("stuck", hang, store="questions"),
    ]
    kernel = make_kernel(backlog, plugin("p", backlog_sources=sources))
    outbox = {"waiting": 2, "oldest": "1970-01-01T00:00:00Z"}
    assert reading(kernel) == EMPTY | {"outbox": outbox, "questions": None}
    assert list(problems(kernel)) == ["p"]


def test_the_delta_leaves_out_what_was_unreadable_at_either_end(kernel, add, spoil):
    add("outbox", 2)
    [question], _, proposals = add("questions"), add("frontdoor", 4), spoil("proposals")

    def during():
        proposals.unlink()
        add("outbox", 9), add("proposals", 2), spoil("candidates")
        backlog.close(kernel, question.id)

    conditions = recorded(kernel, during=during)
    assert conditions["backlog_delta"] == {"outbox": 9, "questions": -1, "frontdoor": 0}
    peaks = ["peak_prompt_tokens", "peak_context_pressure"]
    assert list(conditions) == ["backlog", "backlog_delta", *peaks, "anticipated_guilt"]


@pytest.mark.parametrize(
    ("items", "tokens", "guilt"),
    [
        ([("outbox", 1, 168)], 50, 0.75),
        ([("questions", 2, 0), ("frontdoor", 1, 168)], 50, 0.875),
        ([("outbox", 1, -5)], 20, 0.2),
        ([("outbox", 1, 1)], 500, 1.0),
        ([("proposals", 3, 999)], 0, 0.0),
        ([("outbox", 1, 168)], 0, None),
    ],
)
def test_anticipated_guilt(kernel, add, items, tokens, guilt):
    for item in items:
        add(*item)
    assert recorded(kernel, tokens).get("anticipated_guilt") == pytest.approx(guilt)


def test_guilt_takes_the_start_s_items_at_their_age_at_the_end(kernel, add, clock):
    assert recorded(kernel, during=lambda: add("outbox"))["anticipated_guilt"] == 0
    assert recorded(kernel, during=lambda: clock.advance(168 * 3600))["anticipated_guilt"] == 0.75


def test_guilt_is_absent_when_a_store_or_an_age_is_unknown(kernel, add, spoil, home):
    blocked = spoil("frontdoor")
    assert "anticipated_guilt" not in recorded(kernel)
    blocked.unlink()
    add("outbox", 2)
    next(home.glob("backlog/outbox/*")).write_text("{")
    conditions = recorded(kernel)
    assert conditions["backlog"]["outbox"] == {"waiting": 2}
    assert "anticipated_guilt" not in conditions


@pytest.mark.slow
def test_the_commands(cli):
    times = ["2026-08-01t10:00z", "2026-08-01 12:00", "2026/08/01 10:00 utc", "20260801T1100+0100"]
    for time in times:
        item = cli("backlog", "add", "Outbox", "[b]hi", "--at", time, env={"TZ": "EET-2"}).json
        assert item["at"] == "2026-08-01T10:00:00Z"
    assert "year first" in cli("backlog", "add", "outbox", "x", "--at", "01/02/2026", code=2).stderr
    assert cli("backlog", "close", item["id"]).json["closed"]
    assert len(cli("backlog", "list").json) == 3
    assert "[b]hi" in in_terminal(cli, "backlog", "list")
    assert "waiting 3" in in_terminal(cli, "sense")
