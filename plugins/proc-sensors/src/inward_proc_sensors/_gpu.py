"""The probe for NVIDIA GPUs. It asks the driver's own tool, so that it needs no CUDA library."""

import csv
import re
import shutil
import subprocess
from collections.abc import Iterator

from inward import Capability, Context

_QUERY = "--query-gpu=name,memory.total,memory.free,compute_cap,compute_mode"
_SECONDS = 10  # the kernel's deadline comes first; this only ends a tool that hangs


def probe_gpu(_context: Context) -> Iterator[Capability]:
    if not (tool := shutil.which("nvidia-smi")):
        return
    command = [tool, _QUERY, "--format=csv,noheader,nounits"]
    done = subprocess.run(
        command, capture_output=True, errors="replace", timeout=_SECONDS, check=False
    )
    if done.returncode:  # the tool is installed, but there is no driver or no device
        return
    for row in csv.reader(done.stdout.splitlines(), skipinitialspace=True):
        if len(row) == _QUERY.count(",") + 1:
            yield _describe(*row)


def _describe(model: str, total: str, free: str, compute: str, mode: str) -> Capability:
    attrs: dict[str, str | float] = {"model": model}
    # With unified memory the tool prints [N/A]; then `mem.system` is all that is known.
    attrs |= {k: int(mib) << 20 for k, mib in (("total", total), ("free", free)) if mib.isdecimal()}
    if re.fullmatch(r"\d+\.\d", compute):
        attrs["compute_capability"] = float(compute)
    return Capability(
        "accel.gpu.cuda",
        attrs=attrs,
        state="reserved" if mode == "Prohibited" else "available",
        exclusive=mode.startswith("Exclusive"),
    )
