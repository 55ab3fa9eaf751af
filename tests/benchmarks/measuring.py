"""How every benchmark measures and reports. Memory is read from Linux's `/proc`."""

import re
import statistics
import time
from pathlib import Path


def compare(*contenders, rounds):
    """The median seconds of each. They take turns after a warm-up, so noise falls on all alike."""
    times = [[] for _ in contenders]
    for _ in range(rounds + 1):
        for contender, taken in zip(contenders, times, strict=True):
            start = time.perf_counter()
            contender()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken[1:]) for taken in times]


def reset_peak_memory():
    Path("/proc/self/clear_refs").write_text("5")


def peak_memory():
    """This process's highest resident size, mapped files included, in bytes."""
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def report(what, figure, detail="", *, at_least=None, at_most=None):
    """One line of the result. A miss is printed, not raised: timings are no test."""
    if at_least is not None:
        target = f">= {at_least:<4} {'met' if figure >= at_least else 'MISSED'}"
    elif at_most is not None:
        target = f"<= {at_most:<4} {'met' if figure <= at_most else 'MISSED'}"
    else:
        target = ""
    print(f"{what:<46}{figure:>8.2f}  {target:<15}{detail}", flush=True)
