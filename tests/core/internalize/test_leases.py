import hashlib
import json
import time
from pathlib import Path

import pytest

import inward
from inward import internalize
from inward.internalize import Lease, attach, detach, use
from inward.storage import DamagedRecordError, NewerFormatError, to_data
from support import edit_json, flip_byte, plugin, profile


@pytest.fixture
def lease_file(kernel, folder, home):
    attach(kernel, folder.name, session="s")
    return home / "generated/sessions/s/internalize_mounts" / f"mount_{folder.name}.json"


def test_the_records_have_the_keys_of_the_format(kernel, folder, lease_file):
    shared = "artifact_id session_id lease_id "
    terms = "tool lease_seconds lease_expires_at capabilities_contract risk_classification "
    terms += "source_verification "

    def stored(name):
        return json.loads((lease_file.parents[1] / f"{name}_{folder.name}.json").read_text())

    def has_keys(record, keys):
        return set(record) == set((shared + keys).split())

    assert has_keys(
        stored("internalize_mounts/mount"), terms + "schema_version mounted_at adapter_hash"
    )
    assert has_keys(stored("internalize_attach"), terms + "op timestamp adapter_hash")
    attached = to_data(attach(kernel, folder.name, session="s"))
    assert has_keys(
        attached, terms + "schema_version success attached_at expires_at provenance_entry"
    )
    assert attached["lease_expires_at"] == "2026-08-01T12:30:07Z"
    assert attached["provenance_entry"]["actor"] == "session:s"
    detached = to_data(detach(kernel, folder.name, session="s"))
    assert has_keys(detached, "schema_version success detached_at detached")
    assert has_keys(stored("internalize_detach"), "op timestamp")
    assert not lease_file.exists()


def test_attach_refuses_in_the_order_of_the_format(kernel, create, source, clock):
    folder = Path(create(ttl=60).artifact_path)
    problems = [
        (internalize.NotPermittedError, lambda: None),
        (internalize.InconsistentManifestError, lambda: edit_json(folder / "manifest.json")),
        (internalize.AdapterDamagedError, lambda: flip_byte(folder / "adapter.bin")),
        (internalize.SourceChangedError, lambda: flip_byte(source)),
        (internalize.ArtifactExpiredError, lambda: clock.advance(60)),
    ]
    for error, add_fault in problems:
        add_fault()
        with pytest.raises(error):
            attach(kernel, folder.name, session="s", tool="stranger")


def test_a_refusal_gives_both_hashes(kernel, folder):
    adapter = folder / "adapter.bin"
    expected = hashlib.sha256(adapter.read_bytes()).hexdigest()
    flip_byte(adapter)
    actual = hashlib.sha256(adapter.read_bytes()).hexdigest()
    with pytest.raises(internalize.AdapterDamagedError, match=f"{expected}, found {actual}"):
        attach(kernel, folder.name, session="s")


def test_an_artifact_without_its_source_attaches(kernel, folder, source):
    source.unlink()
    result = attach(kernel, folder.name, session="s")
    assert result.source_verification == "best-effort-source-unavailable"


@pytest.mark.parametrize(
    ("permitted", "admitted"),
    [
        ([], {"inward-cli", "decapod-cli"}),
        (["decapod-cli"], {"inward-cli", "decapod-cli"}),
        (["inward-cli"], {"inward-cli"}),
        (["decapod-cli", "mine"], {"decapod-cli", "mine"}),
        (["*"], {"inward-cli", "decapod-cli", "mine"}),
    ],
)
def test_which_tools_are_admitted(create, permitted, admitted):
    contract = create(permitted_tools=permitted).manifest.capabilities_contract
    assert set(filter(contract.admits, ["inward-cli", "decapod-cli", "mine"])) == admitted


def test_a_lease_never_outlives_its_artifact(kernel, create):
    result = attach(kernel, create(ttl=60).artifact_id, session="s", lease_seconds=3600)
    assert (result.lease_expires_at, result.lease_seconds) == (result.expires_at, 60)


@pytest.mark.parametrize("seconds", [0, -5, 10**12])
def test_an_impossible_length_is_refused(kernel, folder, seconds):
    with pytest.raises(inward.UsageError):
        attach(kernel, folder.name, session="s", lease_seconds=seconds)


def test_expiry_stops_the_next_use_and_attaching_again_renews(kernel, folder, clock):
    with Lease(kernel, folder.name, session="s", lease_seconds=10) as lease:
        clock.advance(9)
        assert lease.use().adapter == folder / "adapter.bin"
        clock.advance(1)
        with pytest.raises(internalize.LeaseExpiredError):
            lease.use()
        attach(kernel, folder.name, session="s")
        assert lease.use().id == folder.name


def test_a_detach_from_outside_stops_the_next_use(kernel, folder):
    with Lease(kernel, folder.name, session="s") as lease:
        detach(kernel, folder.name, session="s")
        with pytest.raises(internalize.NotAttachedError):
            lease.use()


def test_a_lease_is_given_back_on_an_error(kernel, folder):
    with pytest.raises(KeyError), Lease(kernel, folder.name, session="s"):
        raise KeyError
    with pytest.raises(internalize.NotAttachedError):
        detach(kernel, folder.name, session="s")


def test_each_use_checks_session_tool_scope_and_adapter(kernel, folder, lease_file):
    with pytest.raises(internalize.NotAttachedError):
        use(kernel, folder.name, session="other")
    with pytest.raises(internalize.NotPermittedError, match="is for the tool inward-cli"):
        use(kernel, folder.name, session="s", tool="decapod-cli")
    with pytest.raises(internalize.NotPermittedError, match="not for code-gen"):
        use(kernel, folder.name, session="s", scope="code-gen")
    flip_byte(folder / "adapter.bin")
    with pytest.raises(internalize.AdapterDamagedError):
        use(kernel, folder.name, session="s")


def test_a_lease_is_for_one_adapter(kernel, folder, lease_file):
    edit_json(lease_file, adapter_hash="0" * 64)
    with pytest.raises(internalize.LeaseExpiredError, match="rebuilt"):
        use(kernel, folder.name, session="s")


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_text('{"artifact'),
        lambda path: edit_json(path, lease_expires_at="never"),
        lambda path: edit_json(path, lease_expires_at="2999-01-01T00:00:00Z"),
        lambda path: edit_json(path, session_id="other"),
    ],
)
def test_a_damaged_lease_grants_nothing_but_can_be_detached(kernel, folder, lease_file, damage):
    damage(lease_file)
    with pytest.raises(DamagedRecordError):
        use(kernel, folder.name, session="s")
    assert detach(kernel, folder.name, session="s").detached


@pytest.mark.parametrize("operation", [attach, detach, use])
def test_a_newer_lease_is_left_alone(kernel, folder, lease_file, operation):
    edit_json(lease_file, schema_version="2.0.0")
    with pytest.raises(NewerFormatError):
        operation(kernel, folder.name, session="s")
    assert "2.0.0" in lease_file.read_text()


def test_the_history_keeps_every_event_past_a_torn_line(kernel, folder, home):
    for _ in range(2):
        with Lease(kernel, folder.name, session="s"):
            pass
        with (home / "generated/inward/history.jsonl").open("a") as file:
            file.write('{"op": "internalize.att')
    events = [event.op.removeprefix("internalize.") for event in internalize.history(kernel)]
    assert events == ["attach", "detach", "attach", "detach"]


def test_a_large_adapter_is_read_again_at_a_use_only_if_it_was_touched(
    make_kernel, source, monkeypatch
):
    large = profile(build=lambda request: request.adapter.write_bytes(bytes(40 << 20)))
    kernel = make_kernel(plugin("p", internalizer_profiles=[large]))
    made = internalize.create(kernel, source, model="m", profile="upper")
    time.sleep(0.05)  # a file that is younger than the clock's tick is always read
    with internalize.Lease(kernel, made.artifact_id, session="s") as lease:
        with monkeypatch.context() as patch:
            patch.setattr("mmap.mmap", pytest.fail)
            adapter = lease.use().adapter
        flip_byte(adapter)
        with pytest.raises(internalize.AdapterDamagedError):
            lease.use()


def test_overlapping_holders_share_a_lease_and_the_last_gives_it_back(kernel, folder, clock):
    first, second = (internalize.Lease(kernel, folder.name, session="s") for _ in "12")
    first.__enter__()
    clock.advance(5)
    with second:
        assert first.renew()
        first.__exit__()
        assert second.use().id == folder.name
    with pytest.raises(internalize.NotAttachedError):
        second.use()
