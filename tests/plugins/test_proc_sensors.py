import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

import inward_proc_sensors
from inward.capabilities import advertise
from inward.conditions import as_record, sense
from inward_proc_sensors._cgroups import hierarchy
from support import need
from support.mounts import Mounts


@pytest.fixture
def machine(tmp_path, configure, make_kernel):
    """A kernel that sees only the given files, for a machine that cannot be had here."""

    def make(files):
        for name, content in files.items():
            (path := tmp_path / "root" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
        configure(f"[proc-sensors]\nroot = '{tmp_path / 'root'}'")
        return make_kernel(inward_proc_sensors)

    return make


def test_the_real_machine_agrees_with_psutil(make_kernel):
    kernel = make_kernel(inward_proc_sensors)
    record, offered = as_record(sense(kernel)), {c.id: c.attrs for c in advertise(kernel)}
    assert list(record)[:2] == ["load_avg_1m", "mem_available_kb"]
    assert record["load_avg_1m"] == pytest.approx(psutil.getloadavg()[0], abs=1)
    available = psutil.virtual_memory().available
    assert record["mem_available_kb"] * 1024 == pytest.approx(available, rel=0.2)
    assert list(offered)[-3:] == [f"cpu.arch.{os.uname().machine}", "mem.system", "os.linux"]
    assert 0 < offered["mem.system"]["free"] <= offered["mem.system"]["total"]
    assert not kernel.problems


def test_each_figure_comes_from_its_own_line(machine):
    kernel = machine(
        {
            "proc/loadavg": "1.25 2.00 3.00 1/100 42\n",
            "proc/meminfo": "MemTotal:  900 kB\nMemFree:  100 kB\nMemAvailable:  400 kB\n",
            "proc/pressure/io": "some avg10=7.50 avg60=1.00 avg300=0.00 total=5\nfull avg10=2.00\n",
        }
    )
    expected = {"load_avg_1m": 1.25, "mem_available_kb": 400, "io_pressure_10s": 7.5}
    assert as_record(sense(kernel)).items() >= expected.items()
    [memory] = [c for c in advertise(kernel) if c.id == "mem.system"]
    assert memory.attrs == {"total": 921_600, "free": 409_600}


@pytest.mark.parametrize("content", [None, "", "nan nan", "-1 0", "MemAvailable: lots kB"])
def test_a_missing_or_odd_proc_gives_absences_never_zeros(machine, content):
    names = ["proc/loadavg", "proc/meminfo", "proc/pressure/cpu", "proc/cpuinfo"]
    kernel = machine({} if content is None else dict.fromkeys(names, content))
    assert as_record(sense(kernel)) == {}
    assert "mem.system" not in [capability.id for capability in advertise(kernel)]
    assert not kernel.problems


@pytest.mark.parametrize(
    ("script", "attrs"),
    [
        (None, []),
        ("echo 'No devices were found'; exit 6", []),
        (
            "echo 'NVIDIA H100, 81559, 81000, 9.0, Default'\n"
            "echo 'GB10, [N/A], [N/A], 12.1, Default'",
            [
                {
                    "model": "NVIDIA H100",
                    "total": 81559 << 20,
                    "free": 81000 << 20,
                    "compute_capability": 9,
                },
                {"model": "GB10", "compute_capability": 12.1},
            ],
        ),
    ],
)
def test_gpus_that_cannot_be_had_here(make_kernel, tmp_path, monkeypatch, script, attrs):
    monkeypatch.setenv("PATH", str(tmp_path))
    if script:
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}")
        (tmp_path / "nvidia-smi").chmod(0o755)
    kernel = make_kernel(inward_proc_sensors)
    assert [c.attrs for c in advertise(kernel) if c.id == "accel.gpu.cuda"] == attrs
    assert not kernel.problems


MIB = 1 << 20
HOST = {"proc/meminfo": "MemTotal: 8388608 kB\nMemAvailable: 4194304 kB\n", "proc/loadavg": "1.0 1"}


def cgroup(folder, **files):
    return {f"{folder}/{name.replace('_', '.', 1)}": f"{text}\n" for name, text in files.items()}


def test_version_2_takes_the_tightest_ancestor_and_counts_file_cache_as_usable(machine):
    stat = (
        f"file {900 * MIB}\ninactive_file {100 * MIB}\nactive_file {500 * MIB}\nshmem {300 * MIB}"
    )
    kernel = machine(
        HOST
        | {"proc/self/cgroup": "0::/pod/job\n"}
        | cgroup(
            "sys/fs/cgroup/pod", memory_max=1024 * MIB, memory_current=1000 * MIB, memory_stat=stat
        )
        | cgroup("sys/fs/cgroup/pod", cpu_max="50000 100000", cpu_stat="throttled_usec 2500000")
        | cgroup(
            "sys/fs/cgroup/pod/job",
            memory_max="max",
            cpu_max="max 100000",
            cpu_stat="throttled_usec 0",
        )
        | cgroup(
            "sys/fs/cgroup/pod/job",
            memory_events="oom 5\noom_kill 2",
            io_pressure="some avg10=3.00 total=7",
        )
    )
    assert as_record(sense(kernel)) == {
        "load_avg_1m": 1,
        "mem_available_kb": 4096 * 1024,
        "mem_usable_kb": 624 * 1024,
        "cpus_usable": 0.5,
        "cgroup_mem_limit_kb": 1024 * 1024,
        "cgroup_cpu_limit": 0.5,
        "io_pressure_10s": 3,
        "cpu_throttled_seconds": 2.5,
        "oom_kills": 2,
    }
    offered = {c.id: c.attrs for c in advertise(kernel)}
    assert offered["mem.system"] == {"total": 1024 * MIB, "free": 624 * MIB, "limited_by": "cgroup"}
    assert [a["limited_by"] for name, a in offered.items() if "cpu.arch" in name] == ["cgroup"]


@pytest.mark.parametrize(
    ("limit", "usage", "usable"),
    [
        (512 * MIB, 500 * MIB, 15 * 1024),
        (2**63 - 4096, 0, 4096 * 1024),
        (MIB, 9 * MIB, 0),
        (MIB, "?", None),
    ],
)
def test_version_1_in_a_container_that_sees_only_its_own_group(machine, limit, usage, usable):
    stat = (
        f"hierarchical_memory_limit {limit}\ntotal_inactive_file {MIB}\ntotal_active_file {2 * MIB}"
    )
    mounts = [
        f"1 1 0:1 /docker/a /c\\040g/{n} rw - cgroup cgroup rw,{n}\n"
        for n in ("memory", "cpu,cpuacct")
    ]
    kernel = machine(
        HOST
        | {
            "proc/self/cgroup": "4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n",
            "proc/self/mountinfo": "".join(mounts),
        }
        | cgroup(
            "c g/memory",
            memory_limit_in_bytes=2**63 - 4096,
            memory_usage_in_bytes=usage,
            memory_stat=stat,
        )
        | cgroup("c g/cpu,cpuacct", cpu_cfs_quota_us=25000, cpu_cfs_period_us=100000)
    )
    record = as_record(sense(kernel))
    assert (record.get("mem_usable_kb"), record["cpus_usable"]) == (usable, 0.25)


@pytest.fixture
def real_cgroup():
    """A group below our own, with 200 MB and half a processor. Gives the prefix that enters it."""
    (memory, is_v2), (cpu, _) = (hierarchy("", name) for name in ("memory", "cpu"))
    folders = [Path(own[0], f"inward-test-{os.getpid()}") for own in (memory, cpu) if own]
    limits = {"memory.max": 200 * MIB, "cpu.max": "50000 100000"}
    if not is_v2:
        limits = {"memory.limit_in_bytes": 200 * MIB, "cpu.cfs_quota_us": 50000}
    with ExitStack() as cleanup:
        try:
            for folder in set(folders):
                folder.mkdir()
                cleanup.callback(folder.rmdir)
            for folder, (name, value) in zip(folders, limits.items(), strict=True):
                (folder / name).write_text(str(value))
        except (OSError, ValueError):
            need(False, "permission to make a cgroup")
        enter = "".join(f"echo $$ > '{folder}/cgroup.procs'; " for folder in folders)
        yield ["sh", "-c", f'{enter}exec "$@"', "-"]


@pytest.mark.slow
def test_a_real_cgroup(cli, real_cgroup, tmp_path):
    fill_the_cache = (
        "dd",
        "if=/dev/zero",
        f"of={tmp_path / 'model'}",
        "bs=1M",
        "count=250",
        "conv=fsync",
    )
    subprocess.run([*real_cgroup, *fill_the_cache], check=True, capture_output=True)
    record = cli("sense", prefix=real_cgroup).json
    assert 120 * 1024 < record["mem_usable_kb"] < 200 * 1024 < record["mem_available_kb"]
    assert record["cpus_usable"] == 0.5

    grow = (
        "import time\nheld = []\nwhile len(held) < 99: held.append(b'x' * 10**7); time.sleep(0.05)"
    )
    job = "run", "--sample-seconds", "0.05", "--", sys.executable, "-c", grow
    cli(*job, prefix=real_cgroup, code=137)
    conditions = cli("runs", "list").json[0]["conditions"]
    assert conditions["oom_kills"] == 1
    assert last_run(cli)["verdict"]["cause"] == "machine"
    assert conditions["lowest_mem_usable_kb"] < conditions["mem_usable_kb"] / 2
    assert record["cpu_throttled_seconds"] > 0


def last_run(cli):
    return cli("runs", "show", cli("runs", "list").json[0]["id"]).json


WORK = """
import subprocess, sys, time
if sys.argv[1:]:
    held = b"x" * (80 << 20)
    while time.process_time() < 0.4: pass
else:
    subprocess.run([sys.executable, __file__, "child"])
    sys.exit(1)
"""


@pytest.mark.slow
def test_a_bug_is_the_agents_and_its_childrens_use_is_on_record(cli, tmp_path):
    (script := tmp_path / "work.py").write_text(WORK)
    cli("run", "--", sys.executable, script, code=1)
    run = last_run(cli)
    usage = run["conditions"]["command_usage"]
    assert (usage["cpu_seconds"] >= 0.4, usage["peak_memory_bytes"] > 80 << 20) == (True, True)
    assert (run["verdict"]["cause"], run["verdict"]["reasons"][0]) == ("agent", "it exited with 1")


@pytest.mark.slow
def test_a_timeout_beside_a_busy_neighbour_is_the_machines(cli):
    need(Path("/proc/pressure/cpu").exists(), "the kernel's pressure figures")
    with ExitStack() as stack:
        for _ in range(3 * os.cpu_count()):
            busy = stack.enter_context(subprocess.Popen(["yes"], stdout=subprocess.DEVNULL))
            stack.callback(busy.kill)
        job = "timeout", "2", "sh", "-c", "while :; do :; done"
        cli("run", "--sample-seconds=0.5", "--", *job, code=124)
    run = last_run(cli)
    assert (run["verdict"]["cause"], "yes" in run["conditions"]["busiest_others"]) == (
        "machine",
        True,
    )


@pytest.mark.slow
def test_a_full_disk_is_the_machines(cli, tmp_path):
    with Mounts() as mounts:
        mounts.tmpfs(disk := tmp_path / "disk", "1M")
        job = "dd", "if=/dev/zero", f"of={disk}/big", "bs=1M", "count=2"
        cli("run", "--", *job, prefix=mounts.prefix, code=1)
    verdict = last_run(cli)["verdict"]
    assert (verdict["cause"], verdict["reasons"][0]) == ("machine", f"a disk was full: {disk}")


@pytest.mark.slow
def test_a_commands_peak_is_neither_inwards_own_nor_lost_under_a_large_parent(cli):
    def peak_of(code):
        cli("run", "--", sys.executable, "-IS", "-c", code)
        return last_run(cli)["conditions"]["command_usage"].get("peak_memory_bytes", 0) / 2**20

    _held_by_the_parent = b"x" * (200 << 20)
    assert peak_of("pass") < 20
    assert 80 <= peak_of("b'x' * (80 << 20)") < 120
