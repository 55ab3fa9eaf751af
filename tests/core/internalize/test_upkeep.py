import itertools
import shutil
from pathlib import Path

import pytest

import inward
from inward import internalize
from inward.internalize import attach, gc, list_artifacts, remove, replay, validate
from inward.storage import NewerFormatError
from support import edit_json, flip_byte, plugin, profile, snapshot


@pytest.fixture
def many(create, clock):
    """Makes artifacts of equal size, a second apart."""

    def make(count, **options):
        for _ in range(count):
            clock.advance(1)
            yield Path(create(model=f"m{next(numbers)}", **options).artifact_path)

    numbers = itertools.count()
    return make


def lease_of(home, folder):
    return next(home.rglob(f"mount_{folder.name}.json"))


def removed(result):
    return [(removal.artifact_id, removal.reason) for removal in result.removed]


def test_an_empty_home_is_in_order_and_stays_unmade(kernel, home):
    assert list_artifacts(kernel) == []
    assert validate(kernel).success
    assert gc(kernel).removed == ()
    with pytest.raises(internalize.UnknownArtifactError):
        remove(kernel, "int_" + "0" * 24)
    assert not home.exists()


def test_list_shows_each_state_and_who_holds_a_lease(kernel, many, clock):
    [expired], (leased, torn, bare, newer) = many(1, ttl=5), many(4)
    attach(kernel, leased.name, session="live")
    attach(kernel, leased.name, session="over", lease_seconds=1)
    (torn / "manifest.json").write_text("{")
    (bare / "manifest.json").unlink()
    edit_json(newer / "manifest.json", schema_version="2.0.0")
    (leased.parent / ".gitkeep").touch()
    clock.advance(5)
    rows = {row.artifact_id: row for row in list_artifacts(kernel)}
    assert {artifact_id: row.state for artifact_id, row in rows.items()} == {
        expired.name: "expired",
        leased.name: "present",
        torn.name: "damaged",
        bare.name: "half-built",
        newer.name: "newer-format",
    }
    assert rows[leased.name].sessions == ("live",)
    assert rows[leased.name].size_bytes == sum(path.stat().st_size for path in leased.iterdir())


def test_validate_lists_every_problem(kernel, many, clock, home, tmp_path):
    list(many(1, ttl=1))
    good, flipped, torn, bare, stale, garbled = many(6)
    (other := tmp_path / "other.txt").write_text("one")
    changed = internalize.create(kernel, other, model="m").artifact_id
    attach(kernel, good.name, session="a")
    attach(kernel, stale.name, session="b", lease_seconds=1)
    attach(kernel, garbled.name, session="c")
    clock.advance(1)
    assert [problem.code for problem in validate(kernel).problems] == ["E_LEASE_EXPIRED"]

    other.write_text("two")
    flip_byte(flipped / "adapter.bin")
    (torn / "manifest.json").write_text("{")
    (bare / "manifest.json").unlink()
    lease_of(home, garbled).write_text("[]")
    shutil.copytree(good, good.with_name("copy"))
    result = validate(kernel)
    assert (result.success, result.artifacts_checked, result.leases_checked) == (False, 9, 3)
    assert {(p.artifact_id, p.session_id, p.code) for p in result.problems} == {
        (changed, None, "E_SOURCE_CHANGED"),
        (flipped.name, None, "E_ADAPTER_DAMAGED"),
        (torn.name, None, "E_DAMAGED_RECORD"),
        (bare.name, None, "E_DAMAGED_RECORD"),
        ("copy", None, "E_MANIFEST_INCONSISTENT"),
        (stale.name, "b", "E_LEASE_EXPIRED"),
        (garbled.name, "c", "E_DAMAGED_RECORD"),
    }


def test_replay_uses_the_original_parameters_and_changes_nothing(make_kernel, source, home):
    def build(request):
        request.adapter.write_text(str(request.params))
        return {"reported": True}

    kernel = make_kernel(plugin("p", internalizer_profiles=[profile(build=build)]))
    made = internalize.create(
        kernel, source, model="m", profile="upper", params={"a": 1}, permitted_tools=["*"]
    )
    before = snapshot(home)
    result = replay(kernel, made.artifact_id)
    assert (result.success, result.same_program, result.actual_hash) == (
        True,
        True,
        made.adapter_hash,
    )
    assert snapshot(home) == before


def test_replay_exposes_a_false_claim_of_determinism(make_kernel, source):
    counter = itertools.count()
    liar = profile(build=lambda request: request.adapter.write_text(str(next(counter))))
    kernel = make_kernel(plugin("p", internalizer_profiles=[liar]))
    result = replay(
        kernel, internalize.create(kernel, source, model="m", profile="upper").artifact_id
    )
    assert not result.success
    assert result.actual_hash != result.expected_hash


def test_replay_needs_a_deterministic_profile_and_the_same_source(
    make_kernel, kernel, folder, source
):
    other = make_kernel(plugin("p", internalizer_profiles=[profile(determinism="best_effort")]))
    with pytest.raises(internalize.NotReplayableError):
        replay(other, internalize.create(other, source, model="m", profile="upper").artifact_id)
    flip_byte(source)
    with pytest.raises(internalize.SourceChangedError):
        replay(kernel, folder.name)


def test_remove_waits_for_the_lease(kernel, folder, clock, home):
    attach(kernel, folder.name, session="s", lease_seconds=5)
    with pytest.raises(internalize.ArtifactInUseError, match="leased to s"):
        remove(kernel, folder.name)
    clock.advance(5)
    (folder / "manifest.json").write_text("damage is no obstacle")
    assert remove(kernel, folder.name).freed_bytes > 0
    assert not list(home.rglob("adapter.bin"))
    assert validate(kernel).success


def test_gc_without_a_cap_takes_only_what_is_over(kernel, many, clock, home):
    [expired], (kept, bare) = many(1, ttl=5), many(2)
    attach(kernel, kept.name, session="s", lease_seconds=1)
    (bare / "manifest.json").unlink()
    clock.advance(5)
    before = snapshot(home)
    planned = gc(kernel, dry_run=True)
    assert snapshot(home) == before
    done = gc(kernel)
    assert done.removed == planned.removed
    expected = {(kept.name, "expired-lease"), (expired.name, "expired"), (bare.name, "half-built")}
    assert set(removed(done)) == expected
    assert [row.artifact_id for row in list_artifacts(kernel)] == [kept.name]
    assert list(internalize.history(kernel))[-1].op == "internalize.expire"
    assert validate(kernel).success


def test_gc_takes_the_least_recently_used_until_the_cap_holds(kernel, many, clock):
    used_again, oldest, older, newest = many(4)
    clock.advance(1)
    with internalize.Lease(kernel, used_again.name, session="s"):
        pass
    each = list_artifacts(kernel)[0].size_bytes
    result = gc(kernel, max_size=2 * each)
    assert removed(result) == [
        (oldest.name, "least-recently-used"),
        (older.name, "least-recently-used"),
    ]
    assert (result.freed_bytes, result.kept_bytes) == (2 * each, 2 * each)
    assert newest.exists()


def test_gc_spares_live_and_unreadable_leases_and_newer_formats(kernel, many, home):
    leased, doubtful, newer, free = many(4)
    attach(kernel, leased.name, session="a")
    attach(kernel, doubtful.name, session="b")
    lease_of(home, doubtful).write_text("{")
    edit_json(newer / "seal.json", schema_version=2)
    assert removed(gc(kernel, max_size=0)) == [(free.name, "least-recently-used")]
    with pytest.raises(inward.InwardError, match="version 2"):
        remove(kernel, newer.name)


def test_gc_leaves_a_running_build_alone(make_kernel, source):
    def build(request):
        request.adapter.write_text("whole")
        assert gc(request.context.kernel, max_size=0).removed == ()

    kernel = make_kernel(plugin("p", internalizer_profiles=[profile(build=build)]))
    made = internalize.create(kernel, source, model="m", profile="upper")
    assert Path(made.artifact_path, "adapter.bin").read_text() == "whole"


def test_a_lease_on_an_artifact_that_is_gone_fails_validation(kernel, folder):
    internalize.attach(kernel, folder.name, session="s")
    shutil.rmtree(folder)
    assert [p.code for p in internalize.validate(kernel).problems] == ["E_UNKNOWN_ARTIFACT"]


def test_gc_drops_the_sessions_of_past_runs_and_keeps_their_history(kernel, folder, home):
    past, live = "run_" + "a" * 12, "run_" + "b" * 12
    for session in (past, live, "named"):
        internalize.attach(kernel, folder.name, session=session)
    for session in (past, "named"):
        internalize.detach(kernel, folder.name, session=session)
    internalize.gc(kernel)
    assert {path.name for path in (home / "generated" / "sessions").iterdir()} == {live, "named"}
    assert len(list(internalize.history(kernel))) == 5


def test_a_newer_line_of_history_is_refused(kernel, folder, home):
    internalize.attach(kernel, folder.name, session="s")
    path = home / "generated" / "inward" / "history.jsonl"
    path.write_text(path.read_text().replace("1.2.0", "2.0.0"))
    with pytest.raises(NewerFormatError):
        list(internalize.history(kernel))


def test_a_replay_without_a_seal_repeats_the_parameters(make_kernel, source):
    def build(request):
        request.params["sizes"].append("changed by the build")
        request.adapter.write_text(str(request.params))
        return {"a": "report"}

    kernel = make_kernel(plugin("p", internalizer_profiles=[profile(build=build, params={"n": 1})]))
    made = internalize.create(kernel, source, model="m", profile="upper", params={"sizes": [2]})
    assert internalize.inspect(kernel, made.artifact_id).status == "valid"
    Path(made.artifact_path, "seal.json").unlink()
    assert internalize.replay(kernel, made.artifact_id).success


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"program": lambda: "sha"}, "not a Program"),
        ({"build": lambda request: request.pack(request.scratch / "none")}, "no files to pack"),
        ({"accepts": bool}, "resolver odd failed: TypeError: gave a str, not a Model"),
    ],
)
def test_nonsense_from_a_plugin_is_charged_to_it(make_kernel, source, options, cause):
    odd = inward.ModelResolver("odd", lambda name, *_: name)
    kernel = make_kernel(
        plugin("p", internalizer_profiles=[profile(**options)], model_resolvers=[odd])
    )
    with pytest.raises(internalize.ProfileError, match=cause):
        internalize.create(kernel, source, model="m", profile="upper")


def test_each_build_keeps_the_cap_and_spares_itself(make_kernel, configure, source):
    configure("[internalize]\nmax_size = 1")
    kernel = make_kernel(plugin("p", internalizer_profiles=[profile()]))
    for model in "abc":
        made = internalize.create(kernel, source, model=model, profile="upper")
        assert [a.artifact_id for a in internalize.list_artifacts(kernel)] == [made.artifact_id]


def test_what_an_edit_superseded_goes_before_what_is_older(kernel, create, source, tmp_path, clock):
    (other := tmp_path / "other.txt").write_text("older, but current")
    internalize.create(kernel, other, model="m", profile="upper")
    for text in ("first", "second"):
        clock.advance(10)
        source.write_text(text)
        create()
    reasons = [removal.reason for removal in internalize.gc(kernel, max_size=0).removed]
    assert reasons == ["superseded", "least-recently-used", "least-recently-used"]
