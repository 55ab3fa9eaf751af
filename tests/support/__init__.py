"""Helpers that the tests share."""

import json
import os
import subprocess
import sys
import textwrap
import time
import types
from pathlib import Path

import pytest

import inward

ROOT = Path(__file__).parents[2]
HANDBOOK = ROOT / "examples" / "handbook.md"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def plugin(name, **hooks):
    """A plugin whose hook `inward_KEY` yields the given items, or is the given function."""
    module = types.ModuleType(name)
    for key, value in hooks.items():
        function = value if callable(value) else lambda items=value: items
        setattr(module, f"inward_{key}", inward.hookimpl(function))
    return module


def profile(name="upper", **options):
    """A profile whose adapter is the text in capitals."""
    defaults = {"version": "1", "adapter_format": "text", "determinism": "deterministic"}
    return inward.Profile(name, **defaults | {"build": build_upper} | options)


def build_upper(request):
    request.adapter.write_bytes(request.text.upper().encode())


def problems(kernel):
    """What each plugin did wrong, by its name."""
    return {plugin.name: " | ".join(found) for plugin, found in kernel.problems.items()}


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def flip_byte(path, offset=-1):
    """Damage a file, but keep its size and time of modification."""
    before, content = path.stat(), bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def snapshot(folder):
    """Every path under a folder with its content, to show that nothing was touched."""
    return {p: p.read_bytes() if p.is_file() else None for p in sorted(folder.rglob("*"))}


class Finished(subprocess.CompletedProcess):
    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def error(self):
        """The JSON error, which is the last thing on stderr."""
        return json.loads(self.stderr[self.stderr.rindex("{\n") :])


class Cli:
    """Runs the real command line in a process of its own."""

    def __init__(self, home, site):
        self.home, self.site = home, site
        self.command = [sys.executable, "-m", "inward"]
        self.paths = [site]

    def env(self, **extra):
        path = os.pathsep.join(map(str, self.paths))
        return os.environ | {"INWARD_HOME": str(self.home), "PYTHONPATH": path} | extra

    def __call__(self, *args, code=0, env=None, prefix=(), **options):
        done = subprocess.run(
            [*map(str, prefix), *self.command, *map(str, args)],
            env=self.env(**env or {}),
            capture_output=True,
            encoding="utf-8",
            timeout=300,
            check=False,
            **options,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert code in (None, done.returncode), done.stdout + done.stderr
        return Finished(done.args, done.returncode, done.stdout, done.stderr)

    def create(self, source, *flags, **options):
        return self("internalize", "create", "--source", source, "--model=m", *flags, **options)

    def start(self, *args, env=None, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        command = [*self.command, *map(str, args)]
        return subprocess.Popen(command, env=self.env(**env or {}), **pipes | options)

    def install(self, name, source, *, entry_point=None):
        """Lay a one-module distribution on the path, as an installer would."""
        module = name.replace("-", "_")
        info = self.site / f"{module}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[inward]\n{entry_point or name} = {module}\n")
        (self.site / f"{module}.py").write_text(f"import inward\n{textwrap.dedent(source)}")


def need(condition, what):
    """A real part that is missing skips a test on a developer's machine, and fails it in CI."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def wait_until(condition, seconds=60):
    """Wait for another process to get somewhere. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result
