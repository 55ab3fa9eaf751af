import json

import pytest
from attrs import asdict

from inward import internalize
from inward.storage import DamagedRecordError, NewerFormatError
from support import edit_json, flip_byte, snapshot

ALL_WELL = {
    "source_hash_valid": True,
    "source_verification": "verified",
    "adapter_hash_valid": True,
    "manifest_consistent": True,
    "expired": False,
    "replayable_claim_valid": True,
}


def verdict(kernel, folder):
    """The status, and the checks that did not pass."""
    result = internalize.inspect(kernel, folder.name)
    return result.status, {k: v for k, v in asdict(result.integrity).items() if ALL_WELL[k] != v}


def test_a_fresh_artifact_is_valid_and_inspecting_writes_nothing(kernel, folder, home):
    before = snapshot(home)
    assert verdict(kernel, folder) == ("valid", {})
    assert snapshot(home) == before


def test_a_changed_source_fails_and_a_missing_one_is_best_effort(kernel, folder, source):
    flip_byte(source)
    failed = {"source_hash_valid": False, "source_verification": "mismatch"}
    assert verdict(kernel, folder) == ("integrity-failed", failed)
    source.unlink()
    unknown = failed | {"source_verification": "best-effort-source-unavailable"}
    assert verdict(kernel, folder) == ("best-effort", unknown)


@pytest.mark.parametrize(("path", "kind"), [("-", "stdin"), ("https://example.org/a", "nonlocal")])
def test_a_source_that_is_no_file_is_best_effort(kernel, unsealed, path, kind):
    edit_json(unsealed / "manifest.json", source_path=path)
    status, failed = verdict(kernel, unsealed)
    assert (status, failed["source_verification"]) == ("best-effort", f"best-effort-{kind}-source")


@pytest.mark.parametrize("has_seal", [True, False])
def test_one_flipped_bit_fails_the_adapter(kernel, request, has_seal):
    folder = request.getfixturevalue("folder" if has_seal else "unsealed")
    flip_byte(folder / "adapter.bin")
    assert verdict(kernel, folder) == ("integrity-failed", {"adapter_hash_valid": False})


def test_expiry_comes_before_every_other_status(kernel, create, source, clock):
    artifact_id = create(ttl=5).artifact_id
    flip_byte(source)
    clock.advance(5)
    assert internalize.inspect(kernel, artifact_id).status == "expired"


@pytest.mark.parametrize(
    "edit",
    [
        {"id": "int_" + "0" * 24},
        {"schema_version": "1.1.0"},
        {"schema_version": "9.0.0"},
        {"ttl_seconds": 60},
        {"expires_at": "2999-01-01T00:00:00Z"},
        {"ttl_seconds": 60, "expires_at": "2026-08-01T12:02:07Z"},
    ],
)
def test_consistency_is_checked_without_a_seal(kernel, unsealed, edit):
    edit_json(unsealed / "manifest.json", **edit)
    assert verdict(kernel, unsealed) == ("integrity-failed", {"manifest_consistent": False})


def test_times_compare_as_times(kernel, unsealed):
    edit_json(unsealed / "manifest.json", ttl_seconds=60, expires_at="2026-08-01T07:01:09-05:00")
    assert verdict(kernel, unsealed) == ("valid", {})


def test_the_seal_shows_an_edit_that_contradicts_nothing(kernel, folder):
    contract = {"allowed_scopes": ["qa"], "permitted_tools": ["*"], "allow_code_gen": False}
    edit_json(folder / "manifest.json", capabilities_contract=contract)
    assert verdict(kernel, folder) == ("integrity-failed", {"manifest_consistent": False})


@pytest.mark.parametrize(
    ("determinism", "mode", "emptied", "holds"),
    [
        ("deterministic", "replayable", "binary_hash", False),
        ("deterministic", "non_replayable", "binary_hash", True),
        ("best_effort", "replayable", "extraction_method", False),
        ("best_effort", "non_replayable", "extraction_method", True),
        ("best_effort", "non_replayable", "binary_hash", False),
        ("best_effort", "non_replayable", "runtime_fingerprint", False),
    ],
)
def test_the_replay_claim(kernel, unsealed, determinism, mode, emptied, holds):
    path = unsealed / "manifest.json"
    recipe = json.loads(path.read_text())["replay_recipe"] | {"mode": mode}
    edit_json(path, determinism_class=determinism, replay_recipe=recipe, **{emptied: ""})
    failed = ("integrity-failed", {"replayable_claim_valid": False})
    assert verdict(kernel, unsealed) == (("valid", {}) if holds else failed)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"ttl_seconds": "60"}, "expected int, found '60' at ttl_seconds"),
        ({"source_path": None}, "at source_path"),
        ({"created_at": "yesterday"}, "at created_at"),
        ({"created_at": "2026-08-01T12:00:00"}, "no zone"),
        ({"provenance": "none"}, "expected list"),
        ({"determinism_class": "sure"}, "at determinism_class"),
        ({"capabilities_contract": {}}, "missing at capabilities_contract.allowed_scopes"),
    ],
)
def test_a_hand_edited_manifest_names_the_wrong_key(kernel, folder, edit, cause):
    edit_json(folder / "manifest.json", **edit)
    with pytest.raises(DamagedRecordError, match=cause):
        internalize.inspect(kernel, folder.name)


@pytest.mark.parametrize("content", [b"", b"[]", b"{", b"\xff\xfe\x00", b"[" * 100_000])
def test_a_torn_manifest_is_a_clear_error(kernel, folder, content):
    (folder / "manifest.json").write_bytes(content)
    with pytest.raises(DamagedRecordError, match=r"manifest\.json is damaged"):
        internalize.inspect(kernel, folder.name)


def test_a_newer_manifest_of_another_shape_is_refused_by_name(kernel, folder):
    (folder / "manifest.json").write_text('{"schema_version": "2.0.0"}')
    with pytest.raises(NewerFormatError, match=r"2\.0\.0"):
        internalize.inspect(kernel, folder.name)


def test_an_unknown_id_creates_nothing(kernel, home):
    with pytest.raises(internalize.UnknownArtifactError):
        internalize.inspect(kernel, "int_" + "0" * 24)
    assert not home.exists()
