"""What this machine's processor can do, and where a build for it is kept."""

import platform
import sys
import sysconfig
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

CPU_INFO = Path("/proc/cpuinfo")
DRAFT = "draft"
_VECTORS = ("sse", "avx", "amx", "bmi", "f16c", "fma", "asimd", "i8mm", "sve", "sme")


@cache
def processor_flags() -> frozenset[str]:
    """Its instruction sets, as Linux names them. Elsewhere they are unknown, and there are none."""
    with suppress(OSError), CPU_INFO.open() as lines:
        for line in lines:
            if line.startswith(("flags", "Features")):
                return frozenset(line.partition(":")[2].split())
    return frozenset()


def has_metal() -> bool:
    return (sys.platform, platform.machine()) == ("darwin", "arm64")


def builds_folder(home: Path) -> Path:
    return home / "llamacpp" / "builds"


def own_build(home: Path, version: str) -> Path:
    """A home may be shared with other machines, on which this build would crash."""
    # Other flags come and go with the kernel.
    vectors = sorted(f for f in processor_flags() if f.startswith(_VECTORS))
    is_free_threaded = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
    facts = sys.platform, platform.machine(), vectors or platform.node(), is_free_threaded
    return builds_folder(home) / f"{version}-{sha256(ascii(facts).encode()).hexdigest()[:12]}"
