import os
import signal
import time

import openai
import pytest

from inward import InwardError, internalize
from inward.runs import list_runs
from inward_ask import ask, collections
from support import flip_byte, wait_until
from support.folders import write
from support.serving import chat, serving, serving_process, text_of

pytestmark = pytest.mark.slow

GATE = "When does the gate open?"
WEEK = 7 * 86_400


def is_served(server, name):
    is_listed = name in [model.id for model in server.client.models.list()]
    try:
        chat(server, GATE, model=name)
    except openai.NotFoundError:
        assert not is_listed
    return is_listed


def test_an_operators_lease_holds_until_it_expires_or_is_detached(kernel, source, clock):
    name = internalize.create(kernel, source, model="m", profile="quotes").artifact_id
    internalize.attach(kernel, name, session="another")
    with serving(kernel) as server:
        assert not is_served(server, name)
        for end in (
            lambda: clock.advance(60),
            lambda: internalize.detach(kernel, name, session="serve"),
        ):
            internalize.attach(kernel, name, session="serve", lease_seconds=60)
            assert is_served(server, name)
            end()
            assert not is_served(server, name)


def test_its_own_lease_lasts_for_weeks_and_is_given_back(kernel, source, clock):
    with serving(kernel, source, profile="quotes") as server:
        [name] = server.names
        clock.advance(1000)
        wait_until(lambda: [e.session_id for e in internalize.history(kernel)].count("serve") == 2)
        clock.advance(WEEK)
        assert is_served(server, name)
        with server._offers._files[
            0
        ].renewing:  # as after a sleep, when gc may be the first to wake
            clock.advance(WEEK)
            assert internalize.gc(kernel).removed
        assert is_served(server, name)
    assert internalize.list_artifacts(kernel)[0].sessions == ()


def test_a_detached_lease_is_never_revived_and_a_replaced_one_is_left(kernel, source, clock):
    with serving(kernel, source, profile="quotes") as server:
        [name] = server.names
        internalize.detach(kernel, name, session="serve")
        assert not is_served(server, name)
        clock.advance(WEEK)
        assert not is_served(server, name)
        internalize.attach(kernel, name, session="serve", lease_seconds=WEEK)
    assert internalize.list_artifacts(kernel)[0].sessions == ("serve",)


def test_a_rebuilt_adapter_is_never_served_in_its_old_form(kernel, source, home, monkeypatch):
    with serving(kernel, source, profile="quotes") as server:
        assert text_of(chat(server, GATE)) == "The gate opens at nine."
        flip_byte(next(home.rglob("adapter.bin")))
        with pytest.raises(openai.UnprocessableEntityError, match="is damaged"):
            chat(server, GATE)
        rebuilt = '[["The gate is new.", ["gate"]]]'
        monkeypatch.setattr("inward_quotes.profile.build", lambda r: r.adapter.write_text(rebuilt))
        assert internalize.create(kernel, source, model="none", profile="quotes").rebuild_reason
        assert text_of(chat(server, GATE)) == "The gate is new."


def test_adapters_stay_under_the_cap_and_an_idle_model_is_unloaded(kernel, tmp_path, probe, clock):
    for number in range(4):
        (tmp_path / f"{number}.txt").write_text("x" * 100)
    with serving(
        kernel, *tmp_path.glob("*.txt"), profile="endless", max_adapter_bytes=250
    ) as server:
        for name in server.names * 2:
            chat(server, "brief", model=name)
            assert (probe.loaded, probe.mounted) == (1, 2)
        clock.advance(601)
        wait_until(lambda: (probe.loaded, probe.mounted) == (0, 0))
        chat(server, "brief")
        assert probe.loaded == 1
    assert probe.loaded == 0


def test_ask_uses_the_server_by_itself_and_works_the_same_without(kernel, source, probe):
    def asked(**options):
        answer = ask(kernel, GATE, source=source, profile="quotes", **options)
        return answer.answered_by, (answer.answer, answer.tokens_reused, answer.artifact_id)

    with serving(kernel, max_queue=0) as server:
        answered_by, served = asked()
        assert (answered_by, server.client.models.list().data) == ("serve", [])
        server._answering.requests += 1  # it is full
        assert asked() == (None, served)
        server._answering.requests -= 1
        with pytest.raises(InwardError, match="out of memory"):
            ask(kernel, "fail", source=source, profile="endless")
    assert asked() == (None, served)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_the_command_ends_cleanly_and_a_killed_one_misleads_nobody(
    with_examples, kernel, source, number
):
    cli = with_examples
    with serving_process(cli, "--source", source, "--profile=quotes") as process:
        assert text_of(chat(process, GATE)) == "The gate opens at nine."
        assert cli("serve", "--print-token").stdout == f"{process.client.api_key}\n"
        os.kill(process.pid, number)
        assert process.communicate()[1] == ""
    is_killed = number == signal.SIGKILL
    assert list_runs(kernel)[0].state == ("lost" if is_killed else "succeeded")
    assert bool(list(cli.home.rglob("mount_*"))) == is_killed
    assert "through" not in cli("ask", "--source", source, "--profile=quotes", GATE).stderr


def test_a_folder_is_served_under_a_name_that_outlasts_edits_and_restarts(kernel, tmp_path, home):
    (docs := tmp_path / "docs").mkdir()
    (docs / "key.md").write_text("The key hangs by the door.")
    for hour in ("nine", "ten"):
        with serving(kernel, docs, profile="quotes") as server:
            (docs / "gate.md").write_text(f"The gate opens at {hour}.")
            assert [model.id for model in server.client.models.list()] == ["docs"]
            answer = chat(server, GATE)
            assert text_of(answer) == f"The gate opens at {hour}."
            place = {"path": str(docs / "gate.md"), "lines": [1, 1], "quote": text_of(answer)}
            assert (answer.sources, answer.found) == ([place | {"quote_lines": [1, 1]}], True)
            assert (
                list(chat(server, GATE, "At some hour.", "Why?", stream=True))[-1].sources
                == answer.sources
            )
            assert text_of(chat(server, "Zeppelin?")).startswith("Nothing in docs matches")
            forced = chat(server, "Zeppelin?", extra_body={"force": True})
            assert (forced.found, forced.usage.completion_tokens > 0) == (False, True)
            assert not list(home.rglob("mount_*"))


def test_a_file_name_follows_edits_and_an_operators_lease_and_privacy_stand(
    kernel, source, tmp_path
):
    (private := tmp_path / "private").mkdir()
    (private / "pay.md").write_text("The gate costs much.")
    ask(kernel, GATE, source=private, profile="quotes")
    name = internalize.create(kernel, source, model="none", profile="quotes").artifact_id
    internalize.attach(kernel, name, session="serve", lease_seconds=WEEK)
    with serving(kernel, source, profile="quotes") as server:
        source.write_text("The gate opens at ten.")
        assert text_of(chat(server, GATE, model=source.name)) == "The gate opens at ten."
        assert not is_served(server, "private")
    assert [a.artifact_id for a in internalize.list_artifacts(kernel, session="serve")] == [name]


@pytest.fixture
def hashed(monkeypatch):
    """The adapters that were hashed."""
    from inward.internalize import _verify

    seen, original = [], _verify.blake3_adapter
    monkeypatch.setattr(_verify, "blake3_adapter", lambda path: seen.append(path) or original(path))
    return seen


def test_an_edited_file_stays_on_offer_by_its_name(kernel, tmp_path, clock, hashed):
    (source := tmp_path / "int_notes.md").write_text("The gate opens at nine.")
    with serving(kernel, source, profile="quotes") as server:
        assert text_of(chat(server, GATE, model=source.name)) == "The gate opens at nine."
        source.write_text("The gate opens at ten.")
        for seconds in (1000, 1000, WEEK):
            clock.advance(seconds)
            internalize.gc(kernel)
            assert [model.id for model in server.client.models.list()] == [source.name]
            assert text_of(chat(server, GATE, model=source.name)) == "The gate opens at ten."
        hashed.clear()
        for _ in range(3):
            server._offers.renew_leases()
        assert hashed == []


def test_a_warm_request_hashes_no_adapter(kernel, source, hashed):
    collections.add(kernel, "notes", source, profile="quotes")
    with serving(kernel) as server:
        chat(server, GATE, model="notes")
        time.sleep(0.05)  # a file that is younger than the clock's tick is always read
        chat(server, GATE, model="notes")
        assert hashed
        hashed.clear()
        chat(server, GATE, model="notes")
    assert hashed == []


def test_what_one_caller_chooses_changes_nothing_for_a_server(kernel, source, tmp_path, probe):
    (docs := tmp_path / "docs").mkdir()
    source.rename(docs / source.name)
    with serving(kernel, docs, profile="quotes") as server:
        before = collections.find(kernel, "docs")
        ask(kernel, GATE, source=docs, profile="endless", model="other")
        assert collections.find(kernel, "docs") == before
        collections.build(kernel, before, profile="endless", model="other")
        assert text_of(chat(server, GATE)) == "The gate opens at nine."


def test_files_of_one_name_keep_their_own_names_and_answers(kernel, tmp_path):
    write(tmp_path, {f"{room}/README.md": f"The gate is in room {room}." for room in "ab"})
    with serving(kernel, *sorted(tmp_path.glob("*/README.md")), profile="quotes") as server:
        (tmp_path / "b" / "README.md").write_text("The gate is gone.")
        listed = {model.id: model.name for model in server.client.models.list()}
        assert listed == {server.names[0]: "a/README.md", "b/README.md": "b/README.md"}
        assert text_of(chat(server, GATE, model="b/README.md")) == "The gate is gone."
        assert text_of(chat(server, GATE, model="a/README.md")) == "The gate is in room a."
        with pytest.raises(openai.NotFoundError, match=r"one of a/README\.md, b/README\.md"):
            chat(server, GATE, model="README.md")


def test_an_artifact_that_is_served_by_its_id_has_sources(kernel, source):
    with serving(kernel, source, profile="quotes") as server:
        assert [cited["path"] for cited in chat(server, GATE).sources] == [str(source)]
