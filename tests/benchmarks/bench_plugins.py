"""`inward --help` in the default install, and with 50 more plugins from the templates."""

import os
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

from bench_status import process
from measuring import compare, report

from inward_devkit._scaffold import KINDS
from support import ROOT


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True)


def install(folder, *packages):
    uv("venv", "--python", sys.executable, "--no-project", folder)
    uv(
        "pip",
        "install",
        "--python",
        folder,
        "--no-sources",
        "--refresh",
        "--compile-bytecode",
        *packages,
    )
    return folder / "bin" / "inward"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        os.environ["INWARD_HOME"] = str(scratch / "home")
        default = install(scratch / "default", ROOT)
        kinds = cycle(kind for kind, needs in KINDS.items() if "serve" not in needs)
        for number in range(50):
            flags = "--kind", next(kinds), "--into", scratch / "packs"
            process(default, "plugins", "new", f"pack{number}", *flags)()
        crowded = install(scratch / "crowded", ROOT, *(scratch / "packs").iterdir())
        assert b"pack4" in process(crowded, "--help", "--strict")().stdout
        few, many = compare(process(default, "--help"), process(crowded, "--help"), rounds=30)
        detail = f"{many * 1e3:.0f} ms against {few * 1e3:.0f} ms"
        report("--help with 50 more plugins", many / few, detail, at_most=1.5)
