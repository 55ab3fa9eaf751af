"""The sensors."""

from functools import partial

from inward import Absent, Context
from inward_proc_sensors._kernel_files import meminfo_kb, read_number, root_of


def load_average(context: Context) -> float | Absent:
    return read_number(f"{root_of(context)}/proc/loadavg", "# ")


def available_memory(context: Context) -> float | Absent:
    return meminfo_kb(root_of(context), "MemAvailable")


def _pressure(resource: str, context: Context) -> float | Absent:
    """The share of the last ten seconds in which some task waited for the resource."""
    return read_number(f"{root_of(context)}/proc/pressure/{resource}", "some avg10=#")


cpu_pressure = partial(_pressure, "cpu")
memory_pressure = partial(_pressure, "memory")
io_pressure = partial(_pressure, "io")
