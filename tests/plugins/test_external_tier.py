import getpass
from pathlib import Path

import pytest

import inward_external_tier
from inward.capabilities import advertise, external_mount

USER = getpass.getuser()


@pytest.fixture
def kernel(make_kernel):
    return make_kernel(inward_external_tier)


@pytest.mark.parametrize(
    ("path", "mount"),
    [
        ("/mnt/x/y", "/mnt/x"),
        ("/mnt/x", "/mnt/x"),
        ("/mnt", None),
        ("/mntx/y", None),
        ("/mnt/x/../../srv", None),
        ("/media/cdrom/a/b", "/media/cdrom"),
        (f"/media/{USER}/Stick/a", f"/media/{USER}/Stick"),
        (f"/run/media/{USER}/Stick/a", f"/run/media/{USER}/Stick"),
        (f"/media/{USER}", None),
    ],
)
def test_the_mount_point_of_a_path(kernel, path, mount):
    assert external_mount(kernel, Path(path)) == (mount and Path(mount))


def test_the_config_replaces_the_roots(make_kernel, configure):
    configure('[external-tier]\nroots = ["/srv/disks"]')
    kernel = make_kernel(inward_external_tier)
    assert external_mount(kernel, Path("/srv/disks/a/b")) == Path("/srv/disks/a")
    assert external_mount(kernel, Path("/mnt/x/y")) is None


def test_only_mounted_drives_are_advertised_and_never_by_name(
    make_kernel, configure, tmp_path, monkeypatch
):
    for name in ("My Drive", "unmounted"):
        (tmp_path / "disks" / name).mkdir(parents=True)
    (table := tmp_path / "mounts").write_text(
        rf"/dev/sdb1 {tmp_path}/disks/My\040Drive ext4 rw 0 0"
    )
    monkeypatch.setattr("inward.capabilities._tiers.MOUNT_TABLE", table)
    configure(f"[external-tier]\nroots = ['{tmp_path}/disks']")
    external, internal = advertise(make_kernel(inward_external_tier))
    assert (external.id, set(external.attrs)) == ("store.tier.external", {"mounted", "free"})
    assert (internal.id, set(internal.attrs)) == ("store.tier.internal", {"free"})
    assert internal.attrs["free"] > 0


def test_a_read_only_tmpfs_is_no_drive_but_a_read_only_disk_is(kernel, tmp_path, monkeypatch):
    (table := tmp_path / "mounts").write_text(
        "tmpfs /mnt/hidden tmpfs ro,nosuid 0 0\n/dev/sr0 /mnt/disc iso9660 ro 0 0\n"
    )
    monkeypatch.setattr("inward.capabilities._tiers.MOUNT_TABLE", table)
    assert [found.id for found in advertise(kernel)].count("store.tier.external") == 1
