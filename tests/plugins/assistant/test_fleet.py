"""What only Temporal has: nodes that share no disk, foreign clients, and replays."""

import asyncio
import os
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import urlopen

import pytest
from fpdf import FPDF
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

import inward
import inward_models
from inward.internalize import inspect, list_artifacts
from inward.runs import list_runs
from inward_assistant import Assistant
from inward_temporal._cluster import Cluster
from inward_temporal._workflow import AssistantWorkflow
from support import snapshot, wait_until

HISTORIES = Path(__file__).with_name("histories")

on_temporal = pytest.mark.parametrize("engine", ["temporal"], indirect=True)


@on_temporal
def test_work_runs_where_the_model_is_and_moves_when_its_drive_is_ejected(
    assistant, edited, kernel, with_examples, rested, repo, tmp_path, weights
):
    cli = with_examples
    assistant.engine.deploy(edited("quotes"))
    inward_models.forget(kernel, "m")
    (repo / "large.txt").write_text(random.Random(0).randbytes(600_000).hex(" ", 40))  # two pieces
    first, second = (inward.Kernel([inward_models], home=tmp_path / name) for name in "ab")
    (drive := tmp_path / "drive").mkdir()
    (drive / "m.gguf").write_bytes(weights.read_bytes())
    inward_models.adopt(first, drive / "m.gguf")
    session = assistant.start({"objective": "When is honey harvested?", "repo_path": str(repo)})
    repo.rename(tmp_path / "gone")
    nodes = [
        cli.start("assistant", "worker", "--engine=temporal", "--home", k.home)
        for k in (first, second)
    ]
    try:
        assert rested(session, 1).last_reply == "Honey is harvested in August."
        assert [len(list_runs(k)) for k in (first, second)] == [1, 0]
        drive.rename(tmp_path / "ejected")
        inward_models.adopt(second, weights, name="any other name")
        assistant.signal(session.id, "assistant_continue", {"message": "What about the garden?"})
        assert rested(session, 2).last_reply == "A garden."
        assert [len(list(k.home.rglob("adapter.bin"))) for k in (first, second)] == [1, 1]
        assistant.signal(session.id, "assistant_continue", {"end": True})
        wait_until(lambda: not list(tmp_path.glob("[ab]/assistant/workspaces/*")))
    finally:
        for node in nodes:
            node.terminate()
            node.communicate()


@on_temporal
def test_a_node_that_takes_over_fetches_its_parts_and_cites_files_by_their_names(
    assistant, edited, kernel, with_examples, rested, repo, tmp_path, weights
):
    assistant.engine.deploy(edited("quotes"))
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font("helvetica")
    pdf.cell(text="The orchard has forty pear trees.")
    pdf.output(repo / "report.pdf")
    (repo / "photo.png").write_bytes(bytes(100))
    starter = Assistant(inward.Kernel.load(home=kernel.home))  # it has the readers
    session = starter.start({"objective": "How many pear trees?", "repo_path": str(repo)})
    first, second = (inward.Kernel([inward_models], home=tmp_path / name) for name in "ab")
    for number, node in enumerate((first, second), start=1):
        inward_models.adopt(node, weights)
        inward_models.trust(node, inward_models.sign_message(first, "any", b"")[0])
        (node.home / "config.toml").write_text(f"[share]\nurl = '{tmp_path}/store'\npush = true")
        flags = "--engine=temporal", "--metrics-port=0", "--home", node.home
        with with_examples.start("assistant", "worker", *flags) as worker:
            try:
                url = worker.stderr.readline().split()[-1]
                now = rested(session, number)
                with urlopen(url) as metrics:
                    assert b'inward_worker_events_total{kind="round"} 1.0' in metrics.read()
            finally:
                worker.terminate()
            logged = re.findall(rf"(\w+) {session.id}: ", worker.stderr.read())
        assert logged == [["fetch", "round"], ["takeover", "fetch", "fetch", "round"]][number - 1]
        assert now.node.startswith(f"{worker.pid}@")
        assert now.history[-1].sources == ("report.pdf, page 1",)
        if node is first:
            assert "which were skipped: 1." in now.notice
            assistant.signal(session.id, "assistant_continue", {"message": "Which trees?"})
    origins = [
        [inspect(node, row.artifact_id).manifest.origin for row in list_artifacts(node)]
        for node in (first, second)
    ]
    assert (origins[0], origins[1][0][0]) == ([None], "share")


@on_temporal
def test_a_session_that_no_node_can_take_can_be_ended(assistant, worker):
    session = assistant.start({"objective": "one"}, model="on-no-node")
    assistant.signal(session.id, "assistant_continue", {"end": True})  # a node may yet come
    assert "No node takes work" in wait_until(lambda: assistant.session(session.id).notice)
    ended = assistant.signal(session.id, "assistant_continue", {"end": True})
    assert (ended.phase, ended.disposition) == ("settled", "ended")


@on_temporal
def test_a_client_with_nothing_but_temporal_and_the_descriptor(assistant, worker):
    described = assistant.describe()
    names = described["session"]

    async def drive(client):
        inputs = {names["objective_input"]: "one"}
        handle = await client.start_workflow(
            described["workflow_type"], inputs, id="mine", task_queue=described["task_queue"]
        )
        for fields in ("nonsense", {names["message_field"]: "two"}):
            await handle.signal(names["continue_signal"], fields)
        while await handle.query(names["status_query"]) != {
            "phase": "awaiting_operator",
            "round": 2,
        }:
            await asyncio.sleep(0.05)
        await handle.signal(names["continue_signal"], {names["end_field"]: True})
        return await handle.result(), await handle.fetch_history()

    result, history = Cluster().call(drive, 60)
    assert result == {
        "disposition": "ended",
        "rounds": 2,
        "last_reply": "two Brief.|one|one Brief",
        "workspace_path": "",
    }
    if name := os.environ.get("RECORD_HISTORY"):
        (HISTORIES / f"{name}.json").write_text(re.sub(r"\d+@[\w.-]+", "node", history.to_json()))


@pytest.mark.slow
def test_the_stored_histories_replay():
    paths = sorted(HISTORIES.glob("*.json"))
    assert paths
    for path in paths:
        history = WorkflowHistory.from_json("mine", path.read_text())
        asyncio.run(Replayer(workflows=[AssistantWorkflow]).replay_workflow(history))


@on_temporal
def test_many_clients_read_the_catalog_while_it_changes(kernel, assistant, edited):
    """The cluster turns away queries of a deployment that is busy."""

    def read(_):
        reader = Assistant(kernel)
        while not deploying.done():
            assert reader.catalog().routed
            time.sleep(0.1)

    with ThreadPoolExecutor(5) as pool:
        deploying = pool.submit(assistant.engine.deploy, newer := edited(briefing="New."))
        list(pool.map(read, range(4)))
    deploying.result()
    assert assistant.catalog().routed == newer.content_hash


@on_temporal
def test_gc_takes_the_documents_that_a_killed_worker_has_left(
    assistant, edited, with_examples, rested, repo, tmp_path, weights
):
    assistant.engine.deploy(edited("quotes"))
    inward_models.adopt(
        inward.Kernel([inward_models], home=(node := tmp_path / "node")), weights, name="m"
    )
    session = assistant.start({"objective": "When is honey harvested?", "repo_path": str(repo)})

    def copies_after_gc():
        with_examples("internalize", "gc", "--strict", "--home", node)
        return [path for path, content in snapshot(node).items() if b"August" in (content or b"")]

    with with_examples.start("assistant", "worker", "--engine=temporal", "--home", node) as worker:
        try:
            rested(session, 1)
            assert copies_after_gc()
        finally:
            worker.kill()
    assert copies_after_gc() == []
