import json
import multiprocessing
import time
from contextlib import suppress

import pytest

import inward
from inward import internalize
from support import plugin, profile, wait_until

fork = multiprocessing.get_context("fork")


@pytest.mark.slow
def test_sixteen_processes_build_once(cli, source, tmp_path):
    log = tmp_path / "builds"
    cli.install(
        "counted",
        f"""
        import time
        def build(request):
            with open({str(log)!r}, "a") as log:
                log.write("built\\n")
            time.sleep(3)
            request.adapter.write_text(request.text)
        @inward.hookimpl
        def inward_internalizer_profiles():
            yield inward.Profile("counted", version="1", adapter_format="x", build=build,
                                 determinism="deterministic")
        """,
    )
    command = "internalize", "create", "--source", source, "--model=m", "--profile=counted"
    processes = [cli.start(*command) for _ in range(16)]
    results = [json.loads(process.communicate()[0]) for process in processes]
    assert log.read_text() == "built\n"
    assert sorted(result.pop("cache_hit") for result in results) == [False] + [True] * 15
    assert all(result == results[0] for result in results)


@pytest.fixture
def meanwhile():
    """Repeats something in another process until the test is over."""
    stop, processes = fork.Event(), []

    def start(function):
        def repeat():
            while not stop.is_set():
                function()

        processes.append(fork.Process(target=repeat))
        processes[-1].start()

    yield start
    stop.set()
    for process in processes:
        process.join()
        assert process.exitcode == 0


def test_gc_never_removes_what_was_leased(kernel, create, meanwhile):
    sweeps = fork.Value("i", 0)

    def sweep():
        time.sleep(0.002 * (sweeps.value % 5))  # unpaced, it would win nearly every race
        internalize.gc(kernel, max_size=0)
        sweeps.value += 1

    def wait_for_a_whole_sweep():
        seen = sweeps.value
        wait_until(lambda: sweeps.value >= seen + 2)

    meanwhile(sweep)
    for _ in range(10):
        artifact_id = wait_until(lambda: attach_unless_swept(kernel, create().artifact_id))
        wait_for_a_whole_sweep()
        assert internalize.use(kernel, artifact_id, session="s").adapter.read_bytes()
        internalize.detach(kernel, artifact_id, session="s")
    wait_for_a_whole_sweep()
    assert not internalize.list_artifacts(kernel)


def attach_unless_swept(kernel, artifact_id):
    with suppress(internalize.UnknownArtifactError):
        return internalize.attach(kernel, artifact_id, session="s").artifact_id


def test_a_gc_between_the_check_and_the_lease_is_noticed(kernel, folder, monkeypatch):
    from inward.internalize import _attachments

    new_lease = _attachments._new_lease
    monkeypatch.setattr(
        _attachments,
        "_new_lease",
        lambda *args: internalize.gc(kernel, max_size=0) and new_lease(*args),
    )
    with pytest.raises(internalize.UnknownArtifactError):
        internalize.attach(kernel, folder.name, session="s")


def test_a_reader_never_sees_half_a_rebuild(make_kernel, source, meanwhile):
    def create(word):
        program = inward.Program(word, word)
        maker = profile(build=lambda r: r.adapter.write_text(word * 9999), program=lambda: program)
        kernel = make_kernel(plugin("p", internalizer_profiles=[maker]))
        return internalize.create(kernel, source, model="m", profile="upper")

    artifact_id, kernel = create("a").artifact_id, make_kernel()
    meanwhile(lambda: create("b") and create("a"))
    changes, last = 0, None
    for _ in range(100_000):
        result = internalize.inspect(kernel, artifact_id)
        assert result.status == "valid"
        changes, last = changes + (result.manifest.binary_hash != last), result.manifest.binary_hash
        if changes == 40:
            return
    pytest.fail("the rebuilds hardly ran")
