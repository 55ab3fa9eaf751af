import os

import psutil
import pytest

import inward_proc_sensors
from inward.capabilities import advertise
from inward.conditions import as_record, sense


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
