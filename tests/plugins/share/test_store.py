import os
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import inward_models
from inward import InwardError, internalize
from support import flip_byte, snapshot, wait_until
from support.s3 import s3_table

everywhere = pytest.mark.parametrize(
    "table", ["folder", pytest.param("s3", marks=pytest.mark.slow)], indirect=True
)


def objects(place):
    return sorted(path for path in place.rglob("*") if path.is_file())


def read_locally(node, cause, **options):
    made = node.create(**options)
    assert (made.fetched, len(node.builds), len(made.warnings)) == (False, 1, 1), made.warnings
    assert cause in made.warnings[0]
    assert internalize.validate(node.kernel).success


@everywhere
def test_what_one_node_pushed_another_fetches_as_an_ordinary_artifact(pair, place):
    strong, weak = pair
    pushed = strong.push(times=500_000)  # several parts
    made = weak.create("\ufeffThe gate opens at nine.\r\n", "other name.md", times=500_000)
    assert (made.fetched, made.cache_hit, made.warnings, weak.builds) == (True, False, (), [])
    artifact = internalize.verify(weak.kernel, made.artifact_id)
    assert artifact.adapter.read_text() == "THE GATE OPENS AT NINE.\n" * 500_000
    assert [path.name for path in artifact.extras] == ["notes.json"]
    assert (made.manifest.origin, made.manifest.chunking_params) == (
        ("share", pushed["signer"]),
        {"words": 5},
    )
    assert made.artifact_id != pushed["artifact_id"]
    assert internalize.content_key(weak.kernel, artifact) == pushed["key"]
    assert str(strong.folder).encode() not in objects(place)[0].read_bytes()

    [listed] = weak("share", "list").json
    assert (listed["key"], listed["trusted"]) == (pushed["key"], True)
    assert len(weak("share", "remove", pushed["key"][:8]).json["removed"]) == 1
    assert weak("share", "list").json == []


def test_nothing_is_pushed_unasked_and_the_first_push_says_what_it_gives_away(node, place):
    quiet, eager = node(), node(push=True)
    made = quiet.create()
    assert (made.warnings, objects(place)) == ((), [])
    first, second = (quiet("share", "push", made.artifact_id[:8]) for _ in range(2))
    assert ("holds its document's text" in first.stderr, second.stderr) == (True, "")
    assert [done.json[0]["uploaded"] for done in (first, second)] == [True, False]
    notices = [eager.create(text).warnings for text in ("One.", "Two.")]
    assert ([len(found) for found in notices], len(objects(place))) == ([1, 0], 3)


def swap(path):
    path.write_bytes(next(p for p in objects(path.parents[2]) if p != path).read_bytes())


FAULTS = {
    "does not match its signed hash": lambda path: flip_byte(path, -5),
    "signature does not hold": lambda path: flip_byte(path, 150),
    "no parcel of inward": lambda path: flip_byte(path, 0),
    "is not pinned": lambda path: flip_byte(path, 20),
    "cut short": lambda path: os.truncate(path, path.stat().st_size - 9),
    "past its stated size": lambda path: path.write_bytes(path.read_bytes() + b"more"),
    "parcel of something else": swap,
}


@everywhere
@pytest.mark.parametrize("cause", FAULTS)
def test_a_bad_object_gives_one_warning_and_a_local_read(pair, place, cause):
    strong, weak = pair
    strong.push()
    [path] = objects(place)
    strong.push("Another text.")
    FAULTS[cause](path)
    read_locally(weak, cause)


def test_a_strangers_object_is_not_even_opened_and_hides_no_trusted_one(node, pair, monkeypatch):
    stranger, other = node(), node()
    stranger.push()
    with monkeypatch.context() as patched:
        patched.setattr("inward_share._store.Store.open", None)
        read_locally(other, "inward models trust")
    pair[0].push()
    assert pair[1].create().fetched


def test_what_a_revoked_signer_made_is_not_mounted_any_more(pair):
    strong, weak = pair
    signer, made = strong.push()["signer"], weak.create()
    with internalize.Lease(weak.kernel, made.artifact_id, session="s") as lease:
        inward_models.revoke(weak.kernel, signer)
        with pytest.raises(InwardError, match="is revoked"):
            lease.use()
    read_locally(weak, "is revoked")


def test_another_builds_object_is_told_from_none(pair):
    pair[0].push(build="b1")
    read_locally(pair[1], "another build", build="b2")


@pytest.mark.slow
def test_an_absent_store_gives_one_warning_even_for_a_push(node, tmp_path):
    read_locally(node(url=str(tmp_path / "drive" / "store"), push=True), "failed")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        read_locally(node(**s3_table(unheard.getsockname()[1])), "failed")


def test_a_hanging_store_is_waited_for_once(node, quotes):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        weak = node(quotes, **s3_table(deaf.getsockname()[1]), timeout_seconds=0.2)
        (folder := weak.folder / "docs").mkdir()
        for name in "abc":
            (folder / f"{name}.txt").write_text(f"The letter {name}.")
        weak("collections", "add", "docs", folder, "--profile=quotes")
        built = weak("collections", "build", "docs").json
    assert (built["built"], ["silent for 0.2 s" in w for w in built["warnings"]]) == (3, [True])


@pytest.mark.slow
def test_a_full_disk_gives_one_warning_and_a_local_read(pair, node, monkeypatch):
    strong, weak = pair
    strong.push(times=1000)
    full = Path("/dev/full")
    monkeypatch.setattr("inward_share._parcels.open_private", lambda *_: full.open("wb"))
    read_locally(weak, "No space left", times=1000)


@everywhere
def test_two_nodes_and_two_threads_push_one_key_at_once(node, pair):
    from inward_share._pushing import push
    from inward_share._store import Store

    def work(sender):
        kernel = sender.kernel
        artifact = internalize.verify(kernel, sender.create(times=500_000).artifact_id)
        push(kernel, Store(kernel), artifact, internalize.content_key(kernel, artifact), force=True)

    senders = [pair[0], node()]
    ids = [sender.create(times=500_000) for sender in senders]
    with ThreadPoolExecutor() as pool:
        list(pool.map(work, senders * 2))
    assert len(pair[1]("share", "list").json) == len(ids)
    assert pair[1].create(times=500_000).fetched


STALLING = """
import os, time
def stall(stream, file):
    from inward_share._parcels import CHUNK_BYTES
    for _ in range(7):
        yield stream.read(CHUNK_BYTES)
    open(os.environ["STALLED"], "w").close()
    time.sleep(3600)
@inward.hookimpl
def inward_internalizer_profiles():
    if "STALLED" in os.environ:
        import inward_share._parcels
        inward_share._parcels._verified = stall
    yield inward.Profile("big", version="1", adapter_format="x", determinism="deterministic",
                         build=lambda r: r.adapter.write_bytes(bytes(40 << 20)), load=print)
"""


@everywhere
def test_a_kill_during_a_push_or_a_pull_leaves_nothing_half_visible(cli, pair, source, tmp_path):
    cli.install("big", STALLING)
    strong, weak = (f"--home={node.home}" for node in pair)
    artifact = cli.create(source, "--profile=big", strong).json["artifact_id"]
    pull = "share", "pull", "--source", source, "--profile=big", "--model=m", weak

    def kill_halfway(*arguments):
        with cli.start(
            *arguments, env={"STALLED": str(mark := tmp_path / arguments[1])}
        ) as process:
            wait_until(lambda: mark.exists() or process.poll() is not None)
            process.kill()
        assert mark.exists()

    kill_halfway("share", "push", artifact, strong)
    assert cli("share", "list", weak).json == []
    cli("share", "push", artifact, strong)
    kill_halfway(*pull)
    assert cli("internalize", "list", weak).json == []
    assert cli(*pull).json == {"fetched": 1, "present": 0, "missing": 0}


def test_a_collection_is_pushed_pulled_asked_and_removed(node, quotes, place):
    strong, weak, asker = nodes = [node(quotes) for _ in range(3)]
    for each in nodes:
        (folder := each.folder / "docs").mkdir()
        (folder / "gate.md").write_text("The gate opens at nine.")
        (folder / "bees.md").write_text("Honey is harvested in August.")
        each("collections", "add", "docs", folder, "--profile=quotes")
        each.trust(strong)
    assert "collections build" in strong("share", "push", "--collection=docs", code=1).stderr
    strong("collections", "build", "docs")
    before = snapshot(place)
    assert weak("share", "pull", "--collection=docs").json["missing"] == 2
    assert (snapshot(place), len(strong("share", "push", "--collection=docs").json)) == (before, 2)
    assert weak("share", "pull", "--collection=docs").json["fetched"] == 2

    asked = "ask", "--collection=docs", "--format=json", "When is honey harvested?"
    first, second = (asker(*asked).json for _ in range(2))
    assert [(a["fetched"], a["cache_hit"]) for a in (first, second)] == [
        (True, False),
        (False, True),
    ]
    assert first["answer"] == "Honey is harvested in August."
    assert asker("collections", "build", "docs").json["fetched"] == 1
    strong("share", "remove", "--collection=docs")
    assert objects(place) == []


def test_what_a_build_made_of_the_file_itself_fits_only_the_same_bytes(pair):
    strong, weak = pair
    strong.push(opens=True)
    assert weak.create(opens=True).fetched
    read_locally(
        weak, "other bytes", text="The gate opens at nine.\r\n", name="crlf.txt", opens=True
    )
