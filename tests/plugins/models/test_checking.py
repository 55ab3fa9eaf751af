"""The three checks, trust, and each row of what a model advertises."""

import getpass
import os
import shutil
import sys
import time

import pytest
from attrs import evolve

import inward
import inward_models as models
from inward.capabilities import advertise
from inward.internalize import ModelError, resolve_model
from support import flip_byte, snapshot
from support.weights import write_gguf


def hashes(report):
    return [file.blake3 for file in report.files if file.role == "weights"]


def states(kernel, *modes):
    return [models.verify(kernel, "m", mode=mode).state for mode in modes]


@pytest.fixture(scope="session")
def opened():
    """Every path that this process opens, as Python's audit hook reports it."""
    paths = set()
    sys.addaudithook(lambda event, args: event == "open" and paths.add(str(args[0])))
    return paths


def test_a_flipped_byte_with_its_size_and_time_kept(kernel, adopted, shard, offered):
    flip_byte(shard)
    assert states(kernel, "stat", "lazy", "stat") == ["ready", "refused", "refused"]
    assert offered() == [("degraded", [])]
    flip_byte(shard)
    assert states(kernel, "stat", "lazy", "full", "stat") == [
        "refused",
        "refused",
        "ready",
        "ready",
    ]


def test_only_a_changed_file_is_read_again_and_advertising_reads_none(
    kernel, adopted, folder, shard, opened
):
    def read_by(action):
        time.sleep(0.02)  # a stamp from the very tick of a change is not relied on
        opened.clear()
        action()
        return {os.path.basename(path) for path in opened if path.startswith(str(folder))}

    assert len(read_by(lambda: states(kernel, "full"))) == 6
    shard.touch()
    assert read_by(lambda: (advertise(kernel), states(kernel, "stat"))) == set()
    assert read_by(lambda: resolve_model(kernel, "m")) == {shard.name}
    assert read_by(lambda: resolve_model(kernel, "m")) == set()


def lead_out(shard):
    shard.symlink_to(shard.rename(shard.parent.with_name("outside")))


@pytest.mark.parametrize(
    "damage",
    [
        lambda shard: os.truncate(shard, 5),
        lead_out,
        lambda shard: (shard.unlink(), shard.mkdir()),
        lambda shard: (shard.unlink(), shard.with_name("adapter_config.json").touch()),
    ],
)
def test_stat_alone_refuses(kernel, adopted, shard, offered, damage):
    damage(shard)
    assert states(kernel, "stat") == ["refused"]
    assert offered() == [("degraded", [])]


def test_a_stored_refusal_outlasts_a_missing_root_or_file(kernel, adopted, folder, shard):
    flip_byte(shard)
    states(kernel, "full")
    shard.unlink()
    assert states(kernel, "full") == ["refused"]
    shutil.rmtree(folder)
    assert states(kernel, "full") == ["refused"]


def test_ready_models_are_advertised_once_each_in_id_order(kernel, write_model, offered):
    reports = [models.adopt(kernel, write_model(f"m{n}", salt=n % 4)) for n in range(5)]
    next(reports[4].root.glob("*.safetensors")).unlink()
    in_order = sorted(reports[:4], key=lambda report: report.id)
    assert offered() == [("available", [f"model:{r.id}", *hashes(r)]) for r in in_order]


def test_a_hidden_model_is_usable_but_not_advertised(kernel, adopted, offered):
    models.hide(kernel, "m")
    assert (offered(), resolve_model(kernel, "m").id) == ([], adopted.id)
    models.hide(kernel, "m", hidden=False)
    assert len(offered()) == 1


def test_what_is_left_of_a_model_is_advertised_without_its_marker(
    kernel, adopted, folder, shard, offered
):
    (folder / "config.json").unlink()
    assert offered() == [("degraded", hashes(adopted))]
    shard.unlink()
    assert offered() == [("degraded", hashes(adopted)[:1])]
    assert set(models.verify(kernel, "m").bad_files) == {"config.json", shard.name}
    next(folder.glob("*.safetensors")).unlink()
    assert offered() == []
    shutil.rmtree(folder)
    report = models.verify(kernel, "m")
    assert (report.state, report.detached, offered()) == ("degraded", True, [])


def test_damaged_trust_lets_nothing_through(kernel, adopted, home, offered):
    (home / "models" / "trust.json").write_text("{")
    assert (offered(), states(kernel, "full")) == ([], ["unchecked"])
    with pytest.raises(ModelError, match="trust.json is damaged"):
        resolve_model(kernel, "m")


@pytest.mark.parametrize(
    "part", [lambda r: f"model:{r.id}", lambda r: r.signer.upper(), lambda r: hashes(r)[1]]
)
def test_a_revoked_model_is_not_run_however_it_is_named(kernel, adopted, folder, offered, part):
    models.revoke(kernel, part(adopted))
    assert offered() == [("degraded", [])]
    for name in ("m", str(folder), adopted.id):
        with pytest.raises(ModelError, match="is revoked"):
            resolve_model(kernel, name)
    models.revoke(kernel, part(adopted), undo=True)
    assert states(kernel, "lazy") == ["ready"]


def test_a_node_whose_key_is_revoked_signs_with_a_new_one(kernel, adopted, folder):
    models.revoke(kernel, adopted.signer)
    with pytest.raises(inward.InwardError, match="is revoked"):
        models.trust(kernel, adopted.signer)
    again = models.adopt(kernel, folder, name="m")
    assert (again.state, again.signer != adopted.signer) == ("ready", True)


def test_an_import_is_untrusted_until_its_signer_is_pinned(
    kernel, other_node, folder, write_model, offered
):
    theirs = models.adopt(other_node, folder, name="m")
    signed, copy = models.export(other_node, "m"), write_model("copy")
    with pytest.raises(ModelError, match="does not match its signature"):
        models.import_model(kernel, evolve(signed, redistributable=True), copy)
    assert models.import_model(kernel, signed, copy).state == "untrusted"
    assert offered() == [("degraded", [])]
    models.trust(kernel, theirs.signer)
    assert offered() == [("available", [f"model:{theirs.id}", *hashes(theirs)])]
    assert (
        models.import_model(kernel, signed, write_model("bad", salt="x"), name="b").state
        == "refused"
    )


def test_an_edited_entry_is_untrusted(kernel, adopted, home):
    entry = next(home.glob("models/entries/*"))
    entry.write_text(entry.read_text().replace(hashes(adopted)[0], "0" * 64))
    assert states(kernel, "stat") == ["untrusted"]


@pytest.mark.slow
def test_a_manifest_travels_through_the_command_line(cli, tmp_path):
    write_gguf(tmp_path / "a.gguf")
    made = cli("models", "adopt", tmp_path / "a.gguf").json
    exported = cli("models", "export", "a").stdout
    assert str(tmp_path) not in exported
    (tmp_path / "a.json").write_text(exported, "utf-16")
    there = "--home", tmp_path / "there"
    renamed = (tmp_path / "a.gguf").rename(tmp_path / "b.gguf")
    done = cli("models", "import", tmp_path / "a.json", "--root", renamed, *there)
    assert f"inward models trust {made['signer']}" in done.stderr
    cli("models", "trust", made["signer"], *there)
    assert cli("models", "verify", "a", *there).json["id"] == made["id"]
    assert cli("models", "revoke", "a", *there).json["revoked"] == [made["id"]]
    escaping = exported.replace('"a.gguf"', '"../a.gguf"')
    refusal = cli("models", "import", "-", "--root", tmp_path, input=escaping, code=1)
    assert "not a plain path" in refusal.stderr


def test_a_first_use_adopts_and_then_follows_saved_changes_but_not_damage(
    kernel, folder, shard, write_model
):
    first = resolve_model(kernel, str(folder))
    assert [(r.name, r.id) for r in models.list_models(kernel)] == [(str(folder), first.id)]
    os.utime(write_model(salt="new") / shard.name, (1, 1))
    assert resolve_model(kernel, str(folder)).id != first.id
    flip_byte(shard)
    for _ in range(2):
        with pytest.raises(ModelError, match=f"is refused: {shard.name} has the hash"):
            resolve_model(kernel, f"{folder}/")
        shard.touch()


def test_a_chosen_name_pins_the_content_and_is_the_models_one_name(kernel, folder, write_model):
    resolve_model(kernel, str(folder))
    models.adopt(kernel, folder, name="m")
    assert [report.name for report in models.list_models(kernel)] == ["m"]
    assert resolve_model(kernel, str(folder)) == resolve_model(kernel, "m")
    write_model(salt="new")
    with pytest.raises(ModelError, match="is refused"):
        resolve_model(kernel, str(folder))


def test_listing_and_advertising_write_nothing(kernel, adopted, shard, home):
    shard.touch()
    before = snapshot(home)
    assert (len(models.list_models(kernel)), len(advertise(kernel))) == (1, 2)
    assert snapshot(home) == before


def test_a_drive_that_is_only_a_folder_is_detached_when_it_is_empty(
    kernel, write_model, disks, offered
):
    folder = write_model("disks/x/m")
    report = models.adopt(kernel, folder)
    (disks / "x" / "other").touch()
    shutil.rmtree(folder)
    assert (report.tier, offered()) == ("external", [])
    (disks / "x" / "other").unlink()
    assert offered() == [("degraded", [f"model:{report.id}", *hashes(report)])]


@pytest.mark.slow
def test_an_ejected_drive_degrades_its_models_and_all_recovers(
    cli, mounts, disks, write_model, folder, tmp_path
):
    def inward(*args, **options):
        return cli(*args, prefix=mounts.prefix, **options)

    def advertised():
        for form in ("nfd", "json"):
            done = inward("capabilities", "--strict", "--format", form)
            for secret in (tmp_path.name, "Label", "secret", "my model", getpass.getuser()):
                assert secret not in done.stdout
        drives = [(c["state"], c["attrs"]["mounted"]) for c in done.json if "external" in c["id"]]
        return drives, {
            c["attrs"]["shards"][0]: c["state"] for c in done.json if "model" in c["id"]
        }

    (drive := disks / "My Label").mkdir(parents=True)
    write_model("platter/secret-a", salt="a")
    write_model("platter/secret-b", salt="b")
    mount = "mount", "--bind", tmp_path / "platter", drive
    mounts.run(*mount)
    (tmp_path / "cache").symlink_to(drive)
    places = folder, drive / "secret-a", tmp_path / "cache" / "secret-b"
    inner, *outer = (f"model:{inward('models', 'adopt', p).json['id']}" for p in places)
    attached = [("available", True)], dict.fromkeys([inner, *outer], "available")
    assert advertised() == attached

    mounts.run("umount", drive)
    (drive / "left behind").touch()
    detached = [("degraded", False)], {inner: "available"} | dict.fromkeys(outer, "degraded")
    assert advertised() == detached
    assert inward("models", "verify", "secret-b", code=1).json["reason"] == "its drive is detached"
    assert inward("models", "verify", "my model").json["state"] == "ready"

    mounts.run(*mount)
    assert advertised() == attached
    assert inward("models", "verify", "secret-b").json["state"] == "ready"


def test_no_edit_lifts_a_revocation_and_a_cut_shard_is_not_signed_anew(kernel, folder, write_model):
    models.revoke(kernel, resolve_model(kernel, str(folder)).id)
    (folder / "config.json").write_text("edited")
    resolve_model(kernel, str(other := write_model("other", salt="x")))
    os.truncate(cut := next(other.glob("*.safetensors")), 10)
    os.utime(cut, (1, 1))
    for place in (folder, other):
        with pytest.raises(ModelError, match="is refused"):
            resolve_model(kernel, str(place))


def test_an_import_at_a_wrong_root_leaves_a_working_entry(kernel, adopted, tmp_path):
    with pytest.raises(ModelError, match="lacks its right files"):
        models.import_model(kernel, models.export(kernel, "m"), tmp_path)
    assert states(kernel, "full") == ["ready"]
