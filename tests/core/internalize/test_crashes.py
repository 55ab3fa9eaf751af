"""A real SIGKILL before each system call of an operation, and a real full or read-only disk."""

import itertools
import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import inward
from inward import internalize
from support import plugin, profile

WRITING_CALLS = {"open", "write", "flush", "fsync", "mkdir", "rename", "replace", "unlink", "rmdir"}


def killed_at(point, operation):
    """Run it in a child that dies before that writing call. False once it gets to its end."""
    if not (child := os.fork()):
        calls = itertools.count()

        def watch(_frame, event, function):
            if event == "c_call" and function.__name__ in WRITING_CALLS and next(calls) == point:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.setprofile(watch)
            operation()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


@pytest.fixture
def crashes(home, tmp_path):
    """Yields after each possible crash of an operation, each time from the same home."""

    def each(operation):
        home.mkdir(exist_ok=True)
        start = shutil.copytree(home, tmp_path / "start")
        for point in itertools.count():
            shutil.rmtree(home)
            shutil.copytree(start, home)
            if not killed_at(point, operation):
                break
            yield
        assert point > 10, "the operation was hardly watched"

    return each


def statuses(kernel):
    ids = (row.artifact_id for row in internalize.list_artifacts(kernel))
    return {artifact_id: internalize.inspect(kernel, artifact_id).status for artifact_id in ids}


@pytest.mark.slow
def test_a_killed_create(kernel, create, crashes, home):
    kept = create(model="kept").artifact_id
    for _ in crashes(create):
        assert statuses(kernel)[kept] == "valid"
        assert internalize.validate(kernel).success
        internalize.gc(kernel)
        assert len(list(home.rglob("adapter.bin"))) == len(statuses(kernel))
        assert internalize.inspect(kernel, create().artifact_id).status == "valid"


@pytest.mark.slow
def test_a_killed_rebuild_leaves_the_old_or_the_new(make_kernel, source, crashes):
    def create(word):
        program = inward.Program(word, word)
        maker = profile(build=lambda r: r.adapter.write_text(word), program=lambda: program)
        kernel = make_kernel(plugin("p", internalizer_profiles=[maker]))
        return internalize.create(kernel, source, model="m", profile="upper")

    artifact_id, kernel, seen = create("old").artifact_id, make_kernel(), set()
    for _ in crashes(lambda: create("new")):
        seen.add(found := internalize.verify(kernel, artifact_id).adapter.read_text())
        with internalize.Lease(kernel, artifact_id, session="s") as lease:
            assert lease.use().adapter.read_text() == found
        assert Path(create("new").artifact_path, "adapter.bin").read_text() == "new"
    assert seen == {"old", "new"}


@pytest.mark.parametrize("operation", [internalize.attach, internalize.detach])
def test_a_killed_attach_or_detach(kernel, folder, crashes, operation):
    internalize.attach(kernel, folder.name, session="other")
    if operation is internalize.detach:
        internalize.attach(kernel, folder.name, session="s")
    for _ in crashes(lambda: operation(kernel, folder.name, session="s")):
        assert internalize.validate(kernel).success
        [row] = internalize.list_artifacts(kernel)
        assert "other" in row.sessions
        assert set(row.sessions) <= {event.session_id for event in internalize.history(kernel)}
        with internalize.Lease(kernel, folder.name, session="s") as lease:
            assert lease.use().id == folder.name


@pytest.mark.slow
def test_a_killed_gc(kernel, create, folder, crashes, clock, home):
    internalize.attach(kernel, folder.name, session="s")
    internalize.attach(kernel, create(ttl=5).artifact_id, session="s")
    create(model="unused")
    clock.advance(5)
    for _ in crashes(lambda: internalize.gc(kernel, max_size=0)):
        assert set(statuses(kernel).values()) <= {"valid", "expired"}
        assert internalize.use(kernel, folder.name, session="s").id == folder.name
        internalize.gc(kernel, max_size=0)
        assert list(home.rglob("adapter.bin")) == [folder / "adapter.bin"]
        assert internalize.validate(kernel).success


def fill(disk, leaving):
    with suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))
    os.truncate(disk / "filler", (disk / "filler").stat().st_size - leaving)


def test_a_disk_that_fills_at_each_point(mounts, tmp_path, source):
    disk, refusals = mounts.tmpfs(tmp_path / "disk", "256k"), 0
    source.write_text("x" * 10_000)
    for pages in range(12):
        shutil.rmtree(disk / "home", ignore_errors=True)
        kernel = inward.Kernel([plugin("p", internalizer_profiles=[profile()])], home=disk / "home")

        def lifecycle(model, kernel=kernel):
            made = internalize.create(kernel, source, model=model, profile="upper")
            with internalize.Lease(kernel, made.artifact_id, session=model):
                return made.artifact_id

        kept = lifecycle("kept")
        fill(disk, leaving=pages * 4096)
        try:
            lifecycle("new")
        except inward.InwardError as error:
            refusals += 1
            assert error.code == "E_DISK_FULL"  # noqa: PT017
        assert statuses(kernel)[kept] == "valid"
        assert internalize.validate(kernel).success
        (disk / "filler").unlink()
        new = lifecycle("new")
        assert statuses(kernel) == {kept: "valid", new: "valid"}
    assert 5 < refusals < 12


def test_gc_frees_a_full_disk(mounts, tmp_path, source, clock):
    disk = mounts.tmpfs(tmp_path / "disk", "256k")
    plugins = [plugin("p", internalizer_profiles=[profile()])]
    kernel = inward.Kernel(plugins, home=disk / "home", clock=clock)
    made = internalize.create(kernel, source, model="m", profile="upper")
    internalize.attach(kernel, made.artifact_id, session="s", lease_seconds=1)
    clock.advance(1)
    fill(disk, leaving=0)
    assert internalize.gc(kernel, max_size=0).kept_bytes == 0


def test_a_read_only_home_can_be_read_and_says_why_not_written(cli, mounts, tmp_path, source):
    cli.home = mounts.tmpfs(tmp_path / "disk", "1m") / "home"
    target = "--id", cli.create(source).json["artifact_id"]
    mounts.run("mount", "-o", "remount,ro,bind", tmp_path / "disk")
    assert cli.create(source).json["cache_hit"]
    for reading in (["inspect", *target], ["list"], ["validate"], ["gc", "--dry-run"]):
        cli("internalize", *reading)
    for refusal in (
        cli.create(source, "--ttl=9", code=1),
        cli("internalize", "attach", *target, "--session=s", code=1),
        cli("internalize", "gc", code=1),
    ):
        assert "Read-only file system" in refusal.error["message"]
