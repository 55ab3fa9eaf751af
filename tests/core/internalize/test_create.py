import hashlib
import json
import os
import stat
import sys
from pathlib import Path

import pytest

import inward
from inward import internalize
from inward.storage import NewerFormatError
from support import build_upper, edit_json, flip_byte, plugin, profile, snapshot


@pytest.fixture
def create_with(make_kernel, source):
    def create(params=None, **options):
        kernel = make_kernel(plugin("p", internalizer_profiles=[profile(**options)]))
        return internalize.create(kernel, source, model="m", profile="upper", params=params)

    return create


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def test_the_id_is_the_hash_of_the_request(kernel, tmp_path):
    source = tmp_path / "Größe.txt"
    source.write_bytes(b"abc")
    result = internalize.create(
        kernel, source, model="m", ttl=60, scopes=["qa, code-gen", "qa"], params={"z": 1, "a": 2.0}
    )
    request = (
        '{"adapter_format":"noop","base_model_id":"m","chunking_params":{"a":2.0,"z":1},'
        '"determinism_class":"deterministic","internalizer_profile":"noop",'
        '"internalizer_version":"1.0.0","schema_version":"1.2.0","scopes":["code-gen","qa"],'
        f'"source_hash":"{sha256(b"abc")}","source_path":"{source}","ttl_seconds":60}}'
    )
    assert result.artifact_id == f"int_{sha256(request.encode())[:24]}"
    assert result.manifest.capabilities_contract.allow_code_gen


def test_a_noop_manifest_has_the_keys_and_values_of_the_format(kernel, source):
    folder = Path(internalize.create(kernel, source, model="m").artifact_path)
    manifest = json.loads((folder / "manifest.json").read_text())
    source_hash, time = sha256(source.read_bytes()), "2026-08-01T12:00:07Z"
    flags = ["--model", "m", "--profile", "noop", "--scope", "qa"]
    assert manifest.pop("runtime_fingerprint").endswith(" executable=builtin:noop")
    assert manifest == {
        "schema_version": "1.2.0",
        "id": folder.name,
        "source_hash": source_hash,
        "source_path": str(source),
        "extraction_method": "noop",
        "chunking_params": {},
        "base_model_id": "m",
        "internalizer_profile": "noop",
        "internalizer_version": "1.0.0",
        "adapter_format": "noop",
        "created_at": time,
        "ttl_seconds": 0,
        "provenance": [
            {
                "op": "internalize.create",
                "timestamp": time,
                "actor": "inward-cli",
                "inputs_hash": source_hash,
            }
        ],
        "replay_recipe": {
            "mode": "replayable",
            "command": "inward",
            "args": ["internalize", "create", "--source", str(source), *flags],
            "env": {},
            "reason": "deterministic profile with pinned binary hash",
        },
        "adapter_hash": sha256(b""),
        "adapter_path": "adapter.bin",
        "capabilities_contract": {
            "allowed_scopes": ["qa"],
            "permitted_tools": ["inward-cli", "decapod-cli"],
            "allow_code_gen": False,
        },
        "risk_tier": {
            "creation": "compute-risky",
            "attach": "behavior-changing",
            "inspect": "read-only",
        },
        "determinism_class": "deterministic",
        "binary_hash": sha256(b"builtin:noop"),
    }


def test_whatever_differs_in_a_request_gives_another_id(create):
    changes = [{}, {"ttl": 5}, {"scopes": ["x"]}, {"params": {"a": 1}}, {"model": "other"}]
    changes += [{"permitted_tools": ["mine"]}, {"profile": "noop"}]
    assert len({create(**change).artifact_id for change in changes}) == len(changes)


def test_other_spellings_of_one_request_are_cache_hits(kernel, create, source):
    assert not create().cache_hit
    (link := source.with_name("link")).symlink_to(source)
    assert internalize.create(kernel, link, model="m", profile="upper").cache_hit
    assert create(scopes=["qa", ""], permitted_tools=["decapod-cli", "inward-cli"]).cache_hit


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda f: flip_byte(f / "adapter.bin"), "is damaged"),
        (lambda f: (f / "adapter.bin").unlink(), "not a regular file"),
        (lambda f: (f / "manifest.json").write_text('{"id": '), "manifest.json is damaged"),
        (lambda f: edit_json(f / "manifest.json", ttl_seconds=1), "edited after it was sealed"),
        (lambda f: (f / "seal.json").write_text(""), "seal.json is damaged"),
        (lambda f: edit_json(f / "seal.json", params={"a": 1}), "its seal was edited"),
        (lambda f: edit_json(f / "seal.json", adapter_blake3="0"), "its seal was edited"),
    ],
)
def test_a_damaged_artifact_is_rebuilt_with_the_reason(kernel, create, folder, damage, reason):
    damage(folder)
    result = create()
    assert not result.cache_hit
    assert reason in result.rebuild_reason
    assert internalize.inspect(kernel, folder.name).status == "valid"


def test_an_unsealed_artifact_is_a_hit_unless_it_describes_another_request(create, unsealed):
    assert create().cache_hit
    edit_json(unsealed / "manifest.json", base_model_id="other")
    assert "another request" in create().rebuild_reason


def test_an_expired_artifact_is_rebuilt(create, clock):
    create(ttl=60)
    clock.advance(59)
    assert create(ttl=60).cache_hit
    clock.advance(1)
    assert "expired at 2026-08-01T12:01:07Z" in create(ttl=60).rebuild_reason


def test_a_change_anywhere_in_the_profiles_package_rebuilds(create_with, tmp_path, monkeypatch):
    (package := tmp_path / "changing_pack").mkdir()
    (package / "__init__.py").write_text("def build(request): request.adapter.touch()")
    (package / "helper.py").write_text("A = 1")
    monkeypatch.syspath_prepend(tmp_path)
    create_with(build="changing_pack:build")
    assert create_with(build="changing_pack:build").cache_hit
    (package / "helper.py").write_text("A = 2")
    assert "has changed" in create_with(build="changing_pack:build").rebuild_reason


def test_a_failed_rebuild_keeps_the_old_artifact(create_with):
    folder = Path(create_with().artifact_path)
    before = snapshot(folder)
    with pytest.raises(internalize.ProfileError):
        create_with(build=lambda _: 1 / 0, program=lambda: inward.Program("new", "hash"))
    assert snapshot(folder) == before


@pytest.mark.parametrize("name", ["manifest.json", "seal.json"])
def test_a_newer_artifact_is_never_overwritten(create, folder, name):
    edit_json(folder / name, schema_version="1.10.0" if name == "manifest.json" else 2)
    before = snapshot(folder)
    with pytest.raises(NewerFormatError, match=r"version (1\.10\.0|2)"):
        create()
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda _: 1 / 0, "The profile upper failed: ZeroDivisionError"),
        (lambda _: sys.exit(0), "SystemExit"),
        (lambda _: None, "left no adapter"),
        (lambda r: r.adapter.symlink_to(r.source), "a link"),
        (lambda r: r.adapter.hardlink_to(r.source), "a link"),
        (lambda r: r.adapter.mkdir(), "a folder"),
        (lambda r: build_upper(r) or {"odd": float("nan")}, "ValueError"),
    ],
)
def test_a_failed_build_leaves_no_file(create_with, home, build, message):
    with pytest.raises(internalize.ProfileError, match=message):
        create_with(build=build)
    assert not any(path.is_file() for path in home.rglob("*"))


def test_a_source_that_changes_during_the_build_fails_it(create_with):
    def build(request):
        build_upper(request)
        flip_byte(request.source)

    with pytest.raises(internalize.DocumentError, match="changed while"):
        create_with(build=build)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("-", "not a local file"),
        ("https://example.org/a.txt", "not a local file"),
        ("missing.txt", "No such file"),
        (".", "is a folder"),
        ("pipe", "not a regular file"),
        ("bad\udcff", "not UTF-8"),
    ],
)
def test_only_a_local_file_is_a_source(kernel, tmp_path, monkeypatch, name, message):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("pipe")
    (tmp_path / "bad\udcff").write_text("text")
    with pytest.raises(internalize.DocumentError, match=message):
        internalize.create(kernel, name, model="m")


@pytest.mark.parametrize(
    "change",
    [
        {"ttl": -1},
        {"ttl": 10**12},
        {"ttl": 10**30},
        {"model": None},
        {"params": {"a": float("inf")}},
        {"params": {"permitted_tools": []}},
    ],
)
def test_a_malformed_request_creates_nothing(create, home, change):
    with pytest.raises(inward.UsageError):
        create(**change)
    assert not home.exists()


def test_what_bind_adds_goes_into_the_id_and_to_the_build(create_with):
    def build(request):
        request.adapter.write_text(json.dumps(request.params))

    def create(flavour):
        return create_with({"a": 1}, build=build, bind=lambda model, params: {"flavour": flavour})

    result = create("x")
    assert json.loads(Path(result.artifact_path, "adapter.bin").read_text()) == {
        "a": 1,
        "flavour": "x",
    }
    assert set(result.manifest.chunking_params) == {"a", "flavour", "text_blake3"}
    assert create("y").artifact_id != result.artifact_id


def test_a_model_is_resolved_only_for_a_profile_that_needs_it(make_kernel, source):
    asked = []
    resolver = inward.ModelResolver("r", lambda name, *_: asked.append(name))
    profiles = [profile("plain"), profile("picky", accepts=lambda model: bool(model.id))]
    kernel = make_kernel(plugin("p", internalizer_profiles=profiles, model_resolvers=[resolver]))
    internalize.create(kernel, source, model="a", profile="plain")
    with pytest.raises(internalize.ModelError, match="no model 'b'"):
        internalize.create(kernel, source, model="b", profile="picky")
    assert asked == ["b"]


def test_a_build_sees_the_previous_artifact_if_it_is_intact(create_with, source):
    def build(request):
        request.adapter.write_bytes(
            (request.previous.adapter.read_bytes() if request.previous else b"") + b"+"
        )

    def adapter_after_edit(text):
        source.write_text(text)
        return Path(create_with(build=build).artifact_path, "adapter.bin")

    first, second = adapter_after_edit("one"), adapter_after_edit("two")
    assert (first.read_bytes(), second.read_bytes()) == (b"+", b"++")
    flip_byte(first)
    flip_byte(second)
    assert adapter_after_edit("three").read_bytes() == b"+"


def test_a_folder_is_packed_into_the_adapter(create_with, kernel, tmp_path):
    def build(request):
        (request.scratch / "deep").mkdir()
        (request.scratch / "deep" / "weights").write_text("w")
        request.pack(request.scratch)

    internalize.verify(kernel, create_with(build=build).artifact_id).unpack(tmp_path / "out")
    assert (tmp_path / "out" / "deep" / "weights").read_text() == "w"


def test_the_home_is_private(kernel, folder, home):
    internalize.attach(kernel, folder.name, session="s")
    assert {stat.S_IMODE(p.stat().st_mode) for p in [home, *home.rglob("*")]} == {0o700, 0o600}
