"""No name and no link leads out of the home."""

import os
import shutil
from contextlib import suppress

import pytest

from inward import InwardError, internalize
from inward.storage import DamagedRecordError, UnsafePathError
from support import edit_json, snapshot

BAD_NAMES = ["", ".", "..", "../x", "a/b", "/etc", "a\\b", "a\0b", "a\nb", "\udcff", "x" * 300]


@pytest.fixture
def outside(tmp_path, folder):
    """A whole copy of the artifact outside the home, which must stay as it is."""
    copy = shutil.copytree(folder, tmp_path / "outside" / folder.name)
    before = snapshot(copy.parent)
    yield copy
    assert snapshot(copy.parent) == before


def by_id(kernel):
    leasing = (internalize.attach, internalize.detach, internalize.use)
    others = (internalize.inspect, internalize.verify, internalize.replay, internalize.remove)
    yield from (lambda name, f=f: f(kernel, name, session="s") for f in leasing)
    yield from (lambda name, f=f: f(kernel, name) for f in others)


@pytest.mark.parametrize("name", BAD_NAMES, ids=lambda name: ascii(name[:8]))
def test_an_unsafe_id_session_or_profile_is_refused(kernel, create, folder, tmp_path, name):
    before = snapshot(tmp_path)
    attempts = [
        *by_id(kernel),
        lambda session: internalize.attach(kernel, folder.name, session=session),
        lambda session: internalize.detach(kernel, folder.name, session=session),
        lambda profile: create(profile=profile),
    ]
    for attempt in attempts:
        with pytest.raises(UnsafePathError):
            attempt(name)
    assert snapshot(tmp_path) == before


def test_an_ordinary_name_in_any_script_is_a_session(kernel, folder):
    assert internalize.attach(kernel, folder.name, session="Büro 日本.v2").success


def test_a_link_in_place_of_an_artifact(kernel, create, folder, outside):
    shutil.rmtree(folder)
    folder.symlink_to(outside)
    for attempt in [*by_id(kernel), lambda _: create()]:
        with pytest.raises((UnsafePathError, internalize.NotAttachedError)):
            attempt(folder.name)
    assert internalize.gc(kernel, max_size=0).removed == ()
    assert internalize.validate(kernel).problems[0].code == "E_UNSAFE_PATH"


@pytest.mark.parametrize("place", ["s", "s/internalize_mounts"])
def test_a_link_in_place_of_a_session(kernel, folder, outside, home, place):
    (link := home / "generated" / "sessions" / place).parent.mkdir(parents=True)
    link.symlink_to(outside)
    for operation in (internalize.attach, internalize.detach):
        with pytest.raises(UnsafePathError):
            operation(kernel, folder.name, session="s")
    assert internalize.gc(kernel).removed == ()
    assert internalize.validate(kernel).problems[0].session_id == "s"


def test_a_link_in_place_of_a_lease_is_replaced_not_written_through(kernel, folder, outside, home):
    lease = home / "generated/sessions/s/internalize_mounts" / f"mount_{folder.name}.json"
    lease.parent.mkdir(parents=True)
    lease.symlink_to(outside / "manifest.json")
    with pytest.raises(UnsafePathError):
        internalize.use(kernel, folder.name, session="s")
    internalize.attach(kernel, folder.name, session="s")
    assert not lease.is_symlink()


@pytest.mark.parametrize("way", ["absolute", "dots", "link", "self", "nul", "long"])
def test_an_adapter_path_that_leaves_its_folder(kernel, unsealed, outside, way):
    target = outside / "adapter.bin"
    (unsealed / "link").symlink_to(target)
    paths = {"absolute": str(target), "dots": os.path.relpath(target, unsealed), "link": "link"}
    paths |= {"self": "..", "nul": "a\0b", "long": "x" * 5000}
    edit_json(unsealed / "manifest.json", adapter_path=paths[way])
    integrity = internalize.inspect(kernel, unsealed.name).integrity
    assert (integrity.adapter_hash_valid, integrity.manifest_consistent) == (False, False)
    with pytest.raises(InwardError, match="not a regular file inside"):
        internalize.attach(kernel, unsealed.name, session="s")
    internalize.remove(kernel, unsealed.name)


@pytest.mark.parametrize("name", ["manifest.json", "seal.json", "adapter.bin"])
def test_a_pipe_in_place_of_a_file_never_blocks(kernel, create, folder, name):
    (folder / name).unlink()
    os.mkfifo(folder / name)
    with pytest.raises((DamagedRecordError, internalize.AdapterDamagedError)):
        internalize.verify(kernel, folder.name)
    assert create().rebuild_reason


@pytest.mark.parametrize(
    "place",
    [
        "inward",
        "inward/store.lock",
        "inward/history.jsonl",
        "artifacts/inward",
        *(f"artifacts/inward/{name}" for name in ("trash", "retired", "building")),
    ],
)
def test_a_link_in_place_of_inwards_own_files(kernel, create, folder, outside, home, place):
    link = home / "generated" / place
    shutil.rmtree(link, ignore_errors=True)
    link.symlink_to(outside.parent / "new" if link.suffix else outside.parent)
    with pytest.raises(UnsafePathError):
        internalize.attach(kernel, folder.name, session="s")
    for attempt in (lambda: internalize.gc(kernel, max_size=0), lambda: create(ttl=5)):
        with suppress(UnsafePathError):
            attempt()
