"""Every test here runs on the embedded engine and on Temporal."""

import errno
import json
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

import inward
from inward.conditions import as_record, sense
from inward.runs import current_situation, get_run
from inward_assistant import Assistant, Catalog, run_id_of
from inward_assistant._embedded import EmbeddedEngine
from support import snapshot, wait_until
from support.serving import serving
from support.stores import free_port

CONTINUE = "assistant_continue"


def messages(session):
    return [exchange.message for exchange in session.history]


def test_a_client_that_knows_only_the_descriptor_drives_a_session(
    kernel, assistant, edited, worker, repo, tmp_path
):
    assistant.engine.deploy(edited("quotes"))
    before = snapshot(repo)
    with serving(kernel) as server:

        def call(path, body=None, token=server.token, parse=json.loads):
            url, data = (
                f"{server.url.removesuffix('/v1')}/assistant{path}",
                body and json.dumps(body).encode(),
            )
            with urlopen(Request(url, data, {"Authorization": f"Bearer {token}"})) as response:
                return parse(response.read())

        described = call("")
        names = described["session"]
        assert call("/document", parse=len) == described["document_bytes"]
        inputs = {
            names["objective_input"]: "When is honey harvested?",
            names["repo_path_input"]: str(repo),
        }
        session = f"/sessions/{call('/sessions', inputs)['session_id']}"
        query, signal = (
            f"{session}/queries/{names['status_query']}",
            f"{session}/signals/{names['continue_signal']}",
        )
        wait_until(lambda: call(query) == {"phase": "awaiting_operator", "round": 1})
        assert call(session)["history"][0]["sources"] == ["bees.md, line 1"]
        call(signal, {names["message_field"]: ""})
        call(signal, {names["message_field"]: "never answered", names["end_field"]: True})
        assert wait_until(lambda: call(session)["result"]) == {
            "disposition": "ended",
            "rounds": 1,
            "last_reply": "Honey is harvested in August.",
            "workspace_path": str(repo),
        }

        (repo.parent / "private").mkdir()
        refused = [
            lambda: call("", token="wrong"),
            lambda: call("/sessions", inputs | {"repo_path": f"{repo}/../private"}),
            lambda: call("/sessions", {"repo_path": ""}),
            lambda: call("/sessions/ses_none"),
            lambda: call(signal, {"message": "late"}),
        ]
        for attempt, status in zip(refused, (401, 403, 400, 404, 409), strict=True):
            with pytest.raises(HTTPError, match=str(status)):
                attempt()
    assert snapshot(repo) == before


def test_the_descriptor_follows_other_processes_and_a_restart_undoes_no_rollback(
    kernel, cli, edited, tmp_path
):
    assistant = Assistant(kernel)
    shipped = assistant.shipped.content_hash
    assert assistant.describe()["residency"] == {"state": "not_loaded", "routed_hash": None}
    with pytest.raises(inward.InwardError, match="No version"):
        assistant.start({"objective": "x"})
    assistant.engine.deploy(edited(workflow_type="other", task_queue="other"))
    assert [assistant.install()["outcome"] for _ in "12"] == ["installed", "already_current"]
    assert assistant.describe()["residency"] == {"state": "routed"}

    (tmp_path / "a.toml").write_text(edited().text, "utf-16")
    other = cli("assistant", "deploy", tmp_path / "a.toml").json["content_hash"]
    assert cli("assistant", "install").json["outcome"] == "deferred"
    assert assistant.describe()["residency"] == {"state": "loaded_not_routed", "routed_hash": other}
    cli("assistant", "route", shipped[:10])
    assert assistant.catalog() == Catalog(versions=(shipped, other), routed=shipped)
    assert assistant.describe()["workers"] == 0
    with pytest.raises(inward.InwardError, match="has 0 versions"):
        assistant.route("xyz")


def test_an_engine_that_cannot_be_asked_is_unknown(kernel, assistant, engine, home, monkeypatch):
    assert assistant.describe()["residency"]["state"] == "not_loaded"
    if engine == "embedded":
        (home / "assistant" / "engine.sqlite").write_text("not a database, not at all")
    else:
        monkeypatch.setenv("TEMPORAL_ADDRESS", f"127.0.0.1:{free_port()}")
    described = Assistant(kernel).describe()
    assert (described["residency"]["state"], described["workers"]) == ("unknown", None)
    assert described["queries"] == ["assistant_status"]
    assert Assistant(kernel).install()["outcome"] == "failed"


def test_a_killed_workers_round_is_finished_by_another_with_later_messages_in_order(
    assistant, cli, rested, tmp_path
):
    gate = tmp_path / "gate"
    started = cli("assistant", "start", f"wait for {gate}")
    assert "No worker serves the queue assistant" in started.stderr
    session_id = started.json["session_id"]
    with cli.start("assistant", "worker") as first:
        wait_until(gate.with_name(f"gate.{first.pid}").exists)
        assert assistant.describe()["workers"] == 1
        cli("assistant", "continue", session_id, "two")
        assistant.signal(session_id, CONTINUE, {"message": "three"})
        first.kill()
    gate.touch()
    with cli.start("assistant", "worker") as second:
        try:
            assert messages(rested(session_id, 3)) == [f"wait for {gate}", "two", "three"]
        finally:
            second.terminate()
    assert second.returncode == 0
    assert (
        cli("assistant", "status", session_id).json["last_reply"]
        == "three Brief.|wait for |wait for |two|two Brief"
    )


def test_a_session_is_a_parked_run_and_a_waiting_question_and_keeps_its_version(
    kernel, assistant, edited, worker, rested
):
    def questions():
        return as_record(sense(kernel))["backlog"]["questions"]["waiting"]

    assistant.engine.deploy(edited(max_rounds=2))
    session = rested(assistant.start({"objective": "one"}), 1)
    run_id = run_id_of(session.id)
    assert (get_run(kernel, run_id).state, questions()) == ("parked", 1)
    assert current_situation(kernel, run_id=run_id).provider_mode == "local_only"
    for name, fields in (
        (CONTINUE, {"message": 5}),
        (CONTINUE, {"mesage": "x"}),
        (CONTINUE, {"end": "yes"}),
        ("stop", {}),
    ):
        with pytest.raises(inward.UsageError):
            assistant.signal(session.id, name, fields)

    assistant.engine.deploy(edited(briefing="New."))
    assistant.signal(session.id, CONTINUE, {"message": "two"})
    settled = rested(session, 2)
    assert (settled.disposition, settled.last_reply) == ("round_cap", "two Brief.|one|one Brief")
    wait_until(lambda: get_run(kernel, run_id).state == "succeeded")
    assert (get_run(kernel, run_id).conditions["peak_prompt_tokens"], questions()) == (23, 0)
    newer = rested(assistant.start({"objective": "x"}), 1)
    assert newer.last_reply == "x New."
    wait_until(lambda: {s.id for s in assistant.sessions()} == {newer.id, session.id})


def test_a_full_window_forgets_old_rounds_and_a_failed_round_loses_no_message(
    assistant, worker, rested, tmp_path
):
    session = assistant.start({"objective": "a" * 300})
    for message in ("b" * 100, "c" * 300):
        assistant.signal(session.id, CONTINUE, {"message": message})
    session = rested(session, 3)
    assert ([m[0] for m in messages(session)], "before 2 are forgotten" in session.notice) == (
        ["b", "c"],
        True,
    )

    for message, notice in (("d" * 2000, "was left out"), (f"need {tmp_path}/x", "not yet")):
        assistant.signal(session.id, CONTINUE, {"message": message})
        wait_until(lambda notice=notice: notice in str(rested(session, 3).notice))
    (tmp_path / "x").touch()
    assistant.signal(session.id, CONTINUE, {})
    assert messages(rested(session, 4))[-1] == f"need {tmp_path}/x"


def test_a_chat_can_be_left_and_resumed(assistant, cli):
    first = cli("assistant", "chat", input="one\n\ntwo\n")
    assert first.stdout == "one Brief.\ntwo Brief.|one|one Brief\n"
    resume = first.stderr.splitlines()[-1].split()[3:]
    assert "keeps the folder, model" in cli(*resume, "--model=other", code=2).stderr
    again = cli(*resume, input="three\n/end\n")
    assert [line.split()[0] for line in again.stdout.splitlines()] == ["two", "three"]
    assert "settled (ended) after 3 rounds" in again.stderr
    assert cli("runs", "list").json[0]["state"] == "succeeded"
    assert "is settled" in cli(*resume, code=1).stderr


def test_a_deployed_versions_document_can_be_read_back(assistant, edited, cli):
    version = edited()
    assert cli("assistant", "document", version.content_hash[:8]).stdout == version.text
    assert "0 versions" in cli("assistant", "document", "nope", code=1).stderr


def test_a_full_disk_while_provisioning_loses_no_message(
    assistant, worker, rested, repo, monkeypatch
):
    def full(*_args, **_options):
        raise OSError(errno.ENOSPC, "No space left on device")

    session = assistant.prepare({"objective": "honey", "repo_path": str(repo)})
    with monkeypatch.context() as patch:
        patch.setattr("zipfile.ZipFile.extractall", full)
        if isinstance(assistant.engine, EmbeddedEngine):
            patch.setattr("inward_ask.collections._catalog.write_definition", full)
        assistant.engine.start("assistant", session)
        waiting = rested(session, 0)
    assert (waiting.disposition, "No space left" in waiting.notice) == (None, True)
    assistant.signal(session.id, CONTINUE, {})
    assert messages(rested(session, 1)) == ["honey"]


def test_a_full_queue_of_long_chinese_messages_is_worked_off(assistant, worker, rested, tmp_path):
    session = assistant.start({"objective": f"wait for {tmp_path}/gate"})
    wait_until(lambda: list(tmp_path.glob("gate.*")))
    for _ in range(15):
        assistant.signal(session.id, CONTINUE, {"message": "𠀀" * 20_000})
    (tmp_path / "gate").touch()
    assert not rested(session, 1).pending
    assistant.signal(session.id, CONTINUE, {"message": "two"})
    assert messages(rested(session, 2))[-1] == "two"


def test_a_running_server_generates_and_its_refusals_keep_their_kind(
    kernel, assistant, worker, rested
):
    with serving(kernel) as server:
        session = assistant.start({"objective": "one"})
        assistant.signal(session.id, CONTINUE, {"message": "d" * 2000})
        wait_until(lambda: "was left out" in str(rested(session, 1).notice))
        assert server._host.usage["adapters"] == 1
